#include "storage/revise/rewrite.h"

/* Each round has less to do than the one before, unless a backfill outruns it. */
enum { ROUNDS_BESIDE_BULK_WRITES = 2, LONGEST_WAIT_MS = 1000 };

/* The last flush syncs a file for each partition while all writes wait. If small writes have left
 * more than this, the commit is put off, though not for ever. */
enum { QUICK_FLUSH_PARTITIONS = 16, QUICK_FLUSH_ROWS = 256 << 10, MOST_DEFERRALS = 8 };

struct rewriter {
    const struct rewrite *rewrite;
    struct flusher *flusher;
    struct job *job;
    struct claimed_segments claimed;
    struct levels seen; /* segments that are either claimed or not needed */
    struct change change;
    unsigned deferrals;
};

/* Adds what replaces `entry` to the change. */
static bool add_replacement(struct rewriter *rewriter, struct level_entry entry,
                            struct error *err) {
    return rewriter->rewrite->replace(rewriter->rewrite->context, &entry, err) &&
           levels_edit_add(&rewriter->change.stream, entry.segment, entry.folded, err);
}

static bool claim(struct rewriter *rewriter, struct level_entry *entry, bool may_wait,
                  enum claim_result *result, struct error *err) {
    for (struct jobs *jobs = rewriter->job->jobs;;) {
        const uint64_t changes = jobs_changes(jobs);
        if (!claim_segment(&rewriter->claimed, entry, result, err)) return false;
        if (*result != SEGMENT_BUSY || !may_wait) return true;
        if (!jobs_wait(jobs, changes, LONGEST_WAIT_MS, err)) return false;
    }
}

/* Clears `is_complete` if the segment is needed, and another job has it, or has merged or folded it
 * since the round began. That job's output is needed too. */
static bool visit(struct rewriter *rewriter, struct level_entry entry, bool may_wait,
                  bool *is_complete, struct error *err) {
    struct segment *segment = entry.segment;
    if (segment->claimed_by == &rewriter->claimed ||
        level_entry_of(rewriter->seen.tiers[segment->info.tier], segment))
        return true;
    bool is_needed;
    if (!rewriter->rewrite->needs(rewriter->rewrite->context, segment, &is_needed, err))
        return false;
    if (!is_needed) return jobs_check(rewriter->job->jobs, err);
    const bool was_folded = entry.folded;
    enum claim_result result;
    if (!claim(rewriter, &entry, may_wait, &result, err)) return false;
    *is_complete &= result == SEGMENT_CLAIMED && entry.folded == was_folded;
    return result != SEGMENT_CLAIMED ||
           (add_replacement(rewriter, entry, err) &&
            levels_edit_remove(&rewriter->change.stream, segment, err) &&
            job_step(rewriter->job, err));
}

/* Goes once over the stream's files. If it `is_complete`, we hold every needed file of the
 * snapshot, so compaction can't copy the rows that are being replaced into another file. Only a
 * flush can bring more of them. */
static bool take_round(struct rewriter *rewriter, bool may_wait, bool *is_complete,
                       struct error *err) {
    struct snapshot *snapshot = versions_snapshot(rewriter->flusher->versions);
    struct levels files = levels_hold(&snapshot->stream);
    snapshot_release(snapshot);
    uint64_t count = 0;
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) count += files.tiers[tier]->count;
    progress_begin(&rewriter->job->progress, "rewriting", count, false);

    bool ok = *is_complete = true;
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        for (size_t i = 0; ok && i < files.tiers[tier]->count; i++) {
            ok = visit(rewriter, files.tiers[tier]->items[i], may_wait, is_complete, err);
            progress_add(&rewriter->job->progress, 1);
        }
    }
    if (*is_complete) {
        levels_release(&rewriter->seen);
        rewriter->seen = levels_hold(&files);
    }
    levels_release(&files);
    return ok;
}

