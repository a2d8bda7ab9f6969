/* Stores batches of rows in the stream, with group commit; and batches of profiles.
 *
 * Batches are settled one after another, since two writers that both read a total of 10 and were
 * sent 12 and 15 would store 17. There is no writer thread: a caller takes the writer's turn, and
 * commits the batches that are waiting with one sync. Small batches and bulk ones take alternate
 * turns, so a live feed waits for at most one batch of a backfill. Safe from any thread. */
#pragma once

#include "storage/base/threads/pool.h"
#include "storage/durable/versions.h"
#include "storage/durable/wal.h"
#include "storage/model/batch.h"
#include "storage/write/load_front.h"

struct write_queue {
    struct pending_write *first, **last;
    unsigned count;
};

struct writer {
    struct versions *versions;
    struct wal wal;
    struct pool *pool;          /* shares the work on a large batch; may be NULL */
    _Atomic int64_t written_ms; /* when it last logged rows, by clock_steady_ms */
    struct load_front load;

    pthread_mutex_t lock; /* guards what follows */
    pthread_cond_t turn_ended;
    bool is_taken;         /* a thread has the turn, and with it the log and the catalog */
    unsigned jobs_waiting; /* in writer_take_turn; they go before any batch */
    struct write_queue small, bulk;
    bool bulk_was_last, bulk_is_held;
};

/* Replays the log into `versions`. `writer` must be zeroed. The caller calls writer_close even
 * after a failure. */
bool writer_open(struct writer *writer, struct versions *versions, struct pool *pool,
                 struct error *err);
void writer_close(struct writer *writer);

/* Returns once the accepted rows are durable and visible. On failure all or none are stored. The
 * caller logs the rejects. */
bool writer_write(struct writer *writer, struct batch *batch, bool is_bulk, struct error *err);
/* Whether another bulk batch would have to wait behind several, or for a hold to end. */
bool writer_bulk_is_backed_up(struct writer *writer);

/* Between these, no write is under way, and the caller may use the log and change the catalog.
 * Every write waits meanwhile, so the work must be short. */
void writer_take_turn(struct writer *writer);
void writer_end_turn(struct writer *writer);
/* While they are held, bulk batches wait and small ones go on. For the job with CLAIM_REVISION. */
void writer_hold_bulk(struct writer *writer, bool is_held);
