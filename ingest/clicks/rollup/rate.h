/* The rate rule in a rollup (rollup.h): of a viewer's clicks in one minute, only the first few are
 * valid, in order of time and then of id. */
#pragma once

#include "ingest/clicks/rollup/survivor.h"

/* Adds the click to the worker's spill BY_VIEWER. */
bool rate_add(struct worker *worker, const struct survivor *survivor, uint64_t viewer,
              struct error *err);
/* Reads the finished spills BY_VIEWER, and emits every click. */
bool limit_rates(struct rollup *rollup, struct error *err);
