#include "storage/compact/flush.h"

#include "storage/base/time/clock.h"
#include "storage/compact/compaction.h"

/* These bound the memory of fresh segments, and the log that a restart reads. */
enum {
    FLUSH_ROWS = 4 << 20,
    FLUSH_SEGMENTS = 16 << 10,
    FLUSH_LOG_BYTES = 64 << 20,
    FLUSH_PERIOD_MS = 60000,
};

/* One flush can take all that there are of larger segments, which spares their rows a merge
 * (bench: ingest). */
enum { LARGEST_MERGED_ROWS = FLUSH_ROWS / MOST_MERGE_INPUTS };
/* Smaller ones have no key filter, so every write is slower for each of them. */
enum { ALWAYS_MERGED_ROWS = 2048 };

/* A bulk load is flushed as soon as it pauses, or has moved past many rows, so that merging and
 * folding keep close behind it (bench: just loaded). */
enum { BULK_ROWS = 64 << 10, PAUSE_MS = 200, LEFT_BEHIND_ROWS = 768 << 10 };
enum { FEWEST_ROWS_TO_SPLIT = 256 << 10, CLAIM_RETRY_MS = 100 };

bool flush_backlog_reaches(const struct snapshot *snapshot, size_t more_segments, unsigned factor) {
    const struct level *fresh = snapshot->fresh;
    return fresh->rows >= (uint64_t)factor * FLUSH_ROWS ||
           fresh->count + more_segments >= (size_t)factor * FLUSH_SEGMENTS ||
           fresh->bytes >= (uint64_t)factor * FLUSH_LOG_BYTES;
}

/* No write can come between the two, so the fresh segments are exactly what the old logs hold. */
bool flush_begin(struct flusher *flusher, struct flush *flush, struct error *err) {
    struct wal *wal = &flusher->writer->wal;
    if (!wal_rotate(wal, err)) return false;
    flush->snapshot = versions_snapshot(flusher->versions);
    flush->log_bytes = wal->unflushed_bytes;
    if (!buffer_set(&flush->checkpoints, buffer_text(&wal->checkpoints), err)) return false;
    flush->point = (struct commit_point){.catalog = wal->logged,
                                         .profiles = flush->snapshot->profiles,
                                         .next_log = wal->number,
                                         .newest_minute = flush->snapshot->newest_minute,
                                         .watermark = flush->snapshot->watermark,
                                         .checkpoints = buffer_text(&flush->checkpoints)};
    return true;
}

/* A few late rows would make a large file seem to cover the whole hour, so that every query and
 * write for an earlier minute had to look into it. They get a file of their own (bench: just
 * loaded). */
static uint64_t late_slots(const struct flusher *flusher, struct segment *const *inputs,
                           size_t count) {
    const struct window flushed = window_at(TIER_MINUTE, flusher->flushed_minute);
    uint64_t rows = 0;
    for (size_t i = 0; i < count; i++) rows += inputs[i]->info.rows;
    const bool pays =
        rows >= FEWEST_ROWS_TO_SPLIT && inputs[0]->info.partition == flushed.partition;
    return pays ? low_bits((int)flushed.slot) : 0;
}

static bool write_file(struct flusher *flusher, const struct job *job,
                       struct segment *const *inputs, size_t count, struct segment_list *files,
                       struct error *err) {
    struct segment *output, *late = NULL;
    const struct merge_options options = {.files = flusher->versions->files,
                                          .inputs = inputs,
                                          .count = count,
                                          .jobs = job->jobs,
                                          .gives_way = job->is_background,
                                          .split_slots = late_slots(flusher, inputs, count),
                                          .split = &late};
    const bool ok = (count == 1 && !options.split_slots ? segment_save(inputs[0], &output, err)
                                                        : segments_merge(&options, &output, err)) &&
                    segment_list_add(files, output, err);
    return segment_list_add(files, late, err) && ok;
}

bool flush_write_files(struct flusher *flusher, struct flush *flush, struct job *job,
                       struct error *err) {
    const struct level *fresh = flush->snapshot->fresh;
    progress_begin(&job->progress, "flushing", fresh->count, false);
    for (size_t begin = 0, count; begin < fresh->count; begin += count) {
        struct segment *inputs[MOST_MERGE_INPUTS];
        count = min_u64(level_partition_end(fresh, begin) - begin, MOST_MERGE_INPUTS);
        for (size_t i = 0; i < count; i++) inputs[i] = fresh->items[begin + i].segment;
        if (!jobs_check(job->jobs, err) ||
            !write_file(flusher, job, inputs, count, &flush->files, err))
            return false;
        progress_add(&job->progress, count);
    }
    return true;
}

bool flush_commit(struct flusher *flusher, struct flush *flush, struct change *change,
                  struct error *err) {
    struct wal *wal = &flusher->writer->wal;
    /* One record names the files and the first log that is still needed, so no rise is ever both in
     * a file and replayed. */
    if (!level_edit_between(&change->fresh, flush->snapshot->fresh, &(struct level){0}, err) ||
        !versions_commit(flusher->versions, change, &flush->point, err))
        return false;
    wal_remove_before(wal, flush->point.next_log);
    wal->unflushed_bytes -= flush->log_bytes;
    flusher->flushed_ms = clock_steady_ms();
    flusher->flushed_minute = flush->snapshot->newest_minute;
    return true;
}

