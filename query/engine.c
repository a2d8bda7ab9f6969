#include "query/engine.h"

#include "storage/base/clock.h"
#include "storage/base/instant.h"

#include <inttypes.h>

enum { QUERY_MEMORY_BYTES = 1 << 30 };

bool engine_start(struct engine *engine, struct store *store, struct query_limits limits,
                  struct error *err) {
    *engine =
        (struct engine){.store = store, .limits = limits, .memory = {.limit = QUERY_MEMORY_BYTES}};
    return pool_start("scan", core_count() - 1, &engine->helpers, err);
}

void engine_stop(struct engine *engine) { pool_stop(engine->helpers); }

static bool answer_from(struct engine *engine, const struct snapshot *snapshot,
                        const struct query *query, int64_t began_ms, bool quick,
                        struct result *result, struct error *err) {
    struct plan plan = {0};
    struct allowance allowance = {.budget = &engine->memory};
    struct sums sums = {0};
    const struct scan_order order = {
        .query = query,
        .schema = store_schema(engine->store),
        .catalog = store_catalog(engine->store),
        .plan = &plan,
        .bucket_count = result->buckets.count,
        .most_groups = query->kind == QUERY_TOP ? UINT32_MAX - 1 : engine->limits.rows,
        .allowance = &allowance,
        .deadline_ms = began_ms + engine->limits.milliseconds,
        .helpers = engine->helpers,
        .quick = quick,
    };
    bool ok = plan_make(&plan, snapshot, &result->buckets, err) && scan_run(&order, &sums, err) &&
              result_arrange(result, &sums, order.catalog, err);
    sums_free(&sums);
    plan_free(&plan);
    return ok;
}

bool engine_answer(struct engine *engine, const struct query *query, int64_t began_ms, bool quick,
                   struct result *result, struct error *err) {
    if (!buckets_cut(&result->buckets, query->range, query->granularity, query->zone,
                     engine->limits.buckets, err))
        return false;
    if (query->needs_final)
        return error_set(err, ERR_NOT_FINAL, "no final run covers %s",
                         instant_in(query->zone, result->buckets.edges[0]).text);
    struct snapshot *snapshot = store_snapshot(engine->store);
    result->as_of = snapshot_as_of(snapshot, clock_now());
    bool ok = answer_from(engine, snapshot, query, began_ms, quick, result, err);
    snapshot_release(snapshot);
    if (ok && result->rows.count > engine->limits.rows)
        return error_set(err, ERR_TOO_LARGE,
                         "the reply would have more than %" PRIu64
                         " rows; ask for a shorter range, a "
                         "coarser granularity or a smaller n",
                         engine->limits.rows);
    return ok;
}
