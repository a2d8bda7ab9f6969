/* Looks after the stream's files: merges, folds and retention. */
#pragma once

#include "storage/parts.h"

/* The upkeep chore's step; `store` is a struct store. */
bool upkeep_step(void *store, bool *worked, struct error *err);
/* Does all that could be due for the files there are now. */
bool upkeep_finish(struct store *store, struct error *err);
