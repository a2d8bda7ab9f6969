#include "query/engine.h"

#include "query/plan/advice.h"

enum { QUERY_MEMORY_BYTES = 1 << 30, QUICK_SEGMENTS = 256 };

bool engine_start(struct engine *engine, struct store *store, struct query_limits limits,
                  struct error *err) {
    *engine =
        (struct engine){.store = store, .limits = limits, .memory = {.limit = QUERY_MEMORY_BYTES}};
    return pool_start("scan", core_count() - 1, &engine->helpers, err);
}

void engine_stop(struct engine *engine) { pool_stop(engine->helpers); }

static bool run_plan(const struct session *session, const struct query *query,
                     const struct plan *plan, struct result *result, struct error *err) {
    struct engine *engine = session->engine;
    struct allowance allowance = {.budget = &engine->memory};
    struct sums sums = {0};
    const struct scan_options options = {
        .query = query,
        .schema = store_schema(engine->store),
        .catalog = store_catalog(engine->store),
        .plan = plan,
        .bucket_count = result->buckets.count,
        .most_groups = query->kind == QUERY_TOP ? UINT32_MAX - 1 : engine->limits.rows,
        .allowance = &allowance,
        .deadline_ms = session->began_ms + engine->limits.milliseconds,
        .helpers = engine->helpers,
        .quick = session->quick,
    };
    const bool ok =
        scan_run(&options, &sums, err) && result_arrange(result, &sums, options.catalog, err);
    sums_free(&sums);
    return ok &&
           (result->rows.count <= engine->limits.rows || too_many_rows(engine->limits.rows, err));
}

/* Takes from the plan what the reply says of its sources. */
static bool note_sources(struct result *result, struct plan *plan, struct error *err) {
    result->final = plan->final;
    plan->final = NULL;
    for (size_t i = 0; i < plan->runs.count; i++) {
        struct text id = plan->runs.items[i]->spec.id;
        if (!text_copy(&result->texts, &id, err) || !list_push(&result->runs, id, err))
            return false;
    }
    return warnings_add_all(&result->warnings, &plan->warnings, err);
}

/* The one place where a caller is held to its accounts: as a filter that it can't see or lift. */
static bool run_within_accounts(const struct session *session, const struct query *query,
                                const struct plan *plan, struct result *result, struct error *err) {
    if (!session->accounts) return run_plan(session, query, plan, result, err);
    struct query limited = *query;
    limited.filters = (struct filters){0};
    bool ok =
        list_push(&limited.filters, ((struct filter){ID_ACCOUNT, false, *session->accounts}), err);
    for (size_t i = 0; ok && i < query->filters.count; i++)
        ok = list_push(&limited.filters, query->filters.items[i], err);
    ok = ok && run_plan(session, &limited, plan, result, err);
    free(limited.filters.items);
    return ok;
}

bool session_answer(const struct session *session, const struct query *query, struct result *result,
                    struct error *err) {
    const struct plan_options options = {session->snapshot, &result->buckets, &query->source,
                                         query->zone, session->quick ? QUICK_SEGMENTS : SIZE_MAX};
    struct plan plan = {0};
    result->as_of = store_as_of(session->engine->store, session->snapshot);
    const bool ok = buckets_cut(&result->buckets, query->range, query->granularity, query->zone,
                                session->engine->limits.buckets, err) &&
                    plan_make(&plan, &options, err) &&
                    run_within_accounts(session, query, &plan, result, err) &&
                    note_sources(result, &plan, err);
    plan_free(&plan);
    if (!ok && err->code == ERR_EXPIRED) {
        if (session->quick) return error_set(err, ERR_WOULD_BLOCK, "advice takes several plans");
        advise_on_expired(session->snapshot, query, session->engine->limits.buckets, err);
    }
    return ok;
}
