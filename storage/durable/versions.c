#include "storage/durable/versions.h"

#include "storage/base/log.h"

#include <assert.h>

enum { SMALLEST_REWRITE_BYTES = 8 << 10 };

void versions_encode_state(const struct versions *versions, const struct snapshot *snapshot,
                           struct buffer *out) {
    manifest_encode_schema(&versions->schema, out);
    manifest_encode_checkpoints(buffer_text(&versions->checkpoints), out);
    manifest_encode_snapshot(snapshot, out);
}

bool versions_rewrite_manifest(struct versions *versions, struct error *err) {
    struct snapshot *snapshot = versions_snapshot(versions);
    struct buffer record = {0};
    versions_encode_state(versions, snapshot, &record);
    manifest_encode_merged_days(snapshot, &record);
    manifest_encode_log_start(&versions->log_start, &record);
    manifest_encode_stamp(&versions->stamp, &record);
    const bool ok = buffer_check(&record, err) &&
                    journal_replace(&versions->manifest, buffer_text(&record), err);
    versions->rewritten_bytes = versions->manifest.size;
    buffer_free(&record);
    snapshot_release(snapshot);
    return ok;
}

struct snapshot *versions_snapshot(struct versions *versions) {
    pthread_mutex_lock(&versions->snapshot_lock);
    struct snapshot *snapshot = snapshot_hold(versions->snapshot);
    pthread_mutex_unlock(&versions->snapshot_lock);
    return snapshot;
}

bool versions_check(struct versions *versions, struct error *err) {
    return !versions->halted ||
           error_set(err, ERR_IO,
                     "writes have stopped after an earlier failure; restart the server");
}

bool versions_publish(struct versions *versions, struct change *change, struct error *err) {
    pthread_mutex_lock(&versions->publish_lock);
    struct snapshot *old = versions->snapshot, *next;
    bool ok = snapshot_apply(old, change, &next, err);
    if (ok) {
        pthread_mutex_lock(&versions->snapshot_lock);
        versions->snapshot = next;
        pthread_mutex_unlock(&versions->snapshot_lock);
    }
    pthread_mutex_unlock(&versions->publish_lock);
    if (ok) snapshot_release(old);
    return ok;
}

static struct log_start next_log_start(const struct versions *versions,
                                       const struct catalog_file *catalog,
                                       const struct commit_point *point) {
    const struct log_start *old = &versions->log_start;
    return (struct log_start){.number = max_u64(old->number, point->next_log),
                              .catalog_number = catalog->number,
                              .catalog_bytes = catalog->journal.size,
                              .newest_minute = max_i64(old->newest_minute, point->newest_minute),
                              .watermark = max_i64(old->watermark, point->watermark)};
}

static bool append_to_manifest(struct versions *versions, const struct change *change,
                               const struct catalog_file *catalog, const struct commit_point *point,
                               struct error *err) {
    const struct log_start log_start = next_log_start(versions, catalog, point);
    const struct stamp stamp = {.store_id = versions->stamp.store_id,
                                .commits = versions->stamp.commits + 1,
                                .retention_time = versions->retention_time};
    struct buffer record = {0}, checkpoints = {0};
    manifest_encode_log_start(&log_start, &record);
    manifest_encode_checkpoints(point->checkpoints, &record);
    manifest_encode_change(change, &record);
    manifest_encode_stamp(&stamp, &record);
    const bool ok = buffer_check(&record, err) &&
                    buffer_set(&checkpoints, point->checkpoints, err) &&
                    journal_append(&versions->manifest, buffer_text(&record), err);
    if (ok) {
        versions->log_start = log_start;
        versions->stamp = stamp;
        if (checkpoints.size) buffer_swap(&versions->checkpoints, &checkpoints);
    }
    buffer_free(&record);
    buffer_free(&checkpoints);
    return ok;
}

static bool write_files_and_record(struct versions *versions, const struct change *change,
                                   const struct catalog_file *catalog,
                                   const struct commit_point *point, struct error *err) {
    /* The files go first: once the manifest names them, they must survive a power cut. */
    const bool has_files = !levels_edit_is_empty(&change->stream) ||
                           !levels_edit_is_empty(&change->run_files) ||
                           !levels_edit_is_empty(&change->merged_days);
    if (has_files && !segment_files_sync(versions->files, err)) return false;
    if (!append_to_manifest(versions, change, catalog, point, err)) return false; /* the commit */
    control_file_note_commits(&versions->control, versions->stamp.commits);       /* can't fail */
    return true;
}

