/* Rows in CSV, under the first row that names `ad` and `start`. */
#pragma once

#include "ingest/parse/record.h"

/* The header is looked for among so many lines. */
enum { MOST_LINES_TO_HEADER = 200 };

/* ERR_BAD_BODY if there is no such header. */
bool csv_read_rows(struct recorder *recorder, struct text body, struct error *err);
