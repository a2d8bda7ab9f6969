/* Commits a correction: in one step, its rows replace the stream's in its range, in every tier.
 *
 * The range's minutes are swapped, and its hours are cut out of the hour tier. The days that it
 * touches are dropped whole, and compaction folds them again from the hours. */
#pragma once

#include "storage/revise/rewrite.h"

/* Fails with ERR_EXPIRED if retention has dropped minutes of the range. */
bool correction_check(const struct snapshot *snapshot, const struct run_spec *spec,
                      struct error *err);
/* Puts `committed` in place of `staged`, less its rows, which go to the stream. The caller has
 * CLAIM_RUNS. */
bool correction_commit(struct flusher *flusher, struct run *staged, struct run *committed,
                       struct job *job, struct error *err);
