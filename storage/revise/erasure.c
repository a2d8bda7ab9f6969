#include "storage/revise/erasure.h"

#include "storage/base/log.h"
#include "storage/compact/old_digests.h"
#include "storage/durable/quarantine.h"
#include "storage/revise/rewrite.h"
#include "storage/segment/lookup.h"
#include "storage/segment/merge.h"
#include "storage/snapshot/run_digest.h"

struct erasure {
    struct runs *runs;
    struct job job;
    struct erased_key key;
};

static bool has_rows(void *context, struct segment *segment, bool *found, struct error *err) {
    const struct erasure *erasure = context;
    return lookup_has_erased(segment, erasure->key, found, err);
}

static bool leave_rows_out(void *context, struct level_entry *entry, struct error *err) {
    const struct erasure *erasure = context;
    struct segment *input = entry->segment;
    const struct merge_options options = {.files = erasure->runs->versions->files,
                                          .inputs = &input,
                                          .count = 1,
                                          .jobs = erasure->job.jobs,
                                          .left_out = erasure->key};
    return segments_merge(&options, &entry->segment, err);
}

static bool edit_level(struct erasure *erasure, const struct level *level, struct levels_edit *edit,
                       struct error *err) {
    for (size_t i = 0; i < level->count; i++) {
        struct level_entry entry = level->items[i];
        bool found;
        if (!has_rows(erasure, entry.segment, &found, err) ||
            (found && (!levels_edit_remove(edit, entry.segment, err) ||
                       !leave_rows_out(erasure, &entry, err) ||
                       !levels_edit_add(edit, entry.segment, entry.folded, err))))
            return false;
    }
    return true;
}

struct moved_ad_search {
    const struct catalog *catalog;
    uint32_t account;
    bool found;
};

static bool note_if_moved(void *context, struct ad_key key, struct error *err) {
    (void)err;
    struct moved_ad_search *search = context;
    struct ad_key owner;
    search->found |= key.account == search->account &&
                     catalog_owner(search->catalog, key.ad, &owner) && owner.account != key.account;
    return true;
}

/* An ad may have left the account since a correction's rows of it were staged. Those rows go, so
 * the correction would now zero the ad under its new account, and is marked to be refused. */
static bool mark_if_spoiled(const struct erasure *erasure, const struct run *run, struct run *next,
                            struct error *err) {
    if (run->spec.kind != RUN_CORRECTION || !erasure->key.is_account) return true;
    struct moved_ad_search search = {.catalog = erasure->runs->versions->catalog,
                                     .account = erasure->key.ordinal};
    const struct level *level = run_rows(run);
    for (size_t i = 0; !search.found && i < level->count; i++)
        if (!lookup_each_ad(level->items[i].segment, note_if_moved, &search, err)) return false;
    next->history.is_erased |= search.found;
    return true;
}

/* Its totals follow its rows, but its digest stays as it was committed. */
static bool replace_run(struct erasure *erasure, struct run *run, struct levels_edit *edit,
                        struct error *err) {
    struct versions *versions = erasure->runs->versions;
    struct run_summary summary;
    struct run *next = NULL;
    bool ok =
        run_copy(run, &next, err) && levels_apply(&next->levels, edit, err) &&
        run_summarise(next, &versions->schema, versions->catalog, erasure->job.jobs, &summary, err);
    if (ok) {
        memcpy(next->totals, summary.totals, sizeof next->totals);
        next->history.is_erased |= run->state != RUN_STAGED;
        ok = mark_if_spoiled(erasure, run, next, err) &&
             versions_commit_run(versions, run, next, NULL, err);
    }
    run_release(next);
    return ok;
}

static bool erase_from_run(struct erasure *erasure, struct run *run, struct error *err) {
    struct levels_edit edit = {0};
    bool ok = true;
    for (enum tier tier = 0; ok && tier < TIER_COUNT; tier++)
        ok = edit_level(erasure, run->levels.tiers[tier], &edit, err);
    ok = ok && (levels_edit_is_empty(&edit) || replace_run(erasure, run, &edit, err));
    levels_edit_free(&edit);
    return ok;
}

