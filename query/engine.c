#include "query/engine.h"

#include "query/scan/scan.h"
#include "storage/segment/format/bitmap.h"

enum { QUERY_MEMORY_BYTES = 1 << 30 };

void engine_init(struct engine *engine, struct store *store, struct pool *helpers,
                 struct query_limits limits) {
    *engine = (struct engine){.store = store,
                              .limits = limits,
                              .memory = {.limit = QUERY_MEMORY_BYTES},
                              .helpers = helpers};
}

static uint64_t left_for_reads_ns(const struct session *session, const struct buckets *buckets) {
    return effort_budget_ns(session->effort) - buckets->count * BUCKET_NS;
}

/* Cuts no more buckets, and plans no more reads, than the session's effort pays for. */
static bool make_plan(const struct session *session, const struct query_spec *spec,
                      struct buckets *buckets, struct plan *plan, struct error *err) {
    const uint64_t limit =
                       spec->most_buckets ? spec->most_buckets : session->engine->limits.buckets,
                   affordable = effort_budget_ns(session->effort) / BUCKET_NS;
    if (!buckets_cut(buckets, &spec->time, min_u64(limit, affordable), err))
        return err->code == ERR_TOO_LARGE && affordable < limit ? effort_exceeded(err) : false;
    const struct plan_options options = {.snapshot = session->snapshot,
                                         .buckets = buckets,
                                         .source = &spec->source,
                                         .zone = spec->time.zone,
                                         .most_reads =
                                             left_for_reads_ns(session, buckets) / READ_NS};
    if (plan_make(plan, &options, err)) return true;
    if (err->code != ERR_EXPIRED || !session->advise) return false;
    if (session->effort == EFFORT_LOOP)
        return effort_exceeded(err); /* advice takes several plans */
    session->advise(session, spec, err);
    return false;
}

static bool run_plan(const struct session *session, const struct query_spec *spec,
                     const struct plan *plan, struct sums *sums, struct error *err) {
    struct engine *engine = session->engine;
    struct allowance allowance = {.budget = &engine->memory};
    const struct scan_options options = {
        .spec = spec,
        .schema = store_schema(engine->store),
        .catalog = store_catalog(engine->store),
        .plan = plan,
        .bucket_count = sums->buckets.count,
        .most_groups =
            spec->top.size || spec->has_no_row_limit ? UINT32_MAX - 1 : engine->limits.rows,
        .allowance = &allowance,
        .deadline = session_deadline(session),
        .helpers = engine->helpers,
        .effort = session->effort,
        .budget_ns = left_for_reads_ns(session, &sums->buckets) - plan->reads.count * READ_NS,
    };
    return scan_run(&options, sums, err);
}

/* Takes from the plan what the reply says of its sources. */
static bool note_sources(struct sums *sums, struct plan *plan, struct error *err) {
    sums->final = plan->final;
    plan->final = NULL;
    for (size_t i = 0; i < plan->runs.count; i++) {
        struct text id = plan->runs.items[i]->spec.id;
        if (!text_copy(&sums->texts, &id, err) || !list_push(&sums->runs, id, err)) return false;
    }
    return warnings_add_all(&sums->warnings, &plan->warnings, err);
}

bool session_enforce(const struct session *session, const struct filters *own,
                     struct enforced_filters *out, struct error *err) {
    const struct erased_key erasing = session->snapshot->erasing;
    if (session->accounts &&
        (!account_set_ordinals(session->accounts, store_catalog(session->engine->store),
                               &out->accounts, err) ||
         !list_push(&out->all, ((struct filter){.field = ID_ACCOUNT, .ordinals = out->accounts}),
                    err)))
        return false;
    if (erasing.ordinal) {
        if (!(out->erasing = roaring_bitmap_create())) return error_nomem(err);
        roaring_bitmap_add(out->erasing, erasing.ordinal);
        const struct filter hiding = {.field = erasing.is_account ? ID_ACCOUNT : ID_AD,
                                      .negated = true,
                                      .ordinals = out->erasing};
        if (!list_push(&out->all, hiding, err)) return false;
    }
    return filters_borrow(&out->all, own, err);
}

void enforced_filters_free(struct enforced_filters *filters) {
    free(filters->all.items);
    bitmap_free(filters->accounts);
    bitmap_free(filters->erasing);
}

static bool run_enforced(const struct session *session, const struct query_spec *spec,
                         const struct plan *plan, struct sums *sums, struct error *err) {
    struct enforced_filters filters = {0};
    struct query_spec limited = *spec;
    bool ok = session_enforce(session, &spec->filters, &filters, err);
    limited.filters = filters.all;
    ok = ok && run_plan(session, &limited, plan, sums, err);
    enforced_filters_free(&filters);
    return ok;
}

bool session_answer(const struct session *session, const struct query_spec *spec, struct sums *sums,
                    struct error *err) {
    struct plan plan = {0};
    sums->schema = store_schema(session->engine->store);
    sums->as_of = store_as_of(session->engine->store, session->snapshot);
    store_begin_query(session->engine->store);
    const bool ok = make_plan(session, spec, &sums->buckets, &plan, err) &&
                    run_enforced(session, spec, &plan, sums, err) && note_sources(sums, &plan, err);
    store_end_query(session->engine->store);
    plan_free(&plan);
    return ok;
}
