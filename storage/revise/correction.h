/* A correction's commit: in one step, its rows replace the stream's in its range, in every tier. */
#pragma once

#include "storage/parts.h"

/* Fails with ERR_EXPIRED if retention has dropped minutes of the range. */
bool correction_check(const struct snapshot *snapshot, const struct run_spec *spec,
                      struct error *err);
/* Puts `committed` in place of `staged`, less its rows, which go to the stream. The caller holds
 * the runs' lock. */
bool correction_commit(struct store *store, struct run *staged, struct run *committed,
                       struct error *err);
