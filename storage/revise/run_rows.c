/* Adds rows to a staged run: a part that was sent, or the measures that it carries over. */
#include "storage/revise/run_step.h"
#include "storage/write/admit.h"
#include "storage/write/settle.h"

/* The catalog is the writer's, so this borrows its turn. `mark` is how far it must be saved. */
static bool admit(const struct run_step *step, struct batch *batch, struct catalog_mark *mark,
                  struct error *err) {
    struct runs *runs = step->runs;
    writer_take_turn(runs->writer);
    const bool ok = admit_run_rows(runs->versions->catalog, step->next, batch, err);
    *mark = catalog_mark(runs->versions->catalog);
    writer_end_turn(runs->writer);
    return ok;
}

static bool note_days(struct run *run, const struct batch *batch, struct error *err) {
    const uint32_t *partitions = batch->rows.key[KEY_PARTITION];
    for (size_t i = 0; i < batch->rows.count; i++)
        if ((i == 0 || partitions[i] != partitions[i - 1]) &&
            !run_note_day(run, batch_start(batch, i), err))
            return false;
    return true;
}

static bool check_totals(const struct run *run, const struct schema *schema, struct error *err) {
    for (unsigned m = 0; m < schema->measures.count; m++)
        if (run->totals[m] >= SUM_OVERFLOWED)
            return error_set(err, ERR_OVERFLOW, "the run's total of %s would pass 2^63 - 1",
                             schema->measures.items[m].name);
    return true;
}

/* A run has no log: its rises go straight to files. */
static bool store_rises(struct runs *runs, struct run *run, struct batch *batch,
                        struct error *err) {
    const enum tier tier = run_tier(&run->spec);
    const struct settle_options options = {.files = runs->versions->files,
                                           .helpers = runs->writer->pool,
                                           .stored = &run->levels.tiers[tier],
                                           .level_count = 1,
                                           .jobs = runs->claims->jobs,
                                           .to_files = true};
    struct compaction compaction = run_compaction(runs);
    struct level_edit rises = {0};
    const bool ok = settle_batch(&options, batch, &rises, err) &&
                    level_apply(&run->levels.tiers[tier], &rises, err) &&
                    compact_levels(&compaction, &run->levels,
                                   search_for_merges(tier, WHEN_CROWDED, INT64_MAX), err);
    level_edit_free(&rises);
    for (unsigned m = 0; m < MOST_MEASURES; m++)
        run->totals[m] = sum_add(run->totals[m], batch->risen[m]);
    return ok && check_totals(run, &runs->versions->schema, err);
}

static bool has_clicks(const struct batch *batch) {
    for (size_t i = 0; i < batch->rows.count; i++)
        if (batch->rows.measure[MEASURE_VALID][i] || batch->rows.measure[MEASURE_INVALID][i])
            return true;
    return false;
}

/* Carried figures must not hide a day whose clicks are missing. */
static bool add_part(const struct run_step *step, struct batch *batch, struct error *err) {
    struct runs *runs = step->runs;
    struct commit_point point = {0};
    if (!admit(step, batch, &point.catalog, err) ||
        ((!batch->is_copy || has_clicks(batch)) && !note_days(step->next, batch, err)) ||
        !store_rises(runs, step->next, batch, err))
        return false;
    /* The rejects go first, so that a run which is marked as having some can show them. */
    if (!reject_log_add(runs->rejects, batch, err)) return false;
    step->next->had_rejects |= batch->rejected > 0;
    step->next->had_collision |= batch->has_collision;
    return run_step_commit(step, &point, err);
}

bool runs_add(struct runs *runs, const struct run_spec *spec, struct batch *batch,
              struct error *err) {
    struct run_step step;
    bool ok = run_step_begin(&step, runs, spec->id, err) && run_check_staged(step.run, err);
    if (ok && !run_spec_equal(spec, &step.run->spec))
        ok = run_conflict(step.run, "but was dropped and staged anew meanwhile", err);
    return run_step_end(&step, ok && add_part(&step, batch, err), NULL);
}

static bool add_feed(const struct run_step *step, const struct run_feed *feed, struct job *job,
                     struct error *err) {
    struct commit_point point = {0};
    bool ok = true;
    for (bool is_last = !feed->fill; ok && !is_last;) {
        struct batch batch;
        batch_init(&batch, &step->runs->versions->schema, run_tier(&step->run->spec));
        batch.is_copy = true;
        ok = feed->fill(feed->context, step->snapshot, step->run, &batch, &is_last, err) &&
             admit(step, &batch, &point.catalog, err) &&
             store_rises(step->runs, step->next, &batch, err) &&
             (!batch.rejected ||
              error_set(err, ERR_CORRUPT, "the run's own files are damaged; stage it anew")) &&
             job_step(job, err);
        progress_add(&job->progress, batch.accepted);
        batch_free(&batch);
    }
    return ok && run_step_commit(step, &point, err);
}

bool runs_carry(struct runs *runs, struct text id, const struct run_feed *feed, struct run **out,
                struct error *err) {
    struct job job;
    struct run_step step;
    job_begin(&job, runs->claims->jobs, "carry");
    progress_begin(&job.progress, "copying", 0, false);
    bool ok = run_step_begin(&step, runs, id, err);
    if (ok && step.run->carried != feed->measures) {
        step.next->carried = feed->measures;
        ok =
            run_check_staged(step.run, err) &&
            (!step.run->carried || run_conflict(step.run, "and has carried other measures", err)) &&
            ((step.run->spec.kind == RUN_FINAL && step.run->spec.grain == TIER_MINUTE) ||
             run_conflict(step.run, "and only a final run of minutes can carry measures", err)) &&
            add_feed(&step, feed, &job, err);
    }
    job_end(&job);
    return run_step_end(&step, ok, out);
}
