#include "http/clicks/finalizer.h"

#include "storage/base/log.h"
#include "storage/base/time/clock.h"

enum { CHECK_MS = 10000, BUSY_RETRY_SECONDS = 5 * MINUTE_SECONDS };

static struct span span_of(int64_t day) {
    return (struct span){day * DAY_SECONDS, (day + 1) * DAY_SECONDS};
}

static bool is_due(const struct finalizer *finalizer, const struct archived_day *day) {
    const int64_t now = clock_now();
    if (day->files <= day->finalized_files ||
        now < span_of(day->day).to + finalizer->after_seconds ||
        now < day->finalized_at + DAY_SECONDS)
        return false;
    struct snapshot *snapshot = store_snapshot(finalizer->engine->store);
    const bool may_be_own = recount_may_be_own(snapshot, span_of(day->day));
    snapshot_release(snapshot);
    return may_be_own;
}

static bool note_finalized(struct archive_state *state, const void *context, struct error *err) {
    (void)err;
    const struct archived_day *counted = context;
    struct archived_day *day = archive_state_find(state, counted->day);
    if (!day) return true;
    day->finalized_files = counted->files;
    day->finalized_at = clock_now();
    return true;
}

static bool finalize(struct finalizer *finalizer, const struct archived_day *day,
                     struct error *err) {
    const struct recount_request request = {
        .range = span_of(day->day), .tolerance = DEFAULT_RECOUNT_TOLERANCE, .is_own = true};
    struct recount_outcome outcome = {0};
    const bool ok = recount_archive(finalizer->engine, finalizer->clicks, &request, &outcome, err);
    if (ok && outcome.run)
        log_event(LOG_INFO, "run %.*s has made its day final", TEXT_SHOWN(outcome.run->spec.id));
    for (enum warning_code code = 0; code < WARNING_CODES; code++)
        if (outcome.warnings.messages[code])
            log_event(LOG_WARNING, "recount: %s (%s)", outcome.warnings.messages[code],
                      warning_code_name(code));
    recount_outcome_free(&outcome);
    return ok && archive_change_state(pipeline_archive(finalizer->clicks->pipeline), note_finalized,
                                      day, err);
}

/* Returns when to try the day again: 0 if it is done. `warnings` may be NULL. */
static int64_t try_day(struct finalizer *finalizer, const struct archived_day *day,
                       struct warnings *warnings) {
    struct error failure;
    if (finalize(finalizer, day, &failure)) return 0;
    error_wrap(&failure, "%.10s could not be made final", instant_utc(span_of(day->day).from).text);
    if (failure.code != ERR_CANCELLED) log_event(LOG_ERROR, "%s", failure.message);
    if (warnings)
        warnings_add(warnings, WARN_NOT_FINALIZED, &(struct error){0}, "%s", failure.message);
    return clock_now() + (failure.code == ERR_BUSY    ? BUSY_RETRY_SECONDS
                          : failure.code == ERR_DRIFT ? DAY_SECONDS
                                                      : HOUR_SECONDS);
}

static int64_t retry_time(const struct finalizer *finalizer, int64_t day) {
    for (size_t i = 0; i < finalizer->failed.count; i++)
        if (finalizer->failed.items[i].day == day) return finalizer->failed.items[i].retry_at;
    return 0;
}

/* With `warnings`, somebody has asked, and is waiting. Without, it does one day, so that other
 * admin jobs get their turn. */
static bool finalize_due_days(struct finalizer *finalizer, struct warnings *warnings,
                              bool *has_worked, struct error *err) {
    struct archive_state state;
    __typeof__(finalizer->failed) failed = {0};
    bool ok = archive_copy_state(pipeline_archive(finalizer->clicks->pipeline), &state, err);
    for (size_t i = 0; ok && i < state.days.count; i++) {
        const struct archived_day *day = &state.days.items[i];
        if (day->day < state.first_kept_day || !is_due(finalizer, day)) continue;
        int64_t retry_at = retry_time(finalizer, day->day);
        if (warnings || (!*has_worked && clock_now() >= retry_at)) {
            retry_at = try_day(finalizer, day, warnings);
            *has_worked = true;
        }
        ok = jobs_check(store_jobs(finalizer->engine->store), err) &&
             (!retry_at || list_push(&failed, ((struct failed_day){day->day, retry_at}), err));
    }
    archive_state_free(&state);
    free(finalizer->failed.items);
    finalizer->failed = failed;
    finalizer->failing_days = failed.count;
    return ok;
}

bool finalizer_catch_up(struct finalizer *finalizer, struct warnings *warnings, struct error *err) {
    return !finalizer->after_seconds || finalize_due_days(finalizer, warnings, &(bool){false}, err);
}

static bool step(void *finalizer, int *rest_ms, struct error *err) {
    bool has_worked = false;
    const bool ok = finalize_due_days(finalizer, NULL, &has_worked, err);
    *rest_ms = has_worked ? 0 : CHECK_MS;
    return ok;
}

void finalizer_start(struct finalizer *finalizer, struct pool *pool) {
    periodic_task_init(&finalizer->task, "finalizing", PRIORITY_ADMIN, step, finalizer);
    if (finalizer->after_seconds) periodic_task_start(&finalizer->task, pool);
}

void finalizer_stop(struct finalizer *finalizer) { periodic_task_stop(&finalizer->task); }

void finalizer_free(struct finalizer *finalizer) { free(finalizer->failed.items); }
