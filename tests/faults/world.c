#include "tests/faults/world.h"

#include "query/engine.h"
#include "storage/base/time/clock.h"

#include <inttypes.h>
#include <stdio.h>

enum { FIRST_DAY = 1728864000, DAYS = 3, TIMES_A_DAY = TIMES / DAYS };
enum { MINUTES_KEPT = 30 * HOUR_SECONDS, HOURS_KEPT = 32 * HOUR_SECONDS };
static const char *const places[PLACES] = {"DE", "US"};
static const char *const run_ids[RUNS] = {"a", "b", "c"};

/* Two minutes in each of two hours a day. */
static int64_t start_of(unsigned time) {
    return FIRST_DAY + time / TIMES_A_DAY * DAY_SECONDS + (time / 2 % 2 * 9 + 3) * HOUR_SECONDS +
           time % 2 * 7 * MINUTE_SECONDS;
}

static unsigned below(uint64_t *seed, unsigned bound) {
    return (unsigned)(mix_bits(mix_bits(++*seed)) % bound);
}

struct store *world_open(struct fs *fs, const char *directory, struct world_options world,
                         struct error *err) {
    const struct store_options options = {
        .fs = fs,
        .directory = directory,
        .schema = {.schema = {.dimensions = {.count = 1,
                                             .items = {schema_default().dimensions.items[0]}},
                              .measures = schema_default().measures}},
        .retention.tier_seconds = {MINUTES_KEPT, HOURS_KEPT},
        .hook = world.hook,
        .many_tiny_files = world.many_tiny_files};
    struct store *store = NULL;
    store_open(&options, &store, err);
    return store;
}

static void raise_totals(struct totals *totals, const struct totals *rows) {
    for (size_t i = 0; i < (size_t)ADS * TIMES * PLACES; i++)
        ((uint32_t *)totals)[i] = max_u32(((uint32_t *)totals)[i], ((const uint32_t *)rows)[i]);
}

/* A row names its ad's owner, or account 1 if it has none yet. */
static void plan_rows(struct step *step, unsigned first, unsigned end, uint8_t *accounts,
                      uint64_t *seed) {
    for (unsigned count = 1 + below(seed, 6); count > 0; count--) {
        const unsigned ad = below(seed, ADS), time = first + below(seed, end - first);
        step->rows.valid[ad][time][below(seed, PLACES)] = 1 + below(seed, 1000);
        if (!accounts[ad]) accounts[ad] = 1;
    }
}

static void plan_write(struct step *step, uint64_t *seed) {
    struct model *after = &step->after;
    unsigned first = 0;
    while (start_of(first) < after->floor) first++;
    plan_rows(step, first, first + 1 + below(seed, TIMES - first), after->accounts, seed);
    raise_totals(&after->stream, &step->rows);
    step->has_reject = below(seed, 4) == 0;
    after->offsets += !step->has_reject;
}

static void plan_correction(struct model *after, struct run_model *run) {
    for (unsigned ad = 0; ad < ADS; ad++) {
        if (!after->accounts[ad]) after->accounts[ad] = run->accounts[ad];
        memcpy(after->stream.valid[ad][run->day * TIMES_A_DAY],
               run->rows.valid[ad][run->day * TIMES_A_DAY],
               TIMES_A_DAY * sizeof run->rows.valid[0][0]);
    }
}

void world_apply_long_step(struct model *model, const struct step *step) {
    if (step->kind == MOVE) {
        model->accounts[step->subject] = (uint8_t)step->account;
        return;
    }
    struct run_model *run = &model->runs[step->subject];
    run->state = RUN_COMMITTED;
    run->commit_order = ++model->commits;
    if (run->is_correction) plan_correction(model, run);
}

bool world_is_expired(const struct model *model, const struct step *step) {
    const struct run_model *run = &model->runs[step->subject];
    return run->is_correction && FIRST_DAY + run->day * DAY_SECONDS < model->floor;
}

static bool can_withdraw(const struct model *model, const struct run_model *run) {
    unsigned finals = 0;
    for (const struct run_model *other = model->runs; other < model->runs + RUNS; other++)
        finals += other->exists && !other->is_correction && other->state == RUN_COMMITTED &&
                  other->day == run->day;
    return run->exists && run->state == RUN_COMMITTED && !run->is_correction && finals == 1;
}

