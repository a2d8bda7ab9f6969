/* The parts of an open store. Only store.c and store_write.c use them all; each part is handed just
 * the others that it uses. */
#pragma once

#include "storage/base/threads/periodic_task.h"
#include "storage/compact/compactor.h"
#include "storage/revise/runs.h"
#include "storage/store.h"

struct store {
    struct fs *fs;
    struct path directory;
    int lock;
    bool goes_by_watermarks;

    struct jobs jobs;
    struct versions versions;
    struct claims claims;
    struct reject_log rejects;
    struct writer writer;
    struct arrivals arrivals;
    struct flusher flusher;
    struct retention retention;
    struct compactor compactor;
    struct runs runs;
    struct periodic_task flush_task, compaction_task;

    atomic_size_t queued_segments; /* that the bulk batches which have been given room will make */
    struct write_counts write_counts;
    atomic_bool last_write_failed;
};
