/* A rollup's first step. Workers take a file each, and then help with those that are left. */
#pragma once

#include "ingest/clicks/workers.h"

/* Files each click under its id, in its worker's `by_id`, and seals those. */
bool read_clicks(struct rollup *rollup, struct error *err);