static bool add_flushed_file(struct rewriter *rewriter, struct segment *file, struct error *err) {
    bool is_needed;
    if (!rewriter->rewrite->needs(rewriter->rewrite->context, file, &is_needed, err)) return false;
    return is_needed ? add_replacement(rewriter, (struct level_entry){.segment = file}, err)
                     : levels_edit_add(&rewriter->change.stream, segment_hold(file), false, err);
}

static bool commit_in_turn(struct rewriter *rewriter, struct flush *flush, struct error *err) {
    struct flusher *flusher = rewriter->flusher;
    struct catalog *catalog = flusher->versions->catalog;
    /* The last rows go to files, so that the log can't bring them back as they were. */
    if (!flush_begin(flusher, flush, err) || !flush_write_files(flusher, flush, rewriter->job, err))
        return false;
    for (size_t i = 0; i < flush->files.count; i++)
        if (!add_flushed_file(rewriter, flush->files.items[i], err)) return false;

    /* Readers look under every owner that an ad has had, so the catalog may change first. */
    const struct catalog_mark before = catalog_mark(catalog);
    const struct rewrite *rewrite = rewriter->rewrite;
    bool ok = !rewrite->finish || rewrite->finish(rewrite->context, &rewriter->change, err);
    flush->point.catalog = catalog_mark(catalog);
    ok = ok && flush_commit(flusher, flush, &rewriter->change, err);
    if (!ok) catalog_disown(catalog, before);
    return ok;
}

static bool flush_would_be_quick(struct versions *versions) {
    struct snapshot *snapshot = versions_snapshot(versions);
    const struct level *fresh = snapshot->fresh;
    size_t partitions = 0;
    for (size_t i = 0; i < fresh->count; i = level_partition_end(fresh, i)) partitions++;
    const bool is_quick = partitions <= QUICK_FLUSH_PARTITIONS && fresh->rows <= QUICK_FLUSH_ROWS;
    snapshot_release(snapshot);
    return is_quick;
}

/* With CLAIM_FLUSH no new row can reach a file, so one complete round finds all that are left. */
static bool try_to_commit(struct rewriter *rewriter, bool *is_committed, struct error *err) {
    struct flusher *flusher = rewriter->flusher;
    if (!claim_wait(flusher->claims, CLAIM_FLUSH, err)) return false;
    struct flush flush = {0};
    bool ok = flusher_flush_claimed(flusher, rewriter->job, err) &&
              take_round(rewriter, false, is_committed, err) && job_step(rewriter->job, err);
    if (ok && *is_committed && !flush_would_be_quick(flusher->versions))
        *is_committed = rewriter->deferrals++ >= MOST_DEFERRALS;
    if (ok && *is_committed) {
        writer_take_turn(flusher->writer);
        ok = commit_in_turn(rewriter, &flush, err);
        writer_end_turn(flusher->writer);
    }
    flush_free(&flush);
    claim_release(flusher->claims, CLAIM_FLUSH);
    return ok;
}

bool rewrite_stream(struct flusher *flusher, const struct rewrite *rewrite, struct job *job,
                    struct error *err) {
    struct rewriter rewriter = {.rewrite = rewrite,
                                .flusher = flusher,
                                .job = job,
                                .claimed = {.claims = flusher->claims},
                                .seen = levels_empty()};
    bool ok = true, is_complete, is_committed = false;
    for (unsigned round = 0; ok && round < ROUNDS_BESIDE_BULK_WRITES; round++)
        ok = take_round(&rewriter, true, &is_complete, err);

    /* Bulk writes wait from here, so that little is left to do in the writer's turn. */
    writer_hold_bulk(flusher->writer, true);
    while (ok && !is_committed)
        ok = take_round(&rewriter, true, &is_complete, err) &&
             try_to_commit(&rewriter, &is_committed, err);
    writer_hold_bulk(flusher->writer, false);

    change_free(&rewriter.change);
    levels_release(&rewriter.seen);
    claimed_segments_release(&rewriter.claimed);
    return ok;
}
