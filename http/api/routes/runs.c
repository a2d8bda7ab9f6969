/* /v1/runs: listing runs, and the steps of their life. */

#include "http/api/render/run_record.h"
#include "http/api/reply.h"
#include "http/api/request/control.h"
#include "http/api/request/exact_json.h"
#include "query/reconcile/reconcile.h"
#include "query/reconcile/review.h"
#include "storage/base/log.h"
#include "storage/base/time/clock.h"

bool route_list_runs(struct call *call, struct error *err) {
    if (!await_digests(call, err)) return false;
    struct buffer *out = &call->exchange->reply;
    struct snapshot *snapshot = store_snapshot(call->store);
    json_open_object(out, NULL);
    json_open_array(out, "runs");
    for (size_t i = 0; i < snapshot->runs->runs.count; i++)
        write_run_record(out, store_schema(call->store), snapshot->runs->runs.items[i], NULL);
    json_close_array(out);
    json_end_line(out);
    snapshot_release(snapshot);
    return buffer_check(out, err);
}

bool route_show_run(struct call *call, struct error *err) {
    struct run *run;
    return await_digests(call, err) && store_find_run(call->store, call->id, &run, err) &&
           reply_with_run(call, run, NULL, err);
}

static bool read_kind_and_grain(json_t *body, struct run_spec *spec, struct error *err) {
    struct text kind, grain;
    if (!control_text(body, "kind", &kind, err) || !control_text(body, "grain", &grain, err))
        return false;
    while (kind.data && !text_is(kind, run_kind_name(spec->kind)))
        if (++spec->kind == RUN_KINDS)
            return error_set(err, ERR_INVALID, "kind \"%.*s\" is not final or correction",
                             TEXT_SHOWN(kind));
    while (grain.data && !text_is(grain, tier_name(spec->grain)))
        if (++spec->grain == TIER_COUNT)
            return error_set(err, ERR_INVALID, "grain \"%.*s\" is not minute, hour or day",
                             TEXT_SHOWN(grain));
    return true;
}

/* `midnights` is room for those of the spec. */
static bool read_range(json_t *body, struct run_spec *spec, struct buffer *midnights,
                       struct error *err) {
    const struct zone *zone = zone_utc();
    struct text name;
    if (!control_text(body, "tz", &name, err)) return false;
    const bool is_local = name.data && !text_is(name, "UTC");
    return (!is_local || zone_find(name, &zone, err) || error_wrap(err, "tz")) &&
           control_range(body, "a run", zone, &spec->range, err) &&
           (!is_local || run_spec_set_zone(spec, name, zone, midnights, err));
}

/* A run that is there already needs no replay cutoff, and so no broker. */
static bool stage(struct call *call, struct run_spec spec, bool *created, struct run **run,
                  struct error *err) {
    struct feed *feed = spec.kind == RUN_CORRECTION ? call->api->options.feed : NULL;
    if (feed && store_find_run(call->store, spec.id, run, err)) {
        run_release(*run);
        feed = NULL;
    }
    struct buffer cutoff = {0};
    bool ok = run_spec_check(&spec, err) && (!feed || feed_replay_cutoff(feed, &cutoff, err));
    spec.cutoff = buffer_text(&cutoff);
    ok = ok && store_stage_run(call->store, &spec, created, run, err);
    buffer_free(&cutoff);
    return ok;
}

bool route_stage_run(struct call *call, struct error *err) {
    static const char *const keys[] = {"kind", "from", "to", "grain", "tz", "rules", NULL};
    struct buffer midnights = {0};
    json_t *body = control_read(call, keys, err);
    struct run_spec spec = {.id = call->id, .kind = RUN_FINAL, .grain = TIER_MINUTE};
    struct run *run;
    bool created;
    const bool ok =
        body && read_kind_and_grain(body, &spec, err) && read_range(body, &spec, &midnights, err) &&
        control_text(body, "rules", &spec.rules, err) && stage(call, spec, &created, &run, err);
    json_decref(body);
    buffer_free(&midnights);
    if (ok && created) call->exchange->status = 201;
    return ok && reply_with_run(call, run, NULL, err);
}

