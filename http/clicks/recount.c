#include "http/clicks/recount.h"

#include "http/clicks/best_owners.h"
#include "ingest/clicks/rollup/rollup.h"
#include "ingest/parse/body_rows.h"
#include "ingest/read/file_list.h"
#include "ingest/totals/shaped.h"
#include "ingest/totals/total.h"
#include "query/dump/carry.h"
#include "query/reconcile/reconcile.h"
#include "query/reconcile/review.h"
#include "storage/base/time/clock.h"

#include <inttypes.h>
#include <stdio.h>

enum { MEMORY_BYTES = 256 << 20, PART_BYTES = 16 << 20 };

#define FORCE_HINT "; force the recount if that is meant"
#define OWN_RUN_PREFIX "auto-"

struct recount {
    struct engine *engine;
    struct store *store;
    const struct click_parts *clicks;
    const struct recount_request *request;
    struct warnings *warnings;
    struct job job;

    struct rules *rules;
    struct click_format format;
    struct file_list files, verdicts;
    struct path data_directory;
    struct rollup *rollup;

    struct rules_label label;
    char id[LONGEST_RUN_ID + 1];
    struct run_spec spec;
    struct best_owners owners;
    struct buffer lines; /* that the run doesn't have yet */
    uint64_t erased_valid;
};

static bool is_own(const struct run *run) { return text_starts_with(run->spec.id, OWN_RUN_PREFIX); }

static bool is_final_over(const struct run *run, struct span range) {
    return run->spec.kind == RUN_FINAL && run->state != RUN_STAGED &&
           run->spec.range.from < range.to && run->spec.range.to > range.from;
}

bool recount_may_be_own(const struct snapshot *snapshot, struct span range) {
    const struct run *last = NULL;
    bool has_any = false;
    for (size_t i = 0; i < snapshot->runs->runs.count; i++) {
        const struct run *run = snapshot->runs->runs.items[i];
        if (!is_final_over(run, range)) continue;
        has_any = true;
        if ((run->state == RUN_COMMITTED || is_own(run)) &&
            (!last || run->commit_order > last->commit_order))
            last = run;
    }
    return !has_any || (last && is_own(last) && last->state == RUN_COMMITTED);
}

/* The archive may lack clicks. That stops the recount, unless it is forced. */
static bool allow_gap(const struct recount *recount, const struct error *gap, struct error *err) {
    if (!recount->request->force)
        return error_set(err, gap->code, "%.440s" FORCE_HINT, gap->message);
    return warnings_add(recount->warnings, WARN_INCOMPLETE_ARCHIVE, err,
                        "the run may lack clicks: %s", gap->message);
}

static bool catch_up(struct recount *recount, struct error *err) {
    struct error behind;
    if (recount->request->range.to > clock_now() && !recount->request->force)
        return error_set(err, ERR_SUSPECT, "the range doesn't end until %s" FORCE_HINT,
                         instant_utc(recount->request->range.to).text);
    return click_parts_catch_up(recount->clicks, &behind, err) &&
           (!behind.code || allow_gap(recount, &behind, err));
}

/* A copy of a click may have a time on the day before or after. */
static bool is_near(const struct recount *recount, int64_t day) {
    const struct span range = recount->request->range;
    return (day + 2) * DAY_SECONDS > range.from && (day - 1) * DAY_SECONDS < range.to;
}

static bool check_complete(struct recount *recount, struct archive *archive, struct error *err) {
    struct archive_state state;
    struct error gap;
    bool ok = archive_copy_state(archive, &state, err);
    if (ok && recount->request->range.from < state.first_kept_day * DAY_SECONDS) {
        error_set(&gap, ERR_SUSPECT, "retention.archive has removed clicks from before %s",
                  instant_utc(state.first_kept_day * DAY_SECONDS).text);
        ok = allow_gap(recount, &gap, err);
    }
    for (size_t i = 0; ok && i < state.days.count; i++) {
        ok = !is_near(recount, state.days.items[i].day) ||
             archive_check_day(&archive->root, &state.days.items[i], &gap) ||
             allow_gap(recount, &gap, err);
    }
    archive_state_free(&state);
    return ok;
}

static bool find_files(struct recount *recount, struct archive *archive, struct error *err) {
    struct day_list days = {0};
    bool ok =
        check_complete(recount, archive, err) && archive_list_days(&archive->root, &days, err);
    for (size_t i = 0; ok && i < days.count; i++)
        ok = !is_near(recount, days.items[i]) ||
             file_list_add(&recount->files, archive_day_path(&archive->root, days.items[i]).text,
                           err);
    free(days.items);
    const char *verdicts = recount->rules->settings.verdicts;
    return ok && (!verdicts || file_list_add(&recount->verdicts, verdicts, err) ||
                  error_wrap(err, "rules.verdicts"));
}

static bool check_skipped(struct recount *recount, struct error *err) {
    const struct remarks *skipped = &rollup_summary(recount->rollup)->skipped;
    struct error gap;
    error_set(&gap, ERR_SUSPECT,
              "lines of the archive that can't be read: %" PRIu64 "; the first is %.360s",
              skipped->count, skipped->examples[0].message);
    return !skipped->count || allow_gap(recount, &gap, err);
}