static struct run_list *hold_runs(struct versions *versions) {
    struct snapshot *snapshot = versions_snapshot(versions);
    struct run_list *list = run_list_hold(snapshot->runs);
    snapshot_release(snapshot);
    return list;
}

/* The list is taken anew for each run, so that the files of the last one can go. */
static bool erase_from_runs(struct erasure *erasure, struct error *err) {
    bool ok = true;
    for (size_t i = 0, count = 1; ok && i < count; i++) {
        struct run_list *list = hold_runs(erasure->runs->versions);
        count = list->runs.count;
        if (i == 0) progress_begin(&erasure->job.progress, "rewriting runs", count, false);
        ok = i == count || erase_from_run(erasure, list->runs.items[i], err);
        run_list_release(list);
        progress_add(&erasure->job.progress, 1);
        ok = ok && job_step(&erasure->job, err);
    }
    return ok;
}

/* Each of these steps can be taken twice. */
static bool remove_the_rest(struct erasure *erasure, struct error *err) {
    struct runs *runs = erasure->runs;
    const struct rewrite rewrite = {
        .needs = has_rows, .replace = leave_rows_out, .context = erasure};
    /* The ids go first, since damage in a segment can hold up the rows. */
    if (!reject_log_erase(runs->rejects, err) || !versions_purge(runs->versions, err)) return false;
    if (!rewrite_stream(runs->flusher, &rewrite, &erasure->job, err) ||
        !erase_from_runs(erasure, err))
        return false;
    /* The manifest's old records have the rows of inline segments. */
    if (!versions_purge(runs->versions, err)) return false;
    return versions_commit(runs->versions, &(struct change){.erasing = &(struct erased_key){0}},
                           NULL, err);
}

static bool finish_marked(struct erasure *erasure, struct error *err) {
    struct snapshot *snapshot = versions_snapshot(erasure->runs->versions);
    erasure->key = snapshot->erasing;
    snapshot_release(snapshot);
    return !erasure->key.ordinal || remove_the_rest(erasure, err) ||
           error_wrap(err, "the erasure has taken effect, but its files are not all rewritten yet; "
                           "erase again, or restart the server");
}

static bool check_not_invoiced(struct erasure *erasure, struct subject subject, struct error *err) {
    if (!catalog_find_subject(erasure->runs->versions->catalog, subject, &erasure->key.ordinal))
        return true;
    struct run_list *list = hold_runs(erasure->runs->versions);
    bool ok = true, found = false;
    for (size_t r = 0; ok && r < list->runs.count; r++) {
        const struct run *run = list->runs.items[r];
        const struct level *level = run_rows(run);
        for (size_t i = 0; ok && !found && run_is_committed_final(run) && i < level->count; i++)
            ok = has_rows(erasure, level->items[i].segment, &found, err);
        if (ok && found)
            ok = run_conflict(run,
                              "and has rows of it, which may have been invoiced; force the "
                              "erasure if that is meant",
                              err);
    }
    run_list_release(list);
    return ok;
}

static bool check_no_log_aside(const struct versions *versions, struct error *err) {
    bool found;
    if (!quarantine_has(versions->fs, versions->directory, "log-*", &found, err)) return false;
    return !found ||
           error_set(err, ERR_CONFLICT,
                     "a repair has left a log in the data directory's folder " DAMAGED_DIRECTORY
                     ". It may name this id, and may have the only copy of other rows; move it "
                     "away, or force the erasure, which deletes it");
}

static bool remove_profiles(struct profiles **profiles, struct erased_key erased,
                            struct error *err) {
    struct profile_edits removals = {0};
    struct profile_scan scan = profiles_scan(*profiles, 0, UINT64_MAX);
    bool ok = true;
    for (struct profile_entry entry; ok && profile_scan_next(&scan, &entry);) {
        const bool is_ad = profile_key_kind(entry.key) == ID_AD;
        const struct ad_key key = {.account = profile_key_account(entry.key),
                                   .ad = is_ad ? profile_key_ordinal(entry.key) : 0};
        if (erased_key_matches(erased, key))
            ok = list_push(&removals.list, (struct profile_entry){.key = entry.key}, err);
    }
    ok = ok && profiles_apply(profiles, &removals, err);
    profile_edits_free(&removals);
    return ok;
}

