/* The parts of an open store, for the modules that work across them.
 *
 * Who waits for whom, always in this order: `runs_lock`, the compaction task, the flush task, the
 * writer. Whoever has the compaction task is the only one to remove the stream's files, so the
 * inputs of its work can't change under it. */
#pragma once

#include "storage/base/threads/periodic_task.h"
#include "storage/compact/retention_clock.h"
#include "storage/durable/reserve.h"
#include "storage/store.h"
#include "storage/write/arrivals.h"
#include "storage/write/writer.h"

struct store {
    struct fs *fs;
    struct path directory;
    int lock;
    struct retention retention;
    struct retention_clock retention_clock;
    int64_t saved_retention_time; /* the expiry task's */
    bool goes_by_watermarks;
    struct arrivals arrivals;
    struct write_counts write_counts;
    atomic_bool last_write_failed;
    struct versions versions;
    struct writer writer;
    struct periodic_task flush_task, compactor_task, expiry_task;
    struct reserve reserve;
    pthread_mutex_t runs_lock;          /* held while any run is changed */
    int64_t flushed_ms, flushed_minute; /* the flush task's: when it last flushed, and how far */
};
