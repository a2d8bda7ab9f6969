#include "storage/revise/runs.h"

#include "storage/base/time/clock.h"
#include "storage/base/time/instant.h"
#include "storage/compact/compaction.h"
#include "storage/revise/correction.h"
#include "storage/write/admit.h"
#include "storage/write/settle.h"

/* One step in a run's life. `next` is a copy of `run`, to be changed and committed. */
struct step {
    struct runs *runs;
    struct snapshot *snapshot; /* NULL unless it has CLAIM_RUNS */
    struct run *run, *next;
};

/* The caller calls end_step even after a failure. */
static bool begin_step(struct step *step, struct runs *runs, struct text id, struct error *err) {
    *step = (struct step){.runs = runs};
    if (!claim_wait(runs->claims, CLAIM_RUNS, err)) return false;
    step->snapshot = versions_snapshot(runs->versions);
    return run_list_find(step->snapshot->runs, id, &step->run, err) &&
           run_copy(step->run, &step->next, err);
}

static bool end_step(struct step *step, bool ok, struct run **out) {
    if (ok && out) *out = run_hold(step->next);
    run_release(step->next);
    if (step->snapshot) claim_release(step->runs->claims, CLAIM_RUNS);
    snapshot_release(step->snapshot);
    return ok;
}

static bool commit_step(const struct step *step, const struct commit_point *point,
                        struct error *err) {
    return versions_commit_run(step->runs->versions, step->run, step->next, point, err);
}

bool runs_stage(struct runs *runs, const struct run_spec *spec, bool *created, struct run **out,
                struct error *err) {
    if (!run_spec_check(spec, err)) return false;
    struct step step;
    bool ok = begin_step(&step, runs, spec->id, err);
    *created = !ok && err->code == ERR_NOT_FOUND;
    if (*created) {
        const struct run_list *list = step.snapshot->runs;
        const uint64_t last = list->runs.count ? list->runs.items[list->runs.count - 1]->number : 0;
        step.run = NULL;
        ok = run_create(spec, last + 1, &step.next, err);
        if (ok) step.next->staged_at = clock_now();
        ok = ok && commit_step(&step, NULL, err);
    } else if (ok && !run_spec_equal(spec, &step.run->spec)) {
        ok = run_conflict(step.run, "with another kind, range, grain or rules", err);
    }
    return end_step(&step, ok, out);
}

/* The catalog is the writer's, so this borrows its turn. `mark` is how far it must be saved. */
static bool admit(const struct step *step, struct batch *batch, struct catalog_mark *mark,
                  struct error *err) {
    struct runs *runs = step->runs;
    writer_take_turn(runs->writer);
    const bool ok = admit_run_rows(runs->versions->catalog, step->run, batch, err);
    *mark = catalog_mark(runs->versions->catalog);
    writer_end_turn(runs->writer);
    return ok;
}

static bool note_days(struct run *run, const struct batch *batch, struct error *err) {
    const uint32_t *partitions = batch->rows.key[KEY_PARTITION];
    for (size_t i = 0; i < batch->rows.count; i++)
        if ((i == 0 || partitions[i] != partitions[i - 1]) &&
            !run_note_day(run, window_start(batch->tier, partitions[i], 0), err))
            return false;
    return true;
}

static struct compaction compaction_for(const struct runs *runs) {
    return (struct compaction){.files = runs->versions->files, .jobs = runs->claims->jobs};
}

/* A run has no log: its rises go straight to files. */
static bool store_rises(struct runs *runs, struct run *run, struct batch *batch,
                        struct error *err) {
    const enum tier grain = run->spec.grain;
    const struct settle_options options = {.files = runs->versions->files,
                                           .helpers = runs->writer->pool,
                                           .stored = &run->levels.tiers[grain],
                                           .level_count = 1,
                                           .jobs = runs->claims->jobs,
                                           .to_files = true};
    struct compaction compaction = compaction_for(runs);
    struct level_edit rises = {0};
    const bool ok = settle_batch(&options, batch, &rises, err) &&
                    level_apply(&run->levels.tiers[grain], &rises, err) &&
                    compact_levels(&compaction, &run->levels,
                                   search_for_merges(grain, WHEN_CROWDED, INT64_MAX), err);
    level_edit_free(&rises);
    for (unsigned m = 0; m < MOST_MEASURES; m++)
        run->totals[m] = sum_add(run->totals[m], batch->risen[m]);
    return ok;
}

static bool check_totals(const struct run *run, const struct schema *schema, struct error *err) {
    for (unsigned m = 0; m < schema->measures.count; m++)
        if (run->totals[m] >= SUM_OVERFLOWED)
            return error_set(err, ERR_OVERFLOW, "the run's total of %s would pass 2^63 - 1",
                             schema->measures.items[m].name);
    return true;
}

static bool add_rows(const struct step *step, struct batch *batch, struct error *err) {
    struct runs *runs = step->runs;
    struct commit_point point = {0};
    if (!admit(step, batch, &point.catalog, err) || !note_days(step->next, batch, err) ||
        !store_rises(runs, step->next, batch, err) ||
        !check_totals(step->next, &runs->versions->schema, err))
        return false;
    /* The rejects go first, so that a run which is marked as having some can show them. */
    if (!reject_log_add(runs->rejects, batch, err)) return false;
    step->next->had_rejects |= batch->rejected > 0;
    return commit_step(step, &point, err);
}

