/* Looks after the fresh segments: merges them in memory, and moves them to files so that the log
 * can be dropped. */
#pragma once

#include "storage/parts.h"

/* The flush task's step; `store` is a struct store. */
bool flush_step(void *store, bool *worked, struct error *err);
/* Moves all that has been written so far to files. */
bool flush_all(struct store *store, struct error *err);

/* Stops writes, and flushes: until flush_thaw, the stream is its files and nothing else. The caller
 * calls flush_thaw even after a failure. */
bool flush_freeze(struct store *store, struct error *err);
void flush_thaw(struct store *store);

/* Whether so much is waiting for a flush that writes must wait too. */
bool flush_is_behind(const struct snapshot *snapshot);