void flush_free(struct flush *flush) {
    segment_list_free(&flush->files);
    buffer_free(&flush->checkpoints);
    snapshot_release(flush->snapshot);
}

static bool write_and_commit(struct flusher *flusher, struct flush *flush, struct job *job,
                             struct error *err) {
    struct change change = {0};
    bool ok =
        job_step(job, err) && flush_write_files(flusher, flush, job, err) && job_step(job, err);
    for (size_t i = 0; ok && i < flush->files.count; i++)
        ok = levels_edit_add(&change.stream, segment_hold(flush->files.items[i]), false, err);
    ok = ok && flush_commit(flusher, flush, &change, err);
    change_free(&change);
    return ok;
}

bool flusher_flush_claimed(struct flusher *flusher, struct job *job, struct error *err) {
    struct flush flush = {0};
    writer_take_turn(flusher->writer);
    bool ok = flush_begin(flusher, &flush, err);
    writer_end_turn(flusher->writer);
    ok = ok && (!flush.log_bytes || write_and_commit(flusher, &flush, job, err));
    flush_free(&flush);
    return ok;
}

bool flusher_flush(struct flusher *flusher, struct job *job, struct error *err) {
    if (!claim_wait(flusher->claims, CLAIM_FLUSH, err)) return false;
    const bool ok = flusher_flush_claimed(flusher, job, err);
    claim_release(flusher->claims, CLAIM_FLUSH);
    return ok;
}

static uint64_t rows_behind_load(const struct flusher *flusher, const struct level *fresh) {
    const struct span front = load_front_span(&flusher->writer->load);
    const size_t end = level_find(fresh, window_at(TIER_MINUTE, front.from).partition);
    uint64_t rows = 0;
    for (size_t i = 0; i < end; i++) rows += fresh->items[i].segment->info.rows;
    return rows;
}

/* How long until a flush is due, if nothing more is written; 0 if it is due now. */
static int time_to_flush_ms(const struct flusher *flusher, const struct level *fresh) {
    const uint64_t log_bytes = flusher->writer->wal.unflushed_bytes;
    if (!log_bytes) return FLUSH_PERIOD_MS;
    if (fresh->rows >= FLUSH_ROWS || log_bytes >= FLUSH_LOG_BYTES ||
        rows_behind_load(flusher, fresh) >= LEFT_BEHIND_ROWS)
        return 0;
    int64_t due_ms = flusher->flushed_ms + FLUSH_PERIOD_MS;
    if (fresh->rows >= BULK_ROWS) due_ms = min_i64(due_ms, flusher->writer->written_ms + PAUSE_MS);
    return (int)max_i64(due_ms - clock_steady_ms(), 0);
}

/* A load that is spread over many hours gives each only its share of a flush (bench: dimension). */
static uint32_t largest_merged_rows(const struct flusher *flusher) {
    const struct span front = load_front_span(&flusher->writer->load);
    const int64_t hours = max_i64((front.to - front.from) / HOUR_SECONDS, 1);
    return (uint32_t)max_i64(LARGEST_MERGED_ROWS / hours, ALWAYS_MERGED_ROWS);
}

static bool merge_fresh(struct flusher *flusher, const struct level *fresh, bool *merged,
                        struct error *err) {
    struct compaction compaction = {
        .files = flusher->versions->files, .jobs = flusher->claims->jobs, .in_memory = true};
    struct compaction_search search = search_for_merges(
        TIER_MINUTE, fresh->count >= FLUSH_SEGMENTS ? AT_ONCE : WHEN_CROWDED, INT64_MAX);
    search.largest_rows = largest_merged_rows(flusher);
    struct levels_edit edit = {0};
    bool ok = compact_some(&compaction, fresh, &search, &edit, err);
    *merged = !levels_edit_is_empty(&edit);
    if (ok && *merged)
        ok = versions_publish(flusher->versions, &(struct change){.fresh = edit.tiers[TIER_MINUTE]},
                              err);
    levels_edit_free(&edit);
    return ok;
}

/* Each file costs a sync, so when there are too many segments, merging them is tried first. */
static bool merge_or_flush(struct flusher *flusher, const struct level *fresh, int *rest_ms,
                           struct error *err) {
    const int wait_ms = time_to_flush_ms(flusher, fresh);
    bool merged = false;
    if (wait_ms && !merge_fresh(flusher, fresh, &merged, err)) return false;
    if (merged) return true;
    if (wait_ms && fresh->count < FLUSH_SEGMENTS) {
        *rest_ms = wait_ms;
        return true;
    }
    struct job job;
    job_begin(&job, flusher->claims->jobs, "flush");
    job.is_background = true;
    const bool ok = flusher_flush_claimed(flusher, &job, err);
    job_end(&job);
    return ok;
}

bool flusher_step(void *context, int *rest_ms, struct error *err) {
    struct flusher *flusher = context;
    if (!versions_check(flusher->versions, err)) return false;
    if (!claim_try(flusher->claims, CLAIM_FLUSH)) {
        *rest_ms = CLAIM_RETRY_MS;
        return true;
    }
    struct snapshot *snapshot = versions_snapshot(flusher->versions);
    struct level *fresh = level_hold(snapshot->fresh);
    snapshot_release(snapshot);
    const bool ok = merge_or_flush(flusher, fresh, rest_ms, err);
    level_release(fresh);
    claim_release(flusher->claims, CLAIM_FLUSH);
    return ok;
}