bool runs_add(struct runs *runs, const struct run_spec *spec, struct batch *batch,
              struct error *err) {
    struct step step;
    bool ok = begin_step(&step, runs, spec->id, err) && run_check_staged(step.run, err);
    if (ok && !run_spec_equal(spec, &step.run->spec))
        ok = run_conflict(step.run, "but was dropped and staged anew meanwhile", err);
    return end_step(&step, ok && add_rows(&step, batch, err), NULL);
}

static bool check_cuts_no_window(const struct run_list *list, int64_t edge, struct error *err) {
    const size_t in_force = run_list_span_from(list, edge);
    if (in_force == list->timeline.count || list->timeline.items[in_force].span.from > edge)
        return true;
    const struct run_spec *other =
        &run_list_numbered(list, list->timeline.items[in_force].run)->spec;
    return edge % window_seconds(other->grain) == 0 ||
           error_set(err, ERR_CONFLICT,
                     "the edge at %s would cut %s %s of run %.*s, which is in force",
                     instant_utc(edge).text, other->grain == TIER_HOUR ? "an" : "a",
                     tier_name(other->grain), TEXT_SHOWN(other->id));
}

/* Leaves a run in as few files as can be, folded into each tier that has a whole window in its
 * range. */
static bool finish_files(const struct runs *runs, struct run *run, struct job *job,
                         struct error *err) {
    const struct span range = run->spec.range;
    struct compaction compaction = compaction_for(runs);
    progress_begin(&job->progress, "merging", TIER_COUNT - run->spec.grain, false);
    for (enum tier tier = run->spec.grain; tier < TIER_COUNT; tier++) {
        const int64_t coarser = tier == TIER_MINUTE ? HOUR_SECONDS : DAY_SECONDS;
        const bool folds = run->spec.kind == RUN_FINAL && tier != TIER_DAY &&
                           round_up(range.from, coarser) + coarser <= range.to;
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

/* A damaged run would turn its whole range into errors. */
static bool check_files(const struct run *run, const struct job *job, struct error *err) {
    const struct level *level = run->levels.tiers[run->spec.grain];
    for (size_t i = 0; i < level->count; i++)
        if (!jobs_check(job->jobs, err) || !segment_verify(level->items[i].segment, err))
            return false;
    return true;
}

static bool check_range(const struct snapshot *snapshot, const struct run_spec *spec,
                        struct error *err) {
    if (spec->kind == RUN_CORRECTION) return correction_check(snapshot, spec, err);
    return check_cuts_no_window(snapshot->runs, spec->range.from, err) &&
           check_cuts_no_window(snapshot->runs, spec->range.to, err);
}

static bool commit_staged(const struct step *step, const struct run_guard *guard, struct job *job,
                          struct error *err) {
    /* Every refusal comes before the merging, which may take long. */
    progress_begin(&job->progress, "checking", 0, false);
    if (!check_range(step->snapshot, &step->run->spec, err) || !check_files(step->run, job, err))
        return false;
    if (guard && !guard->check(guard->context, step->snapshot, step->run, &step->next->drift, err))
        return false;
    if (!finish_files(step->runs, step->next, job, err)) return false;

    step->next->state = RUN_COMMITTED;
    step->next->commit_order = step->snapshot->runs->last_commit_order + 1;
    step->next->committed_at = clock_now();
    if (step->run->spec.kind == RUN_FINAL) return commit_step(step, NULL, err);
    return correction_commit(step->runs->flusher, step->run, step->next, job, err);
}

bool runs_commit(struct runs *runs, struct text id, const struct run_guard *guard, struct run **out,
                 struct error *err) {
    struct job job;
    struct step step;
    job_begin(&job, runs->claims->jobs, "commit");
    bool ok = begin_step(&step, runs, id, err);
    if (ok && step.run->state == RUN_WITHDRAWN)
        ok = run_conflict(step.run, "for good; stage another", err);
    if (ok && step.run->state == RUN_STAGED) ok = commit_staged(&step, guard, &job, err);
    job_end(&job);
    return end_step(&step, ok, out);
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

bool runs_withdraw(struct runs *runs, struct text id, struct run **out, struct error *err) {
    struct step step;
    bool ok = begin_step(&step, runs, id, err);
    if (ok && step.run->state != RUN_WITHDRAWN) {
        step.next->state = RUN_WITHDRAWN;
        ok = (run_is_committed_final(step.run) ||
              run_conflict(step.run, "and only a committed final run can be withdrawn", err)) &&
             check_on_top(step.snapshot->runs, step.run, err) && commit_step(&step, NULL, err);
    }
    return end_step(&step, ok, out);
}

bool runs_drop(struct runs *runs, struct text id, struct error *err) {
    struct step step;
    const bool ok = begin_step(&step, runs, id, err) &&
                    (step.run->state == RUN_STAGED ||
                     run_conflict(step.run, "and only a staged run can be dropped", err)) &&
                    versions_commit_run(runs->versions, step.run, NULL, NULL, err);
    return end_step(&step, ok, NULL);
}