/* False if the step can't be taken now. */
static bool plan_run_step(struct step *step, uint64_t *seed) {
    struct model *after = &step->after;
    struct run_model *run = &after->runs[step->subject = below(seed, RUNS)];
    if (step->kind == STAGE) {
        if (run->exists) return false;
        *run = (struct run_model){
            .exists = true, .is_correction = below(seed, 2), .day = (uint8_t)below(seed, DAYS)};
    } else if (step->kind == WITHDRAW) {
        if (!can_withdraw(after, run)) return false;
        run->state = RUN_WITHDRAWN;
    } else if (!run->exists || run->state != RUN_STAGED) {
        return false;
    } else if (step->kind == DROP) {
        *run = (struct run_model){0};
    } else if (step->kind == ADD) {
        uint8_t named[ADS] = {0};
        plan_rows(step, run->day * TIMES_A_DAY, (run->day + 1U) * TIMES_A_DAY, named, seed);
        raise_totals(&run->rows, &step->rows);
        for (unsigned ad = 0; ad < ADS; ad++) {
            if (!named[ad]) continue;
            const uint8_t streams = after->accounts[ad];
            if (!run->accounts[ad]) run->accounts[ad] = streams ? streams : 1;
            if (run->is_correction && streams && streams != run->accounts[ad]) return false;
        }
    } else {
        if (world_is_expired(after, step)) return false;
        world_apply_long_step(after, step);
    }
    return true;
}

struct step world_plan(const struct model *model, unsigned backups, uint64_t *seed) {
    static const enum step_kind kinds[] = {WRITE,  WRITE,  WRITE,    WRITE, FLUSH, COMPACT,
                                           STAGE,  STAGE,  ADD,      ADD,   ADD,   ADD,
                                           COMMIT, COMMIT, WITHDRAW, DROP,  MOVE,  BACK_UP};
    for (;;) {
        struct step step = {.kind = kinds[below(seed, COUNT_OF(kinds))], .after = *model};
        if (step.kind == WRITE) plan_write(&step, seed);
        if (step.kind == BACK_UP && (step.subject = backups) == BACKUPS) continue;
        if (step.kind == MOVE) {
            if (!model->accounts[step.subject = below(seed, ADS)]) continue;
            step.account = 1 + below(seed, 3);
            world_apply_long_step(&step.after, &step);
        }
        if (step.kind < STAGE || step.kind > DROP || plan_run_step(&step, seed)) return step;
    }
}

static bool fill_batch(struct batch *batch, const struct step *step, const uint8_t *accounts,
                       struct error *err) {
    for (unsigned i = 0; i < ADS * TIMES * PLACES; i++) {
        const unsigned ad = i / PLACES / TIMES, time = i / PLACES % TIMES;
        struct total total = {.source.line = 1,
                              .ids.ids = {id_of_number(accounts[ad]), {{0}}, id_of_number(ad)},
                              .start = start_of(time),
                              .measures = {step->rows.valid[ad][time][i % PLACES]}};
        if (total.measures[0] &&
            (!interner_add(&batch->values[0], text_of(places[i % PLACES]), total.codes, err) ||
             !batch_add(batch, &total, err)))
            return false;
    }
    return true;
}

static struct run_spec spec_of(const struct step *step) {
    const struct run_model *run = &step->after.runs[step->subject];
    const int64_t from = FIRST_DAY + run->day * DAY_SECONDS;
    static char noise[LONGEST_RULES]; /* so that the manifest grows enough to be rewritten */
    for (size_t i = 0; i < sizeof noise; i++) noise[i] = (char)mix_bits(mix_bits(i));
    return (struct run_spec){.rules = {noise, sizeof noise},
                             .id = text_of(run_ids[step->subject]),
                             .kind = run->is_correction ? RUN_CORRECTION : RUN_FINAL,
                             .range = {from, from + DAY_SECONDS}};
}

static bool send_rows(struct store *store, const struct step *step, struct error *err) {
    struct batch batch;
    batch_init(&batch, store_schema(store), TIER_MINUTE);
    if (step->kind == WRITE)
        batch.checkpoint = (struct checkpoint){
            .name = TEXT("source"),
            .value = {(const char *)&step->after.offsets, sizeof step->after.offsets}};
    if (step->has_reject) batch_reject(&batch, row_source(TEXT("?"), 1), REJECT_MALFORMED, "bad");
    const struct run_spec spec = spec_of(step);
    const bool ok =
        step->kind == WRITE
            ? fill_batch(&batch, step, step->after.accounts, err) && store_write(store, &batch, err)
            : fill_batch(&batch, step, step->after.runs[step->subject].accounts, err) &&
                  store_add_to_run(store, &spec, &batch, err);
    batch_free(&batch);
    return ok;
}