/* The log names ids as they were, so it is emptied in the same commit. An id that the store has
 * never seen is erased all the same, since its rows may be on their way. */
static bool commit_in_turn(struct erasure *erasure, struct subject subject, struct error *err) {
    struct flusher *flusher = erasure->runs->flusher;
    struct catalog *catalog = flusher->versions->catalog;
    struct flush flush = {0};
    struct renamings renamings = {0};
    struct change change = {.erasing = &erasure->key};
    uint32_t *ordinal = &erasure->key.ordinal;
    bool ok = flush_begin(flusher, &flush, err) &&
              flush_write_files(flusher, &flush, &erasure->job, err) &&
              (catalog_find_subject(catalog, subject, ordinal) ||
               catalog_intern(catalog, subject.kind, subject.id, ordinal, err));
    change.profiles = profiles_hold(flush.point.profiles);
    ok = ok &&
         catalog_plan_erasure(catalog, change.profiles, subject.kind, *ordinal, &renamings, err) &&
         remove_profiles(&change.profiles, erasure->key, err);
    for (size_t i = 0; ok && i < flush.files.count; i++)
        ok = levels_edit_add(&change.stream, segment_hold(flush.files.items[i]), false, err);
    flush.point.catalog = catalog_mark(catalog);
    flush.point.profiles = change.profiles;
    flush.point.renamings = &renamings;
    ok = ok && flush_commit(flusher, &flush, &change, err);
    change_free(&change);
    renamings_free(&renamings);
    flush_free(&flush);
    return ok;
}

/* The first flush leaves little for the one in the writer's turn. */
static bool decide(struct erasure *erasure, struct subject subject, struct error *err) {
    struct runs *runs = erasure->runs;
    if (!claim_wait(runs->claims, CLAIM_FLUSH, err)) return false;
    writer_hold_bulk(runs->writer, true);
    bool ok = flusher_flush_claimed(runs->flusher, &erasure->job, err);
    if (ok) {
        writer_take_turn(runs->writer);
        ok = commit_in_turn(erasure, subject, err);
        writer_end_turn(runs->writer);
    }
    writer_hold_bulk(runs->writer, false);
    claim_release(runs->claims, CLAIM_FLUSH);
    return ok;
}

/* `subject` is NULL if there is only an earlier erasure to finish. */
static bool erase_claimed(struct erasure *erasure, const struct subject *subject, bool force,
                          struct error *err) {
    if (!finish_marked(erasure, err)) return false;
    if (!subject) return true;
    erasure->key = (struct erased_key){.is_account = subject->kind == ID_ACCOUNT};
    progress_begin(&erasure->job.progress, "checking", 0, false);
    /* A digest can't be made once rows are missing. */
    return (force || (check_no_log_aside(erasure->runs->versions, err) &&
                      check_not_invoiced(erasure, *subject, err))) &&
           digest_all_runs(erasure->runs->claims, err) && decide(erasure, *subject, err) &&
           finish_marked(erasure, err);
}

static bool erase(struct runs *runs, const struct subject *subject, bool force, struct error *err) {
    struct erasure erasure = {.runs = runs};
    job_begin(&erasure.job, runs->claims->jobs, "erase");
    bool ok = claim_wait(runs->claims, CLAIM_RUNS, err);
    if (ok) {
        ok = claim_wait(runs->claims, CLAIM_REVISION, err);
        if (ok) {
            ok = erase_claimed(&erasure, subject, force, err);
            claim_release(runs->claims, CLAIM_REVISION);
        }
        claim_release(runs->claims, CLAIM_RUNS);
    }
    job_end(&erasure.job);
    return ok;
}

bool erasure_run(struct runs *runs, struct subject subject, bool force, struct error *err) {
    return erase(runs, &subject, force, err);
}

bool erasure_resume(struct runs *runs, struct error *err) {
    if (!runs->versions->snapshot->erasing.ordinal) return true;
    log_event(LOG_INFO, "finishing an erasure that was cut short");
    return erase(runs, NULL, false, err);
}
