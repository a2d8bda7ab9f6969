/* Looks after the fresh segments: merges them in memory, and moves them to files so that the log
 * can be dropped. For one thread at a time. */
#pragma once

#include "storage/writer.h"

struct flusher {
    struct ledger *ledger;
    struct writer *writer;
    const atomic_bool *cancelled;
    int64_t flushed_ms;
};

/* Does the next thing that is due, if any. */
bool flush_step(struct flusher *flusher, bool *worked, struct error *err);
/* Moves all that has been written so far to files. */
bool flush_now(struct flusher *flusher, struct error *err);

/* Whether so much is waiting for a flush that writes must wait too. */
bool flush_is_behind(const struct snapshot *snapshot);
