#include "storage/revise/runs.h"

#include "storage/base/time/clock.h"
#include "storage/base/time/instant.h"
#include "storage/revise/correction.h"
#include "storage/revise/run_step.h"
#include "storage/snapshot/run_digest.h"

#include <inttypes.h>

bool runs_stage(struct runs *runs, const struct run_spec *spec, bool *created, struct run **out,
                struct error *err) {
    if (!run_spec_check(spec, err)) return false;
    struct run_step step;
    bool ok = run_step_begin(&step, runs, spec->id, err);
    *created = !ok && err->code == ERR_NOT_FOUND;
    if (*created) {
        const struct run_list *list = step.snapshot->runs;
        const uint64_t last = list->runs.count ? list->runs.items[list->runs.count - 1]->number : 0;
        step.run = NULL;
        ok = run_create(spec, last + 1, &step.next, err);
        if (ok) step.next->staged_at = clock_now();
        ok = ok && run_step_commit(&step, NULL, err);
    } else if (ok && !run_spec_equal(spec, &step.run->spec)) {
        ok = run_conflict(step.run, "with another kind, range, grain, zone or rules", err);
    }
    return run_step_end(&step, ok, out);
}

static bool check_cuts_no_window(const struct run_list *list, int64_t edge, struct error *err) {
    const size_t in_force = run_list_span_from(list, edge);
    if (in_force == list->timeline.count || list->timeline.items[in_force].span.from > edge)
        return true;
    const struct run_spec *other =
        &run_list_numbered(list, list->timeline.items[in_force].run)->spec;
    return run_window_at(other, edge).from == edge ||
           error_set(err, ERR_CONFLICT,
                     "the edge at %s would cut %s %s of run %.*s, which is in force; cover "
                     "all of that, or withdraw that run first",
                     instant_utc(edge).text, other->grain == TIER_HOUR ? "an" : "a",
                     tier_name(other->grain), TEXT_SHOWN(other->id));
}

static bool check_range(const struct snapshot *snapshot, const struct run_spec *spec,
                        struct error *err) {
    if (spec->kind == RUN_CORRECTION) return correction_check(snapshot, spec, err);
    return check_cuts_no_window(snapshot->runs, spec->range.from, err) &&
           check_cuts_no_window(snapshot->runs, spec->range.to, err);
}

/* This reads every row, and so also keeps out a damaged run, which would turn its whole range into
 * errors. */
static bool make_digest(const struct run_step *step, struct error *err) {
    const struct versions *versions = step->runs->versions;
    struct run_summary summary;
    if (!run_summarise(step->run, &versions->schema, versions->catalog, step->runs->claims->jobs,
                       &summary, err))
        return false;
    step->next->history.has_digest = step->run->spec.kind == RUN_FINAL;
    step->next->history.digest = summary.digest;
    return true;
}

/* Leaves a run in as few files as can be, folded into each tier that has a whole window in its
 * range. Folding local days would only copy their rows. */
static bool finish_files(const struct runs *runs, struct run *run, struct job *job,
                         struct error *err) {
    const struct span range = run->spec.range;
    struct compaction compaction = run_compaction(runs);
    progress_begin(&job->progress, "merging", TIER_COUNT - run_tier(&run->spec), false);
    for (enum tier tier = run_tier(&run->spec); tier < TIER_COUNT; tier++) {
        const int64_t coarser = tier == TIER_MINUTE ? HOUR_SECONDS : DAY_SECONDS;
        const bool folds = run->spec.kind == RUN_FINAL && run->spec.grain != TIER_DAY &&
                           tier != TIER_DAY && round_up(range.from, coarser) + coarser <= range.to;
        if (!compact_levels(&compaction, &run->levels, search_for_merges(tier, AT_ONCE, INT64_MAX),
                            err) ||
            (folds && !compact_levels(&compaction, &run->levels,
                                      search_for_folds(tier, AT_ONCE, INT64_MAX), err)) ||
            !job_step(job, err))
            return false;
        progress_add(&job->progress, 1);
    }
    return true;
}

static void put_on_top(const struct run_step *step, enum run_state state) {
    step->next->state = state;
    step->next->commit_order = step->snapshot->runs->last_commit_order + 1;
}

/* Sets `time`, which is in the run's history, to now. */
static bool commit_dated(const struct run_step *step, int64_t *time, struct error *err) {
    pthread_mutex_lock(&step->runs->dating);
    *time = clock_now();
    const bool ok = run_step_commit(step, NULL, err);
    pthread_mutex_unlock(&step->runs->dating);
    return ok;
}

void runs_await_dated(struct runs *runs) {
    pthread_mutex_lock(&runs->dating);
    pthread_mutex_unlock(&runs->dating);
}

