/* Rows in CSV, under a header that names at least `ad` and `start`. */
#pragma once

#include "ingest/record.h"

/* ERR_BAD_BODY if there is no such header. */
bool csv_read_rows(struct recorder *recorder, struct text body, struct error *err);
