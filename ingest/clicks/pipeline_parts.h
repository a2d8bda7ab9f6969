/* What pipeline.c and pipeline_backup.c share. */
#pragma once

#include "ingest/clicks/pipeline.h"
#include "storage/base/threads/periodic_task.h"

/* Who waits for whom: `upkeep`, `trimming`, then the turns of the parts. */
struct pipeline {
    struct pipeline_options options;
    struct store *store;
    struct path log_directory;
    struct click_log *log;
    struct counter *counter;
    struct archive archive;
    struct hmac_key viewer_key;
    struct outlet outlet;

    pthread_mutex_t rules_lock;
    struct rules *rules;

    struct semaphore upkeep;  /* for whatever rewrites, removes or copies the archive's files */
    pthread_mutex_t trimming; /* for removing the log's files, and what follows */
    bool is_pinned;           /* a backup needs them all */

    struct periodic_task counter_task, archiver_task, upkeep_task;
};
