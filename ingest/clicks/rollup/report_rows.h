/* Takes the rows of another system's reports into a rollup (rollup.h). They are counted already, so
 * no rule, event or de-duplication applies, and they go straight to the aggregate step. */
#pragma once

#include "ingest/clicks/rollup/workers.h"

/* Adds the row to the worker's summary and its spill BY_AD, or else to `rejects`. `file` is the
 * number of the file that it is from. */
bool report_row_add(struct worker *worker, struct click *row, unsigned file, struct batch *rejects,
                    struct error *err);

void report_times_add(struct report_times *all, const struct report_times *some);