static bool take_run_step(struct store *store, const struct step *step, struct error *err) {
    const struct run_spec spec = spec_of(step);
    if (step->kind == STAGE) return store_stage_run(store, &spec, &(bool){0}, NULL, err);
    if (step->kind == COMMIT) return store_commit_run(store, spec.id, NULL, NULL, err);
    return step->kind == WITHDRAW ? store_withdraw_run(store, spec.id, NULL, err)
                                  : store_drop_run(store, spec.id, err);
}

static bool compact(struct store *store, struct step *step, struct error *err) {
    const bool ok = store_compact(store, err);
    struct snapshot *snapshot = store_snapshot(store);
    step->after.floor = snapshot->floors[TIER_MINUTE];
    snapshot_release(snapshot);
    return ok;
}

bool world_take(struct store *store, struct step *step, struct error *err) {
    struct owner_move move = {
        .ids = {id_of_number(step->account), {{0}}, id_of_number(step->subject)}};
    switch (step->kind) {
    case WRITE:
    case ADD: return send_rows(store, step, err);
    case FLUSH: return store_flush(store, err);
    case COMPACT: return compact(store, step, err);
    case MOVE: return store_move_ad(store, &move, err);
    case BACK_UP:
        return store_back_up(store, "/backups", text_of(run_ids[step->subject]), &(uint64_t){0},
                             err);
    default: return take_run_step(store, step, err);
    }
}

/* One question, and what the model has for it. */
struct question {
    const struct session *session;
    const char *source;
    struct span range;
    enum tier tier;
    const struct totals *totals;
    const uint8_t *accounts;
};

static uint64_t print_of(int64_t start, uint64_t account, uint64_t ad, char place) {
    return mix_bits(mix_bits((uint64_t)start) + (account << 16 | ad << 8 | (uint8_t)place));
}

static uint64_t expected_print(const struct question *question) {
    uint64_t print = 0;
    for (unsigned i = 0; i < ADS * TIMES * PLACES; i++) {
        const unsigned ad = i / PLACES / TIMES, time = i / PLACES % TIMES;
        if (start_of(time) >= question->range.from && start_of(time) < question->range.to)
            print += question->totals->valid[ad][time][i % PLACES] *
                     print_of(round_down(start_of(time), window_seconds(question->tier)),
                              question->accounts[ad], ad, places[i % PLACES][0]);
    }
    return print;
}

static bool check_answer(const struct question *question, struct error *err) {
    static const enum granularity granularities[] = {
        [TIER_MINUTE] = BY_MINUTE, [TIER_HOUR] = BY_HOUR, [TIER_DAY] = BY_DAY};
    struct query_spec spec = {.range = question->range,
                              .zone = zone_utc(),
                              .granularity = granularities[question->tier],
                              .group_count = 3,
                              .groups = {ID_ACCOUNT, ID_AD, ID_KINDS}};
    struct text source = text_of(question->source);
    spec.source.kind = text_skip(&source, "run:")  ? SOURCE_RUN
                       : text_is(source, "stream") ? SOURCE_STREAM
                       : text_is(source, "final")  ? SOURCE_FINAL
                                                   : SOURCE_BEST;
    if (spec.source.kind == SOURCE_RUN) memcpy(spec.source.run, source.data, source.size);
    struct sums sums = {0};
    bool ok = session_answer(question->session, &spec, &sums, err);
    uint64_t print = 0;
    for (size_t i = 0; ok && i < sums.rows.count; i++)
        print +=
            sums.rows.measure[MEASURE_VALID][i] *
            print_of(sums.buckets.edges[sums.rows.key[0][i]], id_number(sums_label(&sums, 0, i).id),
                     id_number(sums_label(&sums, 1, i).id), sums_label(&sums, 2, i).value.data[0]);
    sums_free(&sums);
    ok =
        ok && (print == expected_print(question) || error_set(err, ERR_MISMATCH, "a wrong answer"));
    return ok || error_wrap(err, "%s by %s from %" PRId64 " to %" PRId64, question->source,
                            tier_name(question->tier), question->range.from, question->range.to);
}

