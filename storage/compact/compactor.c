#include "storage/compact/compactor.h"

#include "storage/base/time/clock.h"
#include "storage/compact/compaction.h"
#include "storage/compact/edge_hours.h"
#include "storage/compact/merged_days.h"
#include "storage/compact/old_digests.h"

enum { WRITER_IDLE_MS = 250 };
/* For a while after a commit, segments are becoming quiet enough to merge. Later, only the clock
 * can make work: an hour ends, or data expires. */
enum { SETTLING_MS = 1000, SETTLING_REST_MS = 100, IDLE_REST_MS = 5000 };

/* Does some of what `search` finds, and commits it. `job` is NULL in the background. */
static bool compact_and_commit(struct compactor *compactor, struct compaction_search *search,
                               struct job *job, enum outcome *outcome, struct error *err) {
    struct claimed_segments claimed = {.claims = compactor->claims};
    struct compaction compaction = {.files = compactor->versions->files,
                                    .jobs = compactor->claims->jobs,
                                    .claimed = &claimed,
                                    .gives_way = !job};
    struct snapshot *snapshot = versions_snapshot(compactor->versions);
    struct level *level = level_hold(snapshot->stream.tiers[search->tier]);
    snapshot_release(snapshot); /* so that a long merge doesn't keep fresh segments in memory */

    struct change change = {0};
    bool ok = compact_some(&compaction, level, search, &change.stream, err);
    *outcome = !levels_edit_is_empty(&change.stream) ? DID_WORK
               : compaction.is_blocked               ? MET_CLAIMS
                                                     : FOUND_NOTHING;
    if (ok && *outcome == DID_WORK)
        ok = (!job || job_step(job, err)) &&
             versions_commit(compactor->versions, &change, NULL, err);

    change_free(&change);
    claimed_segments_release(&claimed);
    level_release(level);
    return ok;
}

/* While history is being loaded, a window has ended only once the rows have moved past it. Folding
 * it sooner would be as exact, but more work. */
static int64_t ended_by(const struct compactor *compactor) {
    if (clock_steady_ms() - compactor->writer->written_ms >= WRITER_IDLE_MS) return clock_now();
    struct snapshot *snapshot = versions_snapshot(compactor->versions);
    const int64_t newest_minute = snapshot->newest_minute;
    snapshot_release(snapshot);
    return min_i64(clock_now(), newest_minute);
}

/* While a load goes on, the start of the first partition that it is writing to or has left rows in
 * that aren't in files yet. */
static int64_t complete_by(const struct compactor *compactor, struct span loading) {
    struct snapshot *snapshot = versions_snapshot(compactor->versions);
    const struct level *fresh = snapshot->fresh;
    const int64_t first_fresh =
        fresh->count ? window_start(TIER_MINUTE, fresh->items[0].partition, 0) : INT64_MAX;
    snapshot_release(snapshot);
    return min_i64(first_fresh, loading.from);
}

static bool digest_in_background(struct compactor *compactor, bool *found, struct error *err) {
    *found = false;
    if (!any_run_lacks_digest(compactor->versions) || !claim_try(compactor->claims, CLAIM_RUNS))
        return true;
    const bool ok = digest_next_run(compactor->claims, found, err);
    claim_release(compactor->claims, CLAIM_RUNS);
    return ok;
}

