/* The second step of a rollup (rollup.h): keeps one copy of each id and event, notes a verdict that
 * names it, and drops it if it lies outside the time range. Clicks with no id are never taken for
 * duplicates. */
#pragma once

#include "ingest/clicks/rollup/workers.h"

/* Reads the workers' spills BY_ID. The survivors go to the rate rule (rate.h) if it applies to
 * them, and are otherwise emitted (survivor.h). */
bool dedup_clicks(struct rollup *rollup, struct error *err);
