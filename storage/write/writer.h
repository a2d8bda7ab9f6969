/* The one writer. Batches are settled one after another, since two writers that both read 10 and
 * were sent 12 and 15 would store 17. There is no writer thread: whichever caller comes first
 * commits all the batches that are waiting, with one sync. */
#pragma once

#include "storage/base/threads/pool.h"
#include "storage/durable/reject_log.h"
#include "storage/durable/versions.h"
#include "storage/durable/wal.h"
#include "storage/model/batch.h"

struct writer {
    struct versions *versions;
    struct wal wal;
    struct reject_log rejects;
    struct pool *helpers;       /* share the work on a large batch */
    _Atomic int64_t written_ms; /* when it last logged something, by clock_steady_ms */

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t turn_ended;
    bool busy;        /* a thread has the turn, and with it the log and the catalog */
    unsigned pausing; /* threads in writer_pause, which go before any batch */
    struct pending_write *first, **last;
};

/* `writer` must be zeroed. Replays the log into the ledger. The caller calls writer_close even
 * after a failure. */
bool writer_open(struct writer *writer, struct versions *versions, struct fs *fs,
                 const char *directory, struct error *err);
void writer_close(struct writer *writer);

/* Returns once the accepted rows are durable and visible. On failure all or none are stored. */
bool writer_write(struct writer *writer, struct batch *batch, struct error *err);

/* Between these, no write is under way, and the caller may use the log and change the catalog. */
void writer_pause(struct writer *writer);
void writer_resume(struct writer *writer);