/* The ids are saved before the files that refer to them are named. */
static bool write_change(struct versions *versions, const struct change *change,
                         const struct commit_point *point, struct error *err) {
    const struct catalog_contents contents = {.catalog = versions->catalog,
                                              .mark = point->catalog,
                                              .profiles = point->profiles,
                                              .renamings = point->renamings};
    struct catalog_file catalog;
    const bool ok = catalog_file_save(&versions->catalog_file, contents, &catalog, err) &&
                    write_files_and_record(versions, change, &catalog, point, err);
    catalog_file_settle(&versions->catalog_file, &catalog, ok);
    return ok;
}

/* Every change to a run passes here, so no merged day outlives the runs that it copies. */
static bool drop_stale_days(struct versions *versions, struct change *change, struct error *err) {
    const struct run *before = change->run_before, *after = change->run_after;
    const struct run *final = before && run_is_committed_final(before) ? before : after;
    if (!final || !run_is_committed_final(final)) return true;
    /* If this is a second try at the commit, the days that the first try listed are still here. */
    levels_edit_free(&change->merged_days);
    change->merged_days = (struct levels_edit){0};
    struct snapshot *snapshot = versions_snapshot(versions);
    const bool ok = change_drop_merged_days(change, snapshot, final->spec.range, err);
    snapshot_release(snapshot);
    return ok;
}

static void assert_claimed(const struct levels_edit *files) {
    for (const struct level_edit *edit = files->tiers; edit < files->tiers + TIER_COUNT; edit++)
        for (size_t i = 0; i < edit->removed.count; i++)
            assert(edit->removed.items[i].segment->claimed_by);
}

/* After a commit, the removed files may go. Once the manifest is broken nobody knows whether the
 * commit happened, so all stay, and the next start-up sorts them out. */
static void hand_over_files(const struct levels_edit *files, bool committed) {
    for (const struct level_edit *edit = files->tiers; edit < files->tiers + TIER_COUNT; edit++) {
        for (size_t i = 0; i < edit->removed.count; i++)
            segment_set_disposable(edit->removed.items[i].segment, committed);
        for (size_t i = 0; i < edit->added.count; i++)
            segment_set_disposable(edit->added.items[i].segment, false);
    }
}

static uint64_t removed_inline_bytes(const struct levels_edit *files) {
    uint64_t bytes = 0;
    for (const struct level_edit *edit = files->tiers; edit < files->tiers + TIER_COUNT; edit++)
        for (size_t i = 0; i < edit->removed.count; i++) {
            const struct segment *segment = edit->removed.items[i].segment;
            bytes += segment->is_inline ? segment->info.bytes : 0;
        }
    return bytes;
}

/* Rewriting whenever the manifest is twice what it needs to be costs each change a constant share.
 */
static void shorten_manifest(struct versions *versions, const struct change *change) {
    struct error err;
    versions->rewritten_bytes -=
        min_u64(versions->rewritten_bytes,
                removed_inline_bytes(&change->stream) + removed_inline_bytes(&change->run_files));
    if (versions->manifest.size >= 2 * versions->rewritten_bytes + SMALLEST_REWRITE_BYTES &&
        !versions_rewrite_manifest(versions, &err))
        log_event(LOG_WARNING, "could not shorten the manifest: %s", err.message);
}

bool versions_commit(struct versions *versions, struct change *change,
                     const struct commit_point *point, struct error *err) {
    assert_claimed(&change->stream);
    static const struct commit_point nothing_more;
    if (!point) point = &nothing_more;
    pthread_mutex_lock(&versions->commit_lock);
    const bool tried = versions_check(versions, err) && drop_stale_days(versions, change, err),
               written = tried && write_change(versions, change, point, err);
    if (written || (tried && versions->manifest.broken)) {
        hand_over_files(&change->run_files, written); /* first, as in the manifest */
        hand_over_files(&change->stream, written);
        hand_over_files(&change->merged_days, written);
    }
    const bool ok = written && versions_publish(versions, change, err);
    /* Only now that queries pass over its rows may an erased id lose its name. */
    if (ok && point->renamings) catalog_erase(versions->catalog, point->renamings);
    if (ok) shorten_manifest(versions, change);
    if (versions->manifest.broken || ok != written) versions->halted = true;
    pthread_mutex_unlock(&versions->commit_lock);
    if (ok && versions->on_commit) versions->on_commit(versions->context);
    return ok;
}

bool versions_commit_run(struct versions *versions, struct run *before, struct run *after,
                         const struct commit_point *point, struct error *err) {
    struct change change = {0};
    const bool ok = change_set_run(&change, before, after, err) &&
                    versions_commit(versions, &change, point, err);
    change_free(&change);
    return ok;
}
