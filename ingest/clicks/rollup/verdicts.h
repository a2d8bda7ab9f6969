/* Reads a file of verdicts: the ids of the clicks that a fraud review found invalid, one on each
 * line, under an optional header. A tab and a reason may follow the id. */
#pragma once

#include "ingest/clicks/rollup/spill.h"

/* Adds each id to the partition that its clicks will go to. Any other line is an error.
 * Adds a hash of each verdict to `hash`. */
bool verdicts_read(const char *path, struct spill *by_id, uint64_t *hash, struct error *err);