/* It leaves half of the cores to the redirects and the queries. */
static bool read_archive(struct recount *recount, struct error *err) {
    struct archive *archive = pipeline_archive(recount->clicks->pipeline);
    if (!find_files(recount, archive, err)) return false;
    recount->format = *recount->clicks->collector->format;
    recount->format.rules.time_is_optional = false;
    recount->data_directory = path_parent(archive->state_directory);
    static char *no_files[] = {NULL};
    const struct rollup_options options = {
        .format = &recount->format,
        .rules = recount->rules,
        .files = recount->files.paths.count ? recount->files.paths.items : no_files,
        .verdicts = recount->verdicts.paths.items,
        .range = recount->request->range,
        .grain = TIER_MINUTE,
        .is_final = true,
        .memory_bytes = MEMORY_BYTES,
        .temporary_directory = recount->data_directory.text,
        .progress = &recount->job.progress,
        .most_workers = max_u32(core_count() / 2, 1),
        .cancelled = &recount->job.jobs->cancelled};
    if (rollup_open(&options, &recount->rollup, err))
        return check_skipped(recount, err) && rollup_warn(recount->rollup, recount->warnings, err);
    if (err->code == ERR_BAD_BODY) err->code = ERR_CORRUPT;
    return false;
}

static bool is_in_force(const struct run_list *list, const struct run *run) {
    for (size_t i = 0; i < list->runs.count; i++) {
        const struct run *other = list->runs.items[i];
        if (is_final_over(other, run->spec.range) && other->state == RUN_COMMITTED &&
            other->commit_order > run->commit_order)
            return false;
    }
    return run_is_committed_final(run);
}

/* The same clicks give the same id. If that run is still in force, `*same` is set to it. If it has
 * been withdrawn or covered, as when a rule is taken back, the id gets a number. */
static void name_run(struct recount *recount, struct run **same) {
    const struct recount_request *request = recount->request;
    recount->label = rules_label(recount->rules, rollup_summary(recount->rollup)->verdict_hash);
    const char *rules = request->rules         ? request->rules
                        : *recount->label.text ? recount->label.text
                                               : NULL;
    const struct rollup_name name =
        rollup_name_run(recount->rollup, rules, rollup_lacking_measures(recount->rollup));
    const int size = snprintf(recount->id, sizeof recount->id, "%s%s",
                              request->is_own ? OWN_RUN_PREFIX : "", name.text);
    struct snapshot *snapshot = store_snapshot(recount->store);
    struct run *run;
    for (unsigned number = 2;
         !*same && run_list_find(snapshot->runs, text_of(recount->id), &run, &(struct error){0}) &&
         run->state != RUN_STAGED;
         number++) {
        if (is_in_force(snapshot->runs, run))
            *same = run_hold(run);
        else
            snprintf(recount->id + size, sizeof recount->id - (size_t)size, ".%u", number);
    }
    snapshot_release(snapshot);
    recount->spec = (struct run_spec){.id = text_of(recount->id),
                                      .kind = RUN_FINAL,
                                      .grain = TIER_MINUTE,
                                      .range = request->range,
                                      .rules = rules ? text_of(rules) : (struct text){0}};
}

/* An earlier try may have left this run staged, with other owners; or one of the server's own, with
 * fewer clicks. */
static bool drop_earlier_tries(struct recount *recount, struct error *err) {
    struct snapshot *snapshot = store_snapshot(recount->store);
    bool ok = true;
    for (size_t i = 0; ok && i < snapshot->runs->runs.count; i++) {
        const struct run *run = snapshot->runs->runs.items[i];

        const bool is_same_range = run->spec.range.from == recount->spec.range.from &&
                                   run->spec.range.to == recount->spec.range.to;
        if (run->state == RUN_STAGED &&
            (text_equal(run->spec.id, recount->spec.id) || (is_same_range && is_own(run))))
            ok = store_drop_run(recount->store, run->spec.id, err);
    }
    snapshot_release(snapshot);
    return ok;
}

static bool check_accepted(const struct batch *batch, struct error *err) {
    for (size_t i = 0; i < batch->rejects.count; i++)
        if (batch->rejects.items[i].code != REJECT_ERASED)
            return error_set(err, ERR_CONFLICT, "a total was rejected: %s",
                             batch->rejects.items[i].message ? batch->rejects.items[i].message
                                                             : "");
    return true;
}

