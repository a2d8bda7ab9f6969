/* What the click log's writing (append.c) and the rest of it (click_log.c) share. */
#pragma once

#include "ingest/clicks/log/click_log.h"
#include "storage/base/threads/semaphore.h"

#include <stdatomic.h>

#define REPAIR_HINT "stop the server, and run clickroll verify --repair"

/* Who waits for whom: the turn, then `lock`. */
struct click_log {
    struct click_log_options options;
    struct path directory;
    struct click_key key;
    atomic_uint drafts; /* names those that are being written */

    struct semaphore turn; /* for writing, and what follows */
    bool has_stored_key;
    struct journal journal; /* of the open file */
    uint64_t plain_bytes;   /* of its records */
    int64_t first_record_ms;

    pthread_mutex_t lock; /* guards what follows; changing the files takes the turn too */
    struct log_files files;
    struct log_file next_file;
    bool is_open; /* the last of the files is */
    struct buffer checkpoints;

    pthread_mutex_t queue_lock; /* guards what follows */
    struct saving *queued, **queue_end;
    bool is_scheduled;
    struct work_item item;
};

/* Closes the open file, if there is one, and opens a new one. The caller has the turn. */
bool log_start_file(struct click_log *log, struct error *err);