static bool read_totals(json_t *totals, const struct schema *schema, struct guards *guards,
                        struct error *err) {
    if (totals && !json_is_object(totals))
        return error_set(err, ERR_INVALID, "totals must be an object such as {\"valid\":90}");
    const char *name;
    json_t *value;
    json_object_foreach(totals, name, value) {
        const int measure = column_defs_find(&schema->measures, text_of(name));
        if (measure < 0)
            return error_set(err, ERR_INVALID, "totals: \"%.100s\" is not a measure", name);
        const unsigned decimals = schema->measures.items[measure].decimals;
        if (!exact_json_amount(value, decimals, &guards->totals[measure]))
            return decimals ? error_set(
                                  err, ERR_INVALID,
                                  "totals: %s must be a number from 0 up, with at most %u decimals",
                                  name, decimals)
                            : error_set(err, ERR_INVALID,
                                        "totals: %s must be a whole number from 0 up", name);
        guards->has_total[measure] = true;
    }
    return true;
}

static bool read_guards(json_t *body, const struct schema *schema, struct guards *guards,
                        struct error *err) {
    *guards = (struct guards){.has_tolerance = control_get(body, "tolerance") != NULL};
    return control_tolerance(body, &guards->tolerance, err) &&
           control_switch(body, "force", &guards->force, err) &&
           read_totals(control_get(body, "totals"), schema, guards, err);
}

static void apply_default_tolerance(struct guards *guards, const double *tolerance) {
    if (!tolerance || guards->has_tolerance || guards->force) return;
    guards->has_tolerance = guards->tolerance_is_default = true;
    guards->tolerance = *tolerance;
}

struct commit {
    const struct call *call;
    struct guards guards;
    struct warnings warnings;
};

static bool check_guards(void *context, const struct snapshot *snapshot, const struct run *run,
                         struct drift *drift, struct error *err) {
    struct commit *commit = context;
    struct session session = call_session(commit->call, snapshot);
    session.began_ms = clock_steady_ms(); /* it may have waited long for its turn */
    return reconcile_check(&session, run, &commit->guards, err) &&
           review_run(&session, run, commit->guards.has_tolerance, drift, &commit->warnings, err);
}

/* Only the first commit's reply has the warnings, and that may never arrive. */
static void log_warnings(const struct warnings *warnings) {
    for (enum warning_code code = 0; code < WARNING_CODES; code++)
        if (warnings->messages[code])
            log_event(LOG_WARNING, "commit: %s (%s)", warnings->messages[code],
                      warning_code_name(code));
}

/* So that a query straight after a correction's commit has the topic's newer rows. */
static bool await_reread(struct feed *feed, const struct run *run, struct warnings *warnings,
                         struct error *err) {
    return run->spec.kind != RUN_CORRECTION || feed_await_reread(feed) ||
           warnings_add(warnings, WARN_REREAD, err,
                        "the Kafka rows that arrived after run %.*s was staged have not all been "
                        "read again yet, so its range may be too low; see kafka in /v1/status",
                        TEXT_SHOWN(run->spec.id));
}

bool route_commit_run(struct call *call, struct error *err) {
    static const char *const keys[] = {"totals", "tolerance", "force", NULL};
    json_t *body = control_read(call, keys, err);
    struct commit commit = {.call = call};
    struct run *run;
    bool ok = body && read_guards(body, store_schema(call->store), &commit.guards, err);
    json_decref(body);
    apply_default_tolerance(&commit.guards, call->api->options.run_tolerance);
    ok = ok && store_commit_run(call->store, call->id, &(struct run_guard){check_guards, &commit},
                                &run, err);
    if (ok && !await_reread(call->api->options.feed, run, &commit.warnings, err)) {
        run_release(run);
        ok = false;
    }
    if (ok) log_warnings(&commit.warnings);
    ok = ok && reply_with_run(call, run, &commit.warnings, err);
    warnings_free(&commit.warnings);
    return ok;
}

bool route_withdraw_run(struct call *call, struct error *err) {
    struct run *run;
    return store_withdraw_run(call->store, call->id, &run, err) &&
           reply_with_run(call, run, NULL, err);
}

bool route_drop_run(struct call *call, struct error *err) {
    call->exchange->status = 204;
    return store_drop_run(call->store, call->id, err);
}
