/* Drops what is older than the config keeps. Age counts from the retention clock or the newest
 * stored minute, whichever is earlier, so neither a wrong clock nor a stopped stream can empty the
 * store. */
#pragma once

#include "storage/parts.h"

void retention_start_clock(struct store *store, const struct snapshot *snapshot);
/* How far the retention clock is behind the wall clock; 0 if nothing ever expires. */
int64_t retention_lag(struct store *store, const struct snapshot *snapshot);
/* Sets the retention clock to the wall clock, durably. */
bool retention_accept_clock(struct store *store, struct error *err);
/* Saves the clock now and then, for a store that has nothing else to commit. The caller has the
 * expiry task. */
bool retention_save_clock(struct store *store, struct error *err);

/* Drops the oldest partitions of one tier, if any are due, and raises its floor in the same step.
 * The caller has the compaction task. */
bool retention_step(struct store *store, bool *worked, struct error *err);
/* Drops the rows of final runs that are due. Their records stay. */
bool retention_expire_runs(struct store *store, struct error *err);
