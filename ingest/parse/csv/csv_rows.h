/* Reads a CSV body into records (record.h). The header is the first row that names the ad and the
 * time. What spreadsheets put around the data (titles, a row of totals, a footer) is skipped;
 * docs/reference/input.md has the rules. */
#pragma once

#include "ingest/parse/record.h"
#include "storage/base/threads/pool.h"

/* ERR_BAD_BODY if there is no such header. `helpers` may be NULL. */
bool csv_read_rows(struct recorder *recorder, struct text body, struct pool *helpers,
                   struct error *err);