/* The totals come as the lines that `clickroll recount` would send, and get the same checks. */
static bool add_part(struct recount *recount, struct error *err) {
    const struct input_rules rules = {
        .schema = store_schema(recount->store), .times.zone = zone_utc(), .strict = true};
    struct batch batch;
    struct recorder recorder;
    batch_init(&batch, rules.schema, TIER_MINUTE);
    batch.origin = "the recount";
    recorder_init(&recorder, &rules, &batch, clock_now(), total_read);
    recorder.shaped_handler = totals_read_shaped;
    recorder.run = &recount->spec;
    bool ok = body_read(&recorder, buffer_text(&recount->lines), NULL, err);
    best_owners_apply(&recount->owners, store_catalog(recount->store), &batch);
    ok = ok && store_add_to_run(recount->store, &recount->spec, &batch, err) &&
         check_accepted(&batch, err);
    recount->erased_valid += batch.erased[MEASURE_VALID];
    recount->lines.size = 0;
    recorder_free(&recorder);
    batch_free(&batch);
    return ok;
}

static bool take_lines(void *context, struct text lines, struct error *err) {
    struct recount *recount = context;
    buffer_add_text(&recount->lines, lines);
    return buffer_check(&recount->lines, err) &&
           (recount->lines.size < PART_BYTES || add_part(recount, err));
}

/* Under a run of the server's own lies only the stream or an earlier such run, which the stream has
 * overtaken. */
static bool stage(struct recount *recount, struct error *err) {
    const enum source_kind carried_from = recount->request->is_own ? SOURCE_STREAM : SOURCE_BEST;
    const unsigned lacking = rollup_lacking_measures(recount->rollup);
    if (!run_spec_check(&recount->spec, err) || !drop_earlier_tries(recount, err) ||
        !best_owners_find(recount->engine, recount->spec.range, &recount->owners, err) ||
        !store_stage_run(recount->store, &recount->spec, &(bool){0}, NULL, err))
        return false;
    return rollup_write(recount->rollup, take_lines, recount, err) && add_part(recount, err) &&
           (!lacking ||
            carry_measures(&(struct session){.engine = recount->engine}, recount->spec.id, lacking,
                           carried_from, NULL, recount->warnings, err));
}

/* The stream lacks the clicks that came after its minutes were dropped, and those wait for this
 * run. */
static bool check_guards(void *context, const struct snapshot *snapshot, const struct run *run,
                         struct drift *drift, struct error *err) {
    const struct recount *recount = context;
    const struct recount_request *request = recount->request;
    if (request->is_own && !recount_may_be_own(snapshot, request->range))
        return error_set(err, ERR_CONFLICT, "an operator has changed the day's runs meanwhile");
    const struct guards guards = {
        .has_total[MEASURE_VALID] = true,
        .totals[MEASURE_VALID] =
            rollup_summary(recount->rollup)->totals[MEASURE_VALID] - recount->erased_valid,
        .has_tolerance = request->tolerance < 1,
        .tolerance = request->tolerance,
        .drifts_in_all_clicks = true,
        .may_gain = request->is_own && request->range.from < snapshot->floors[TIER_MINUTE],
        .force = request->force};
    const struct session session = {.engine = recount->engine,
                                    .snapshot = snapshot,
                                    .began_ms = clock_steady_ms(),
                                    .effort = EFFORT_UNLIMITED};
    return reconcile_check(&session, run, &guards, err) &&
           review_run(&session, run, true, drift, recount->warnings, err);
}

static bool commit(struct recount *recount, struct run **out, struct error *err) {
    if (store_commit_run(recount->store, recount->spec.id,
                         &(struct run_guard){check_guards, recount}, out, err))
        return true;
    if (err->code == ERR_CONFLICT &&
        store_drop_run(recount->store, recount->spec.id, &(struct error){0}))
        return false;
    return error_wrap(err, "run %s stays staged", recount->id);
}

static bool run_recount(struct recount *recount, struct run **out, struct error *err) {
    if (!catch_up(recount, err) || !read_archive(recount, err)) return false;
    if (!rollup_summary(recount->rollup)->inside && !recount->request->force)
        return recount->request->is_own ||
               error_set(err, ERR_SUSPECT,
                         "the archive has no click in the range, repeats aside" FORCE_HINT);
    name_run(recount, out);
    return *out || (stage(recount, err) && commit(recount, out, err));
}

bool recount_archive(struct engine *engine, const struct click_parts *clicks,
                     const struct recount_request *request, struct recount_outcome *outcome,
                     struct error *err) {
    struct recount recount = {.engine = engine,
                              .store = engine->store,
                              .clicks = clicks,
                              .request = request,
                              .warnings = &outcome->warnings,
                              .rules = pipeline_rules(clicks->pipeline)};
    job_begin(&recount.job, store_jobs(engine->store), "recount");
    const bool ok =
        run_recount(&recount, &outcome->run, err) &&
        reason_counts_add_all(&outcome->reasons, &rollup_summary(recount.rollup)->reasons, err);
    job_end(&recount.job);
    buffer_free(&recount.lines);
    free(recount.owners.items);
    rollup_close(recount.rollup);
    file_list_free(&recount.files);
    file_list_free(&recount.verdicts);
    rules_release(recount.rules);
    return ok;
}

void recount_outcome_free(struct recount_outcome *outcome) {
    run_release(outcome->run);
    warnings_free(&outcome->warnings);
    reason_counts_free(&outcome->reasons);
}