bool compactor_step(void *context, int *rest_ms, struct error *err) {
    struct compactor *compactor = context;
    /* Retention goes first, since it may be what frees the disk for the rest. */
    bool dropped;
    if (!versions_check(compactor->versions, err) ||
        !retention_step(compactor->retention, &dropped, err))
        return false;
    if (dropped) return true;

    /* The most pressing first. A tier is merged before it is folded, so that it folds in one go. */
    const int64_t ended = ended_by(compactor);
    struct compaction_search searches[] = {
        search_for_merges(TIER_MINUTE, WHEN_CROWDED, INT64_MAX),
        search_for_merges(TIER_HOUR, WHEN_CROWDED, INT64_MAX),
        search_for_merges(TIER_DAY, WHEN_CROWDED, INT64_MAX),
        search_for_merges(TIER_MINUTE, WHEN_QUIET, ended),
        search_for_folds(TIER_MINUTE, WHEN_QUIET, ended),
        search_for_merges(TIER_HOUR, WHEN_QUIET, ended),
        search_for_folds(TIER_HOUR, WHEN_QUIET, ended),
        search_for_merges(TIER_DAY, WHEN_QUIET, ended),
        search_for_upgrades(TIER_DAY, WHEN_QUIET),
        search_for_upgrades(TIER_HOUR, WHEN_QUIET),
        search_for_upgrades(TIER_MINUTE, WHEN_QUIET),
    };
    const struct span loading = load_front_span(&compactor->writer->load);
    const int64_t complete = complete_by(compactor, loading);
    enum outcome outcome;
    for (size_t i = 0; i < COUNT_OF(searches); i++) {
        searches[i].complete_by = complete;
        searches[i].loading = loading;
        if (!compact_and_commit(compactor, &searches[i], NULL, &outcome, err)) return false;
        if (outcome == DID_WORK) return true;
    }
    if (!shrink_next_edge_hour(compactor->claims, WHEN_QUIET, &outcome, err)) return false;
    bool worked = outcome == DID_WORK;
    if ((!worked && !digest_in_background(compactor, &worked, err)) ||
        (!worked && !merge_next_day(compactor->claims, NULL, &worked, err)))
        return false;
    if (worked) return true;

    const bool is_settling = clock_steady_ms() - compactor->committed_ms < SETTLING_MS;
    *rest_ms = is_settling ? SETTLING_REST_MS : IDLE_REST_MS;
    return retention_save_clock(compactor->retention, err);
}

/* Ends a step of the job. If it met another job's claims, this waits for a change since `changes`.
 */
static bool end_step(struct job *job, enum outcome outcome, uint64_t changes, struct error *err) {
    return outcome == MET_CLAIMS ? jobs_wait(job->jobs, changes, SETTLING_REST_MS, err)
                                 : job_step(job, err);
}

static bool do_all(struct compactor *compactor, struct compaction_search search, struct job *job,
                   struct error *err) {
    for (enum outcome outcome = DID_WORK; outcome != FOUND_NOTHING;) {
        const uint64_t changes = jobs_changes(job->jobs);
        if (!compact_and_commit(compactor, &search, job, &outcome, err) ||
            !end_step(job, outcome, changes, err))
            return false;
    }
    progress_add(&job->progress, 1);
    return true;
}

bool compactor_finish(struct compactor *compactor, struct job *job, struct error *err) {
    const struct compaction_search passes[] = {
        search_for_folds(TIER_MINUTE, AT_ONCE, clock_now()),
        search_for_merges(TIER_MINUTE, AT_ONCE, INT64_MAX),
        search_for_folds(TIER_HOUR, AT_ONCE, clock_now()),
        search_for_merges(TIER_HOUR, AT_ONCE, INT64_MAX),
        search_for_merges(TIER_DAY, AT_ONCE, INT64_MAX),
        search_for_upgrades(TIER_DAY, AT_ONCE),
        search_for_upgrades(TIER_HOUR, AT_ONCE),
        search_for_upgrades(TIER_MINUTE, AT_ONCE),
    };
    progress_begin(&job->progress, "merging", COUNT_OF(passes), false);
    for (size_t i = 0; i < COUNT_OF(passes); i++)
        if (!do_all(compactor, passes[i], job, err)) return false;
    if (!retention_finish(compactor->retention, job, err)) return false;
    for (enum outcome outcome = DID_WORK; outcome != FOUND_NOTHING;) {
        const uint64_t changes = jobs_changes(job->jobs);
        if (!shrink_next_edge_hour(compactor->claims, AT_ONCE, &outcome, err) ||
            !end_step(job, outcome, changes, err))
            return false;
    }
    for (bool merged = true; merged;)
        if (!merge_next_day(compactor->claims, job, &merged, err) || !job_step(job, err))
            return false;
    return true;
}
