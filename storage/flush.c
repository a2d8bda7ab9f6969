#include "storage/flush.h"

#include "storage/base/clock.h"
#include "storage/merge_policy.h"
#include "storage/segment/merge.h"

/* These bound the memory of fresh segments, and the log that a restart reads. */
enum {
    FLUSH_ROWS = 4 << 20,
    FLUSH_SEGMENTS = 2048,
    FLUSH_LOG_BYTES = 64 << 20,
    FLUSH_PERIOD_MS = 60000,
    BEHIND_FACTOR = 4,
};

/* A bulk load is flushed as soon as it pauses, so that merging can finish behind it. */
enum { BULK_ROWS = 64 << 10, PAUSE_MS = 500 };

static bool is_due(const struct flusher *flusher, const struct shelf *fresh) {
    const int64_t now_ms = clock_steady_ms();
    const uint64_t log_bytes = flusher->writer->wal.unflushed_bytes;
    int64_t written_ms = 0;
    for (size_t i = 0; i < fresh->count; i++)
        written_ms = max_i64(written_ms, fresh->items[i].segment->written_ms);
    return fresh->rows >= FLUSH_ROWS || fresh->count >= FLUSH_SEGMENTS ||
           log_bytes >= FLUSH_LOG_BYTES ||
           (log_bytes && now_ms - flusher->flushed_ms >= FLUSH_PERIOD_MS) ||
           (fresh->rows >= BULK_ROWS && now_ms - written_ms >= PAUSE_MS);
}

bool flush_is_behind(const struct snapshot *snapshot) {
    const struct shelf *fresh = snapshot->fresh;
    return fresh->rows >= (uint64_t)BEHIND_FACTOR * FLUSH_ROWS ||
           fresh->count >= (size_t)BEHIND_FACTOR * FLUSH_SEGMENTS ||
           fresh->bytes >= (uint64_t)BEHIND_FACTOR * FLUSH_LOG_BYTES;
}

/* Adds to `change` that one segment takes the place of `inputs`. */
static bool replace(const struct flusher *flusher, const struct segment_list *inputs,
                    bool in_memory, struct change *change, struct error *err) {
    const struct merge_order order = {flusher->ledger->files, inputs->items, inputs->count,
                                      in_memory, flusher->cancelled};
    struct segment *output;
    return (inputs->count == 1 ? segment_save(inputs->items[0], &output, err)
                               : segments_merge(&order, &output, err)) &&
           change_add(change, output, err) && change_remove_all(change, inputs, err);
}

static bool merge_fresh(struct flusher *flusher, const struct shelf *fresh, bool *worked,
                        struct error *err) {
    struct segment_list inputs = {0};
    struct change change = {0};
    bool ok = merge_policy_choose(fresh, MERGE_WHEN_CROWDED, &(uint32_t){0}, &inputs, err);
    *worked = inputs.count > 0;
    if (ok && *worked)
        ok = replace(flusher, &inputs, true, &change, err) &&
             ledger_publish(flusher->ledger, &change, err);
    change_free(&change);
    segment_list_free(&inputs);
    return ok;
}

bool flush_step(struct flusher *flusher, bool *worked, struct error *err) {
    struct snapshot *snapshot = ledger_snapshot(flusher->ledger);
    *worked = is_due(flusher, snapshot->fresh);
    bool ok =
        *worked ? flush_now(flusher, err) : merge_fresh(flusher, snapshot->fresh, worked, err);
    snapshot_release(snapshot);
    return ok;
}

static bool write_files(const struct flusher *flusher, const struct shelf *fresh,
                        struct change *change, struct error *err) {
    bool ok = true;
    for (size_t begin = 0, end; ok && begin < fresh->count; begin = end) {
        struct segment_list inputs = {0};
        end = min_u64(shelf_partition_end(fresh, begin), begin + MOST_MERGE_INPUTS);
        for (size_t i = begin; ok && i < end; i++)
            ok = segment_list_add(&inputs, segment_hold(fresh->items[i].segment), err);
        ok = ok && replace(flusher, &inputs, false, change, err);
        segment_list_free(&inputs);
    }
    return ok;
}

bool flush_now(struct flusher *flusher, struct error *err) {
    struct wal *wal = &flusher->writer->wal;
    /* With the writer paused, the fresh segments are exactly what the old logs hold. */
    writer_pause(flusher->writer);
    bool ok = wal_rotate(wal, err);
    struct snapshot *snapshot = ledger_snapshot(flusher->ledger);
    const struct log_position position = {wal->number, wal->logged, snapshot->newest_minute};
    const uint64_t log_bytes = wal->unflushed_bytes;
    writer_resume(flusher->writer);

    struct change change = {0};
    if (ok && log_bytes) {
        ok = write_files(flusher, snapshot->fresh, &change, err) &&
             ledger_commit(flusher->ledger, &change, &position, err);
    }
    if (ok) {
        if (log_bytes) wal_remove_before(wal, position.next_log);
        wal->unflushed_bytes -= log_bytes;
        flusher->flushed_ms = clock_steady_ms();
    }
    change_free(&change);
    snapshot_release(snapshot);
    return ok;
}
