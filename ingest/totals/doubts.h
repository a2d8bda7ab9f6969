/* Warns of totals that are accepted, but are likely to make the figures wrong:
 *
 *   collision     rows share a key, and differ in a field that isn't kept (collision.h)
 *   long_window   a row's end is more than one window after its start
 *   placeholder   an id is a mark such as --, as in a subtotal's row
 *
 * A row with no ignored field, no end and no such mark costs nothing here. */
#pragma once

#include "ingest/parse/record.h"
#include "storage/base/warning.h"

/* For the batch's last row. */
bool doubts_note(struct recorder *recorder, const struct record *record, const struct total *total,
                 bool has_mark, struct error *err);
/* Call it once the body is read, and before the batch is stored. A message starts with its lines,
 * as in "lines 3 and 4", unless the batch has a source that describes them. */
bool doubts_warn(const struct recorder *recorder, struct warnings *warnings, struct error *err);

/* For rows that have been stored. Counts each warning, and logs the first of each code, since
 * nobody reads a consumer's replies. */
void doubts_report(const struct warnings *warnings);
/* How many bodies have had that warning since the process started. */
uint64_t doubts_count(enum warning_code code);
