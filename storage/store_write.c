/* A write of rows or profiles, from waiting for room to logging its rejects. */
#include "storage/base/log.h"
#include "storage/base/time/clock.h"
#include "storage/store_parts.h"
#include "storage/write/admit.h"
#include "storage/write/profile_write.h"

/* Bulk writes wait when this much is unflushed or unmerged. Small ones wait only at several times
 * as much, so a backfill is what slows down, and not the live feed beside it. */
enum {
    BULK_FLUSH_BACKLOG = 4,           /* times what starts a flush */
    BULK_SEGMENTS_IN_PARTITION = 128, /* each write looks into every one */
    SMALL_WRITE_FACTOR = 3,
};

enum { LONGEST_WAIT_FOR_ROOM_MS = 5000, FAILURE_CHECK_MS = 250, FLUSHER_DELAY_MS = 50 };

struct batch_size {
    size_t partitions;
    bool is_bulk;
};

static bool measure(const struct batch *batch, struct batch_size *size, struct error *err) {
    if (!batch_count_partitions(batch, &size->partitions, err)) return false;
    size->is_bulk =
        batch->rows.count > SMALL_WRITE_ROWS || size->partitions > SMALL_WRITE_PARTITIONS;
    return true;
}

static bool has_room(struct store *store, bool is_bulk, size_t queued_segments) {
    const unsigned factor = is_bulk ? 1 : SMALL_WRITE_FACTOR;
    struct snapshot *snapshot = store_snapshot(store);
    const bool is_behind =
        flush_backlog_reaches(snapshot, queued_segments, factor * BULK_FLUSH_BACKLOG) ||
        snapshot->stream.tiers[TIER_MINUTE]->crowding > (size_t)factor * BULK_SEGMENTS_IN_PARTITION;
    snapshot_release(snapshot);
    return !is_behind;
}

/* Bulk batches that came at once would otherwise all see the same room, and together use up what is
 * kept for small ones. */
static bool reserve_room(struct store *store, struct batch_size size) {
    if (!size.is_bulk) return has_room(store, false, 0);
    for (size_t queued = store->queued_segments; has_room(store, true, queued);)
        if (atomic_compare_exchange_weak(&store->queued_segments, &queued,
                                         queued + size.partitions))
            return true;
    return false;
}

static bool wait_for_room(struct store *store, struct batch_size size, struct error *err) {
    for (const int64_t deadline_ms = clock_steady_ms() + LONGEST_WAIT_FOR_ROOM_MS;;) {
        const uint64_t changes = jobs_changes(&store->jobs);
        if (reserve_room(store, size)) return true;
        if (!periodic_task_check(&store->flush_task, err) ||
            !periodic_task_check(&store->compaction_task, err))
            return false;
        if (clock_steady_ms() >= deadline_ms)
            return error_set(err, ERR_BUSY,
                             "merging has fallen behind; send the rows again shortly");
        if (!jobs_wait(&store->jobs, changes, FAILURE_CHECK_MS, err)) return false;
    }
}

bool store_check_room(struct store *store, const struct batch *batch, struct error *err) {
    struct batch_size size;
    if (!measure(batch, &size, err)) return false;
    return !size.is_bulk ||
           (has_room(store, true, store->queued_segments) &&
            !writer_bulk_is_backed_up(&store->writer)) ||
           error_set(err, ERR_WOULD_BLOCK, "a large write would have to wait");
}

static bool store_rows(struct store *store, struct batch *batch, struct error *err) {
    if (!batch->rows.count && !batch->watermark && !batch->checkpoint.name.size) return true;
    struct batch_size size;
    if (!measure(batch, &size, err) || (batch->rows.count && !wait_for_room(store, size, err)))
        return false;
    store->jobs.pressing += size.is_bulk;
    const bool ok = writer_write(&store->writer, batch, size.is_bulk, err);
    store->jobs.pressing -= size.is_bulk;
    if (size.is_bulk) store->queued_segments -= size.partitions;
    if (!ok) return false;
    periodic_task_wake(&store->flush_task, size.is_bulk ? 0 : FLUSHER_DELAY_MS);
    arrivals_note(&store->arrivals, (struct stream_time){.newest_minute = batch->newest_minute,
                                                         .watermark = batch->watermark});
    return true;
}

/* The rows may never come again, so those minutes are too low even if the file is put back. */
static bool record_unreadable(struct store *store, const struct batch *batch, struct error *err) {
    if (!batch->unreadable.count) return true;
    struct snapshot *snapshot = store_snapshot(store);
    bool is_known = true;
    for (size_t i = 0; i < batch->unreadable.count; i++) {
        const struct span span = batch->unreadable.items[i],
                          *lost = span_set_overlap(&snapshot->lost, span);
        is_known &= lost && lost->from <= span.from && lost->to >= span.to;
    }
    snapshot_release(snapshot);
    return is_known || versions_commit(&store->versions,
                                       &(struct change){.lost = batch->unreadable}, NULL, err);
}

/* This syncs, so it is done after the writer's turn. A failure asks for the batch to be sent again,
 * which would count increments twice; theirs is only logged. */
static bool record_rejects(struct store *store, struct batch *batch, struct error *err) {
    if (record_unreadable(store, batch, err) && reject_log_add(&store->rejects, batch, err))
        return true;
    if (batch->kind == BATCH_TOTALS) return false;
    log_event(LOG_ERROR, "%zu rejected rows could not be logged: %s", batch->rejected,
              err->message);
    return true;
}

bool store_write(struct store *store, struct batch *batch, struct error *err) {
    const bool has_rows = batch->rows.count;
    const bool ok = store_rows(store, batch, err) && record_rejects(store, batch, err);
    if (has_rows)
        store->last_write_failed = !ok && err->code != ERR_BUSY && err->code != ERR_CANCELLED;
    if (!ok) return false;
    store->write_counts.accepted += batch->accepted;
    store->write_counts.raised += batch->raised;
    for (enum reject_code code = 0; code < REJECT_CODES; code++)
        store->write_counts.rejected[code] += batch->rejected_by_code[code];
    return true;
}

bool store_check(struct store *store, struct batch *batch, struct error *err) {
    struct snapshot *snapshot = store_snapshot(store);
    const bool ok = admit_on_trial(store->versions.catalog, snapshot, batch, err);
    snapshot_release(snapshot);
    return ok;
}

bool store_write_profiles(struct store *store, struct batch *batch, struct error *err) {
    if (batch->profiles.count) {
        const bool ok =
            writer_write(&store->writer, batch, batch->profiles.count > SMALL_WRITE_ROWS, err);
        store->last_write_failed = !ok;
        if (!ok) return false;
        periodic_task_wake(&store->flush_task, FLUSHER_DELAY_MS);
    }
    return reject_log_add(&store->rejects, batch, err);
}

bool store_check_profiles(struct store *store, struct batch *batch, struct error *err) {
    struct snapshot *snapshot = store_snapshot(store);
    const bool ok = profile_write_on_trial(store->versions.catalog, snapshot, batch, err);
    snapshot_release(snapshot);
    return ok;
}
