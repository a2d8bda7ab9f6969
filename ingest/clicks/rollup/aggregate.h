/* The last step of a rollup (rollup.h): a GROUP BY over the deduplicated clicks. Each worker sums
 * one partition at a time, and the partitions are written in order of their numbers. */
#pragma once

#include "ingest/clicks/rollup/workers.h"

bool aggregate_clicks(struct rollup *rollup, rollup_sink *sink, void *context, struct error *err);
