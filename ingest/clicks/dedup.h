/* The second step of a rollup (rollup.h): keeps one copy of each click id, marks it invalid if a
 * verdict names it, and drops it if it lies outside the time range. Clicks with no id are never
 * taken for duplicates. */
#pragma once

#include "ingest/clicks/workers.h"

/* Reads the workers' `by_id`, and writes the surviving clicks' bodies to their `by_ad`, which it
 * then finishes. For an audit, each body is followed by its reason, as a packed text, and by a u64
 * count of its other copies. */
bool dedup_clicks(struct rollup *rollup, struct error *err);
