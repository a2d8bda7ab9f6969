/* Looks after the stream's files: merges, folds and retention. */
#pragma once

#include "storage/parts.h"

/* The compaction task's step; `store` is a struct store. */
bool compactor_step(void *store, bool *worked, struct error *err);
/* Does all that could be due for the files there are now. */
bool compactor_finish(struct store *store, struct error *err);