static bool commit_staged(const struct run_step *step, const struct run_guard *guard,
                          struct job *job, struct error *err) {
    /* Every refusal comes before the merging, which may take long. */
    progress_begin(&job->progress, "checking", 0, false);
    if (!check_range(step->snapshot, &step->run->spec, err) || !make_digest(step, err))
        return false;
    if (guard && !guard->check(guard->context, step->snapshot, step->run, &step->next->drift, err))
        return false;
    if (!finish_files(step->runs, step->next, job, err)) return false;

    put_on_top(step, RUN_COMMITTED);
    if (step->run->spec.kind == RUN_FINAL)
        return commit_dated(step, &step->next->history.committed_at, err);
    step->next->history.committed_at = clock_now();
    return correction_commit(step->runs->flusher, step->run, step->next, job, err);
}

bool runs_commit(struct runs *runs, struct text id, const struct run_guard *guard, struct run **out,
                 struct error *err) {
    struct job job;
    struct run_step step;
    job_begin(&job, runs->claims->jobs, "commit");
    bool ok = run_step_begin(&step, runs, id, err);
    if (ok && step.run->state == RUN_WITHDRAWN)
        ok = run_conflict(step.run, "for good; stage another", err);
    if (ok && step.run->state == RUN_STAGED) ok = commit_staged(&step, guard, &job, err);
    job_end(&job);
    return run_step_end(&step, ok, out);
}

static bool check_on_top(const struct run_list *list, const struct run *run, struct error *err) {
    for (size_t r = run_list_span_from(list, run->spec.range.from);
         r < list->timeline.count && list->timeline.items[r].span.from < run->spec.range.to; r++)
        if (list->timeline.items[r].run != run->number)
            return error_set(
                err, ERR_CONFLICT, "the later run %.*s overlaps run %.*s; withdraw that first",
                TEXT_SHOWN(run_list_numbered(list, list->timeline.items[r].run)->spec.id),
                TEXT_SHOWN(run->spec.id));
    return true;
}

/* `instant` is 0 for now. */
static bool withdraw(const struct run_step *step, int64_t instant, struct error *err) {
    if (step->run->state == RUN_WITHDRAWN) return true;
    step->next->state = RUN_WITHDRAWN;
    step->next->history.withdrawn_at = instant;
    return (run_is_committed_final(step->run) ||
            run_conflict(step->run, "and only a committed final run can be withdrawn", err)) &&
           check_on_top(step->snapshot->runs, step->run, err) &&
           (instant ? run_step_commit(step, NULL, err)
                    : commit_dated(step, &step->next->history.withdrawn_at, err));
}

bool runs_withdraw(struct runs *runs, struct text id, struct run **out, struct error *err) {
    struct run_step step;
    const bool ok = run_step_begin(&step, runs, id, err) && withdraw(&step, 0, err);
    return run_step_end(&step, ok, out);
}

static bool check_digest(const struct run *run, uint64_t digest, struct error *err) {
    return run->history.digest == digest ||
           error_set(err, ERR_MISMATCH, "run %.*s has the digest %016" PRIx64 ", not %016" PRIx64,
                     TEXT_SHOWN(run->spec.id), run->history.digest, digest);
}

/* A run that was withdrawn elsewhere is never in force here, not even for a moment. */
static bool adopt(const struct run_step *step, const struct run_history *history, struct job *job,
                  struct error *err) {
    if (!history->withdrawn_at && !check_range(step->snapshot, &step->run->spec, err)) return false;
    if (!make_digest(step, err) ||
        (!history->is_erased && !check_digest(step->next, history->digest, err)) ||
        !finish_files(step->runs, step->next, job, err))
        return false;
    put_on_top(step, history->withdrawn_at ? RUN_WITHDRAWN : RUN_COMMITTED);
    step->next->history = *history;
    return run_step_commit(step, NULL, err);
}

static bool follow_history(const struct run_step *step, const struct run_history *history,
                           struct job *job, struct error *err) {
    if (step->run->spec.kind != RUN_FINAL)
        return run_conflict(step->run, "and only a final run can be synced", err);
    if (step->run->state == RUN_STAGED) return adopt(step, history, job, err);
    if (!check_digest(step->run, history->digest, err)) return false;
    if (!history->withdrawn_at || step->run->state == RUN_WITHDRAWN) return true;
    step->next->history.withdrawn_by_then = history->withdrawn_by_then;
    return withdraw(step, history->withdrawn_at, err);
}

bool runs_sync(struct runs *runs, struct text id, const struct run_history *history,
               struct run **out, struct error *err) {
    struct job job;
    struct run_step step;
    job_begin(&job, runs->claims->jobs, "commit");
    const bool ok =
        run_step_begin(&step, runs, id, err) && follow_history(&step, history, &job, err);
    job_end(&job);
    return run_step_end(&step, ok, out);
}

bool runs_drop(struct runs *runs, struct text id, struct error *err) {
    struct run_step step;
    const bool ok = run_step_begin(&step, runs, id, err) &&
                    (step.run->state == RUN_STAGED ||
                     run_conflict(step.run, "and only a staged run can be dropped", err)) &&
                    versions_commit_run(runs->versions, step.run, NULL, NULL, err);
    return run_step_end(&step, ok, NULL);
}
