#include "storage/compact/flush.h"

#include "storage/base/time/clock.h"
#include "storage/compact/compaction.h"

/* These bound the memory of fresh segments, and the log that a restart reads. */
enum {
    FLUSH_ROWS = 4 << 20,
    FLUSH_SEGMENTS = 16 << 10,
    FLUSH_LOG_BYTES = 64 << 20,
    FLUSH_PERIOD_MS = 60000,
    BEHIND_FACTOR = 4,
};

/* One flush can take all that there are of larger segments, which spares their rows a merge
 * (bench: ingest). */
enum { LARGEST_MERGED_ROWS = FLUSH_ROWS / MOST_MERGE_INPUTS };

/* A bulk load is flushed as soon as it pauses, so that merging can finish behind it. */
enum { BULK_ROWS = 64 << 10, PAUSE_MS = 200 };
enum { FEWEST_ROWS_TO_SPLIT = 256 << 10 };

static bool is_due(const struct store *store, const struct level *fresh) {
    const int64_t now_ms = clock_steady_ms();
    const uint64_t log_bytes = store->writer.wal.unflushed_bytes;
    return fresh->rows >= FLUSH_ROWS || log_bytes >= FLUSH_LOG_BYTES ||
           (log_bytes && now_ms - store->flushed_ms >= FLUSH_PERIOD_MS) ||
           (fresh->rows >= BULK_ROWS && now_ms - store->writer.written_ms >= PAUSE_MS);
}

bool flush_is_behind(const struct snapshot *snapshot) {
    const struct level *fresh = snapshot->fresh;
    return fresh->rows >= (uint64_t)BEHIND_FACTOR * FLUSH_ROWS ||
           fresh->count >= (size_t)BEHIND_FACTOR * FLUSH_SEGMENTS ||
           fresh->bytes >= (uint64_t)BEHIND_FACTOR * FLUSH_LOG_BYTES;
}

/* A few late rows would make a large file seem to cover the whole hour, so that every query and
 * write for an earlier minute had to look into it. They get a file of their own (bench: just
 * loaded). */
static uint64_t late_slots(const struct store *store, const struct segment_list *inputs) {
    const struct window flushed = window_at(TIER_MINUTE, store->flushed_minute);
    uint64_t rows = 0;
    for (size_t i = 0; i < inputs->count; i++) rows += inputs->items[i]->info.rows;
    const bool pays =
        rows >= FEWEST_ROWS_TO_SPLIT && inputs->items[0]->info.partition == flushed.partition;
    return pays ? low_bits((int)flushed.slot) : 0;
}

/* Adds to `change` that files take the place of some fresh segments. */
static bool write_file(struct store *store, const struct segment_list *inputs,
                       struct change *change, struct error *err) {
    struct segment *output, *late = NULL;
    const struct merge_options options = {.files = store->versions.files,
                                          .inputs = inputs->items,
                                          .count = inputs->count,
                                          .cancelled = &store->flush_task.stopping,
                                          .split_slots = late_slots(store, inputs),
                                          .split = &late};
    bool ok =
        (inputs->count == 1 && !options.split_slots ? segment_save(inputs->items[0], &output, err)
                                                    : segments_merge(&options, &output, err)) &&
        levels_edit_add(&change->stream, output, false, err);
    ok = levels_edit_add(&change->stream, late, false, err) && ok;
    for (size_t i = 0; ok && i < inputs->count; i++)
        ok = level_edit_remove(&change->fresh, inputs->items[i], err);
    return ok;
}

/* Each file costs a sync, so when there are too many segments, merging them is tried first. */
static bool merge_fresh(struct store *store, const struct level *fresh, bool *worked,
                        struct error *err) {
    const struct compaction_options options = {store->versions.files, true,
                                               &store->flush_task.stopping};
    struct compaction_search search = {.tier = TIER_MINUTE,
                                       .urgency =
                                           fresh->count >= FLUSH_SEGMENTS ? AT_ONCE : WHEN_CROWDED,
                                       .ended_by = INT64_MAX,
                                       .largest_rows = LARGEST_MERGED_ROWS};
    struct levels_edit edit = {0};
    bool ok = compact_some(fresh, &search, &options, &edit, err);
    *worked = !levels_edit_is_empty(&edit);
    ok = ok &&
         (!*worked || versions_publish(&store->versions,
                                       &(struct change){.fresh = edit.tiers[TIER_MINUTE]}, err));
    levels_edit_free(&edit);
    return ok;
}

static bool write_files(struct store *store, const struct level *fresh, struct change *change,
                        struct error *err) {
    bool ok = true;
    for (size_t begin = 0, end; ok && begin < fresh->count; begin = end) {
        struct segment_list inputs = {0};
        end = min_u64(level_partition_end(fresh, begin), begin + MOST_MERGE_INPUTS);
        for (size_t i = begin; ok && i < end; i++)
            ok = segment_list_add(&inputs, segment_hold(fresh->items[i].segment), err);
        ok = ok && write_file(store, &inputs, change, err);
        segment_list_free(&inputs);
    }
    return ok;
}

/* The caller has the flush task. With `stays_paused`, it returns with the writer paused, even on
 * failure. */
static bool flush(struct store *store, bool stays_paused, struct error *err) {
    struct wal *wal = &store->writer.wal;
    /* With the writer paused, the fresh segments are exactly what the old logs hold. */
    writer_pause(&store->writer);
    bool ok = wal_rotate(wal, err);
    struct snapshot *snapshot = versions_snapshot(&store->versions);
    struct buffer offsets = {0};
    ok = ok && buffer_set(&offsets, buffer_text(&wal->offsets), err);
    const struct commit_point point = {wal->logged, wal->number, snapshot->newest_minute,
                                       snapshot->watermark, buffer_text(&offsets)};
    const uint64_t log_bytes = wal->unflushed_bytes;
    if (!stays_paused) writer_resume(&store->writer);

    struct change change = {0};
    if (ok && log_bytes) {
        ok = write_files(store, snapshot->fresh, &change, err) &&
             versions_commit(&store->versions, &change, &point, err);
        if (ok) wal_remove_before(wal, point.next_log);
    }
    if (ok) {
        wal->unflushed_bytes -= log_bytes;
        store->flushed_ms = clock_steady_ms();
        store->flushed_minute = snapshot->newest_minute;
    }
    buffer_free(&offsets);
    change_free(&change);
    snapshot_release(snapshot);
    return ok;
}

bool flush_step(void *context, bool *worked, struct error *err) {
    struct store *store = context;
    if (!versions_check(&store->versions, err)) return false;
    struct snapshot *snapshot = versions_snapshot(&store->versions);
    *worked = false;
    const bool due = is_due(store, snapshot->fresh);
    bool ok = due || merge_fresh(store, snapshot->fresh, worked, err);
    if (ok && !*worked && (due || snapshot->fresh->count >= FLUSH_SEGMENTS)) {
        *worked = true;
        ok = flush(store, false, err);
    }
    snapshot_release(snapshot);
    return ok;
}

bool flush_all(struct store *store, struct error *err) {
    periodic_task_pause(&store->flush_task);
    const bool ok = flush(store, false, err);
    periodic_task_resume(&store->flush_task);
    return ok;
}

bool flush_freeze(struct store *store, struct error *err) {
    periodic_task_pause(&store->flush_task);
    struct error ignored;          /* the second flush meets the same failure */
    flush(store, false, &ignored); /* the backlog goes while writes still do */
    return flush(store, true, err);
}

void flush_thaw(struct store *store) {
    writer_resume(&store->writer);
    periodic_task_resume(&store->flush_task);
}