static bool check_stream(const struct session *session, const struct model *model,
                         struct error *err) {
    if (session->snapshot->floors[TIER_MINUTE] < model->floor)
        return error_set(err, ERR_MISMATCH, "the floor fell");
    const int64_t *floors = session->snapshot->floors, newest = start_of(TIMES - 1);
    if (floors[TIER_MINUTE] > newest - MINUTES_KEPT || floors[TIER_HOUR] > newest - HOURS_KEPT ||
        floors[TIER_DAY])
        return error_set(err, ERR_MISMATCH, "a floor rose too far");
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        const struct span range = {max_i64(FIRST_DAY, session->snapshot->floors[tier]),
                                   FIRST_DAY + DAYS * DAY_SECONDS};
        if (!check_answer(
                &(struct question){session, "stream", range, tier, &model->stream, model->accounts},
                err))
            return false;
    }
    return true;
}

static bool check_run(const struct session *session, unsigned number, const struct run_model *model,
                      struct error *err) {
    struct run *run = NULL;
    const bool exists = run_list_find(session->snapshot->runs, text_of(run_ids[number]), &run, err);
    if (exists != model->exists || (exists && run->state != model->state))
        return error_set(err, ERR_MISMATCH, "run %s is in another state", run_ids[number]);
    if (!exists || (model->is_correction && model->state == RUN_COMMITTED)) return true;
    char source[8];
    snprintf(source, sizeof source, "run:%s", run_ids[number]);
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        if (!check_answer(&(struct question){session, source, run->spec.range, tier, &model->rows,
                                             model->accounts},
                          err))
            return false;
    return true;
}

/* Each day is that of the last final run to be committed for it, or else the stream's. */
static bool check_best(const struct session *session, const struct model *model, unsigned day,
                       struct error *err) {
    const struct run_model *last = NULL;
    for (const struct run_model *run = model->runs; run < model->runs + RUNS; run++)
        if (run->exists && !run->is_correction && run->state == RUN_COMMITTED && run->day == day &&
            (!last || run->commit_order > last->commit_order))
            last = run;
    const int64_t from = FIRST_DAY + day * DAY_SECONDS;
    return check_answer(&(struct question){session,
                                           last ? "final" : "best",
                                           {from, from + DAY_SECONDS},
                                           TIER_DAY,
                                           last ? &last->rows : &model->stream,
                                           last ? last->accounts : model->accounts},
                        err);
}

static bool check_the_rest(struct store *store, const struct model *model, struct error *err) {
    struct buffer stored = {0};
    if (!store_read_checkpoint(store, TEXT("source"), &stored, err)) return false;
    const uint32_t offsets = stored.size ? load_u32(stored.data) : 0;
    buffer_free(&stored);
    if (offsets != model->offsets)
        return error_set(err, ERR_MISMATCH, "the checkpoint is not that of the rows");
    for (unsigned ad = 0; ad < ADS; ad++) {
        const struct catalog *catalog = store_catalog(store);
        struct ad_key key = {0};
        if (catalog_find(catalog, ID_AD, id_of_number(ad), &key.ad))
            catalog_owner(catalog, key.ad, &key);
        if (id_number(catalog_id(catalog, ID_ACCOUNT, key.account)) != model->accounts[ad])
            return error_set(err, ERR_MISMATCH, "ad %u has another owner", ad);
    }
    struct logged_rejects rejects = {0};
    const bool ok =
        store_read_rejects(store, 1000, &rejects, err) &&
        (rejects.list.count >= model->rejects || error_set(err, ERR_MISMATCH, "a reject is lost"));
    logged_rejects_free(&rejects);
    return ok;
}

bool world_matches(struct store *store, const struct model *model, struct error *err) {
    struct engine engine;
    engine_init(&engine, store, NULL, (struct query_limits){5000, 5000, 600000});
    struct snapshot *snapshot = store_snapshot(store);
    const struct session session = {
        .engine = &engine, .snapshot = snapshot, .began_ms = clock_steady_ms()};
    bool ok = check_stream(&session, model, err) && check_the_rest(store, model, err);
    for (unsigned run = 0; ok && run < RUNS; run++)
        ok = check_run(&session, run, &model->runs[run], err);
    for (unsigned day = 0; ok && day < DAYS; day++) ok = check_best(&session, model, day, err);
    snapshot_release(snapshot);
    return ok;
}
