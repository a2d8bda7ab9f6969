/* Moves fresh segments, which are only in memory and in the log, to files, so that the log can be
 * dropped. Between flushes it merges small fresh segments in memory. */
#pragma once

#include "storage/durable/claims.h"
#include "storage/write/writer.h"

/* The last two belong to whoever has CLAIM_FLUSH. */
struct flusher {
    struct versions *versions;
    struct writer *writer;
    struct claims *claims;
    int64_t flushed_ms;     /* when it last flushed */
    int64_t flushed_minute; /* the newest minute at that time */
};

/* The background step (periodic_task.h); `context` is the flusher. A write should wake it. */
bool flusher_step(void *context, int *rest_ms, struct error *err);
/* Moves all that has been written so far to files. The caller has CLAIM_FLUSH. */
bool flusher_flush_claimed(struct flusher *flusher, struct job *job, struct error *err);
/* The same, for a caller that doesn't. */
bool flusher_flush(struct flusher *flusher, struct job *job, struct error *err);
/* Whether, with `more_segments`, `factor` times as much is waiting as would start a flush. */
bool flush_backlog_reaches(const struct snapshot *snapshot, size_t more_segments, unsigned factor);

/* One flush in three steps, for a job that adds a change of its own to the same commit. The caller
 * has CLAIM_FLUSH throughout, and calls flush_free whatever happens. Starts as {0}. */
struct flush {
    struct snapshot *snapshot; /* its fresh segments are the ones to flush */
    struct commit_point point;
    struct buffer checkpoints;
    uint64_t log_bytes;
    struct segment_list files; /* the new ones, which are in no change yet */
};

/* Starts a new log. The caller has the writer's turn. */
bool flush_begin(struct flusher *flusher, struct flush *flush, struct error *err);
bool flush_write_files(struct flusher *flusher, struct flush *flush, struct job *job,
                       struct error *err);
/* Commits `change`, to which the caller has added the files or what replaces them. */
bool flush_commit(struct flusher *flusher, struct flush *flush, struct change *change,
                  struct error *err);
void flush_free(struct flush *flush);
