/* The first step of a rollup (rollup.h): parses the input files, applies the rules that look at one
 * click, and partitions the clicks by a hash of their id, so that duplicates meet. Each worker
 * takes a file of its own, and when none is left, helps with those still being read. */
#pragma once

#include "ingest/clicks/rollup/workers.h"

/* Adds each click to its worker's spill BY_ID, which it then finishes. */
bool read_clicks(struct rollup *rollup, struct error *err);
