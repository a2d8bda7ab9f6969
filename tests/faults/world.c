#include "tests/faults/world.h"

#include "query/dump/carry.h"
#include "storage/base/compress.h"
#include "storage/base/fs/journal.h"
#include "storage/base/time/clock.h"
#include "tests/faults/world_ids.h"

#include <inttypes.h>
#include <stdio.h>

enum { FIRST_DAY = 1728864000, DAYS = 3, TIMES_A_DAY = TIMES / DAYS };
enum { MINUTES_KEPT = 22 * HOUR_SECONDS, HOURS_KEPT = 32 * HOUR_SECONDS };
enum { INDIAN_OFFSET = 330 * MINUTE_SECONDS, SYNCED_AT = FIRST_DAY + 7 * DAY_SECONDS };
enum { CELLS = ADS * TIMES * FIGURES, MEASURE_IMPRESSIONS = BUILT_IN_MEASURES };
static const char *const run_ids[RUNS] = {"a", "b", "c"};

static const struct zone *india(void) {
    static const struct zone *zone;
    struct error err;
    if (!zone) need(zone_find(TEXT("Asia/Kolkata"), &zone, &err), &err);
    return zone;
}

/* Two hours a day. India's midnight is at 18:30, with two minutes before it and one after. */
static int64_t start_of(unsigned time) {
    static const int64_t minutes[TIMES_A_DAY] = {3 * 60, 18 * 60 + 7, 18 * 60 + 20, 18 * 60 + 37};
    return FIRST_DAY + time / TIMES_A_DAY * DAY_SECONDS +
           minutes[time % TIMES_A_DAY] * MINUTE_SECONDS;
}

static struct schema_wish wish_for(int64_t os_since) {
    struct schema_wish wish = {.schema = schema_default(), .names_dimensions = os_since};
    struct column_defs *dimensions = &wish.schema.dimensions;
    struct error err;
    need(column_defs_add(&wish.schema.measures, COLUMN_MEASURE, TEXT("impressions"), &err), &err);
    dimensions->count = os_since ? 2 : 1;
    dimensions->items[1] =
        (struct column_def){.name = "os", .kind = COLUMN_DIMENSION, .since = os_since};
    return wish;
}

struct store *world_open(struct fs *fs, const char *directory, struct world_options world,
                         struct error *err) {
    static const struct zone *zones[1];
    zones[0] = india();
    const struct store_options options = {
        .fs = fs,
        .directory = directory,
        .schema = wish_for(world.os_since),
        .retention = {.tier_seconds = {MINUTES_KEPT, HOURS_KEPT}, .zones = zones, .zone_count = 1},
        .hook = world.hook,
        .many_tiny_files = world.many_tiny_files};
    struct store *store = NULL;
    store_open(&options, &store, err);
    return store;
}

static void raise_totals(struct totals *totals, const struct totals *rows) {
    for (size_t i = 0; i < CELLS; i++)
        ((uint32_t *)totals)[i] = max_u32(((uint32_t *)totals)[i], ((const uint32_t *)rows)[i]);
}

static unsigned choose_open_ad(const struct model *model, uint64_t *seed) {
    for (;;) {
        const unsigned ad = below(seed, ADS);
        if (!has_bit(model->barred_ads, ad)) return ad;
    }
}

/* Returns a bit for each ad that it gave a row. */
static unsigned plan_rows(struct step *step, unsigned first, unsigned end, bool is_final,
                          uint64_t *seed) {
    struct model *after = &step->after;
    unsigned ads = 0;
    for (unsigned count = 1 + below(seed, 6); count > 0; count--) {
        const unsigned ad = choose_open_ad(after, seed), time = first + below(seed, end - first);
        const bool may_have_os = after->os_since && (is_final || start_of(time) >= after->os_since);
        enum figure figure = below(seed, FIGURES);
        if (figure == IN_US_WITH_OS && !may_have_os) figure = IN_DE;
        step->rows.of[ad][time][figure] = 1 + below(seed, 1000);
        if (!is_final) after->newest_minute = max_i64(after->newest_minute, start_of(time));
        ads |= 1U << ad;
    }
    return ads;
}

static void plan_write(struct step *step, uint64_t *seed) {
    struct model *after = &step->after;
    unsigned first = 0;
    while (start_of(first) < after->floor) first++;
    const unsigned ads =
        plan_rows(step, first, first + 1 + below(seed, TIMES - first), false, seed);
    for (unsigned ad = 0; ad < ADS; ad++)
        if (has_bit(ads, ad)) after->accounts[ad] = owner_of(after, ad);
    raise_totals(&after->stream, &step->rows);
    step->has_reject = below(seed, 3) == 0;
    step->subject = below(seed, ADS);
    after->offsets += !step->has_reject;
}

static void plan_correction(struct model *after, struct run_model *run) {
    for (unsigned ad = 0; ad < ADS; ad++) {
        if (!after->accounts[ad]) after->accounts[ad] = run->accounts[ad];
        memcpy(after->stream.of[ad][run->day * TIMES_A_DAY],
               run->rows.of[ad][run->day * TIMES_A_DAY], TIMES_A_DAY * sizeof run->rows.of[0][0]);
    }
}

static bool takes_rows(const struct step *erase, unsigned ad, unsigned account) {
    return erase->account ? account == erase->account : ad == erase->subject;
}

static void erase_from_model(struct model *model, const struct step *step) {
    profiles_plan_erasure(model, step);
    if (step->account) model->erased_accounts |= (uint8_t)(1U << step->account);
    for (unsigned ad = 0; ad < ADS; ad++) {
        for (struct run_model *run = model->runs; run < model->runs + RUNS; run++) {
            if (!takes_rows(step, ad, run->accounts[ad])) continue;
            memset(run->rows.of[ad], 0, sizeof run->rows.of[ad]);
            run->is_spoiled |=
                run->is_correction && step->account && owner_of(model, ad) != step->account;
            run->accounts[ad] = 0;
        }
        if (takes_rows(step, ad, first_owner(ad))) model->rejects.of[ad] = 0;
        if (!takes_rows(step, ad, owner_of(model, ad))) continue;
        memset(model->stream.of[ad], 0, sizeof model->stream.of[ad]);
        model->rejects.of[ad] = 0;
        model->barred_ads |= (uint8_t)(1U << ad);
        if (!step->account || (model->accounts[ad] && !has_bit(model->moved_ads, ad)))
            model->gone_ads |= (uint8_t)(1U << ad);
        if (!step->account) model->erased_ads |= (uint8_t)(1U << ad);
    }
}

bool world_is_long(const struct step *step) {
    return step->kind == COMMIT || step->kind == SYNC || step->kind == CARRY ||
           step->kind == MOVE || step->kind == ERASE;
}

void world_apply_long_step(struct model *model, const struct step *step) {
    if (step->kind == MOVE) {
        model->accounts[step->subject] = (uint8_t)step->account;
        model->moved_ads |= (uint8_t)(1U << step->subject);
    } else if (step->kind == ERASE) {
        erase_from_model(model, step);
    } else {
        struct run_model *run = &model->runs[step->subject];
        *run = step->after.runs[step->subject];
        model->commits = step->after.commits;
        if (run->is_correction) plan_correction(model, run);
    }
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

/* The last final run to be committed for the day, or NULL. */
static const struct run_model *run_in_force(const struct model *model, unsigned day) {
    const struct run_model *last = NULL;
    for (const struct run_model *run = model->runs; run < model->runs + RUNS; run++)
        if (run->exists && !run->is_correction && run->state == RUN_COMMITTED && run->day == day &&
            (!last || run->commit_order > last->commit_order))
            last = run;
    return last;
}

static bool plan_add(struct step *step, struct run_model *run, uint64_t *seed) {
    const unsigned ads = plan_rows(step, run->day * TIMES_A_DAY, (run->day + 1U) * TIMES_A_DAY,
                                   !run->is_correction, seed);
    raise_totals(&run->rows, &step->rows);
    for (unsigned ad = 0; ad < ADS; ad++) {
        if (!has_bit(ads, ad)) continue;
        const uint8_t owner = owner_of(&step->after, ad);
        if (!run->accounts[ad]) run->accounts[ad] = owner;
        if (run->is_correction && owner != run->accounts[ad]) return false;
    }
    return true;
}

/* Figures whose minutes are gone would be carried to a time that the model doesn't have. */
static bool plan_carry(const struct model *model, struct run_model *run) {
    const struct run_model *under = run_in_force(model, run->day);
    if (run->is_correction || run->has_carried ||
        (!under && FIRST_DAY + run->day * DAY_SECONDS < model->floor))
        return false;
    run->has_carried = true;
    for (unsigned ad = 0; ad < ADS; ad++) {
        for (unsigned time = run->day * TIMES_A_DAY; time < (run->day + 1U) * TIMES_A_DAY; time++) {
            const uint32_t best =
                (under ? &under->rows : &model->stream)->of[ad][time][IMPRESSIONS];
            uint32_t *own = &run->rows.of[ad][time][IMPRESSIONS];
            *own = max_u32(*own, best);
            if (best && !run->accounts[ad])
                run->accounts[ad] = (under ? under->accounts : model->accounts)[ad];
        }
    }
    return true;
}

static uint64_t digest_on_another_node(const struct step *step);

static bool plan_commit(struct step *step, struct run_model *run) {
    struct model *after = &step->after;
    for (unsigned ad = 0; ad < ADS; ad++)
        if (run->is_correction && run->accounts[ad] && has_bit(after->barred_ads, ad)) return false;
    if (run->is_spoiled || world_is_expired(after, step)) return false;
    run->state = RUN_COMMITTED;
    run->commit_order = ++after->commits;
    if (run->is_correction)
        plan_correction(after, run);
    else
        run->digest = digest_on_another_node(step);
    return true;
}

/* A staged run is committed, or withdrawn at once; a committed one is withdrawn. */
static bool plan_sync(struct step *step, struct run_model *run, uint64_t *seed) {
    if (!run->exists || run->is_correction) return false;
    if (run->state == RUN_STAGED) {
        plan_commit(step, run);
        run->committed_at = SYNCED_AT + run->commit_order;
        if (below(seed, 4)) return true;
    } else if (!can_withdraw(&step->after, run)) {
        return false;
    }
    run->state = RUN_WITHDRAWN;
    run->withdrawn_at = SYNCED_AT + DAY_SECONDS;
    return true;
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
    } else if (step->kind == SYNC) {
        return plan_sync(step, run, seed);
    } else if (!run->exists || run->state != RUN_STAGED) {
        return false;
    } else if (step->kind == DROP) {
        *run = (struct run_model){0};
    } else if (step->kind == ADD) {
        return plan_add(step, run, seed);
    } else {
        return step->kind == CARRY ? plan_carry(after, run) : plan_commit(step, run);
    }
    return true;
}

static bool plan_move(struct step *step, uint64_t *seed) {
    step->subject = choose_open_ad(&step->after, seed);
    step->account = 1 + below(seed, ACCOUNTS);
    if (!step->after.accounts[step->subject] || has_bit(step->after.erased_accounts, step->account))
        return false;
    world_apply_long_step(&step->after, step);
    return true;
}

/* The subject may be unknown, or erased already. One ad is always left to write to. */
static bool plan_erasure(struct step *step, uint64_t *seed) {
    struct model *after = &step->after;
    step->subject = below(seed, ADS);
    step->account = below(seed, 2) ? 1 + below(seed, ACCOUNTS) : 0;
    if (!after->newest_minute) return false;
    for (const struct run_model *run = after->runs; run < after->runs + RUNS; run++)
        for (unsigned ad = 0; ad < ADS; ad++)
            step->is_invoiced |= !run->is_correction && run->state == RUN_COMMITTED &&
                                 run->accounts[ad] && takes_rows(step, ad, run->accounts[ad]);
    erase_from_model(after, step);
    return after->barred_ads != (1U << ADS) - 1;
}

/* It is mostly put off if no later row could have a value for it. */
static bool plan_dimension(struct model *after, uint64_t *seed) {
    if (after->os_since || !after->newest_minute) return false;
    after->os_since = round_up(after->newest_minute + 1, HOUR_SECONDS);
    return after->os_since <= start_of(TIMES - 1) || below(seed, 4) == 0;
}

static bool plan_step(struct step *step, unsigned backups, uint64_t *seed) {
    switch (step->kind) {
    case WRITE: plan_write(step, seed); return true;
    case EDIT_PROFILES: profiles_plan_edits(step, seed); return true;
    case RENAME_ALL: profiles_plan_renaming(step, seed); return true;
    case FLUSH:
    case COMPACT: return true;
    case MOVE: return plan_move(step, seed);
    case ERASE: return plan_erasure(step, seed);
    case ADD_DIMENSION: return plan_dimension(&step->after, seed);
    case BACK_UP: return (step->subject = backups) < BACKUPS;
    default: return plan_run_step(step, seed);
    }
}

struct step world_plan(const struct model *model, unsigned backups, uint64_t *seed) {
    static const enum step_kind kinds[] = {
        WRITE,   WRITE,         WRITE,   WRITE,         WRITE,         FLUSH,        COMPACT,
        COMPACT, STAGE,         STAGE,   STAGE,         ADD,           ADD,          ADD,
        ADD,     ADD,           COMMIT,  COMMIT,        COMMIT,        WITHDRAW,     SYNC,
        SYNC,    CARRY,         CARRY,   CARRY,         DROP,          MOVE,         MOVE,
        ERASE,   ADD_DIMENSION, BACK_UP, EDIT_PROFILES, EDIT_PROFILES, EDIT_PROFILES};
    for (;;) {
        struct step step = {.kind = kinds[below(seed, COUNT_OF(kinds))], .after = *model};
        if (plan_step(&step, backups, seed)) return step;
    }
}

struct step world_plan_kind(const struct model *model, enum step_kind kind, uint64_t *seed) {
    struct step step = {.kind = kind, .after = *model};
    if (!plan_step(&step, BACKUPS, seed)) abort();
    return step;
}

struct cell {
    unsigned ad, time;
    enum figure figure;
};

static struct cell cell_at(unsigned index) {
    return (struct cell){index / FIGURES / TIMES, index / FIGURES % TIMES, index % FIGURES};
}

static uint32_t value_in(const struct totals *totals, struct cell cell) {
    return totals->of[cell.ad][cell.time][cell.figure];
}

static struct text country_of(enum figure figure) {
    return figure == IN_DE ? TEXT("DE") : TEXT("US");
}
static struct text os_of(enum figure figure) {
    return figure == IN_US_WITH_OS ? TEXT("ios") : TEXT("");
}
static unsigned measure_of(enum figure figure) {
    return figure == IMPRESSIONS ? MEASURE_IMPRESSIONS : MEASURE_VALID;
}

static bool add_row(struct batch *batch, struct cell cell, unsigned account, uint32_t value,
                    struct row_source source, struct error *err) {
    struct total total = {.source = source,
                          .ids.ids = {account_id(account), {{0}}, ad_id(cell.ad)},
                          .start = start_of(cell.time)};
    total.measures[measure_of(cell.figure)] = value;
    return interner_add(&batch->values[0], country_of(cell.figure), &total.codes[0], err) &&
           interner_add(&batch->values[1], os_of(cell.figure), &total.codes[1], err) &&
           batch_add(batch, &total, err);
}

static bool fill_batch(struct batch *batch, const struct totals *rows, const uint8_t *accounts,
                       struct error *err) {
    for (unsigned i = 0; i < CELLS; i++) {
        const struct cell cell = cell_at(i);
        if (value_in(rows, cell) && !add_row(batch, cell, accounts[cell.ad], value_in(rows, cell),
                                             (struct row_source){.line = 1}, err))
            return false;
    }
    return true;
}

/* A row that can't be read, and those that the store itself must reject: one of an erased ad or
 * account, and one with an os before its time. `text` is the row that the log is given. */
static bool add_rejects(struct batch *batch, const struct step *step, struct buffer *text,
                        struct error *err) {
    const struct model *model = &step->after;
    const unsigned ad = step->subject, owner = owner_of(model, ad);
    buffer_printf(text, "{\"account\":\"%s\",\"ad\":\"%s\"", account_names[first_owner(ad)],
                  ad_names[ad]);
    const struct row_source source = row_source(buffer_text(text), 1);
    batch_reject(batch, source, REJECT_MALFORMED, "bad");
    if (has_bit(model->barred_ads, ad))
        return add_row(batch, (struct cell){ad, TIMES - 1, IN_DE}, owner, 5000, source, err);
    unsigned time = TIMES - 1;
    while (time && start_of(time) >= model->os_since) time--;
    return !model->os_since || add_row(batch, (struct cell){ad, time, IN_US_WITH_OS}, owner, 5000,
                                       (struct row_source){.line = 1}, err);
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
    struct buffer rejected = {0};
    const struct run_spec spec = step->kind == WRITE ? (struct run_spec){0} : spec_of(step);
    const bool ok =
        step->kind == WRITE
            ? fill_batch(&batch, &step->rows, step->after.accounts, err) &&
                  (!step->has_reject || add_rejects(&batch, step, &rejected, err)) &&
                  store_write(store, &batch, err)
            : fill_batch(&batch, &step->rows, step->after.runs[step->subject].accounts, err) &&
                  store_add_to_run(store, &spec, &batch, err);
    batch_free(&batch);
    buffer_free(&rejected);
    return ok;
}

/* That node has seen nothing else, and gets all the run's rows in one part. */
static uint64_t digest_on_another_node(const struct step *step) {
    struct step whole = *step;
    whole.rows = step->after.runs[step->subject].rows;
    const struct run_spec spec = spec_of(step);
    struct disk *disk = disk_create();
    struct error err;
    struct run *run = NULL;
    struct store *store =
        world_open(disk_fs(disk), "/other", (struct world_options){.os_since = FIRST_DAY}, &err);
    need(store && store_stage_run(store, &spec, &(bool){0}, NULL, &err) &&
             send_rows(store, &whole, &err) && store_commit_run(store, spec.id, NULL, &run, &err),
         &err);
    const uint64_t digest = run->history.digest;
    run_release(run);
    store_close(store);
    disk_free(disk);
    return digest;
}

static bool is_refused(bool ok, enum error_code code, struct error *err) {
    return ok ? error_set(err, ERR_MISMATCH, "a step was taken that should have been refused")
              : err->code == code;
}

static bool sync_run(struct store *store, const struct step *step, struct error *err) {
    const struct run_model *run = &step->after.runs[step->subject];
    const struct text id = text_of(run_ids[step->subject]);
    const struct run_history history = {.has_digest = true,
                                        .digest = run->digest,
                                        .committed_at = run->committed_at,
                                        .withdrawn_at = run->withdrawn_at};
    struct run_history other = history;
    other.digest++;
    return is_refused(store_sync_run(store, id, &other, NULL, err), ERR_MISMATCH, err) &&
           store_sync_run(store, id, &history, NULL, err);
}

static bool carry(struct store *store, const struct step *step, struct error *err) {
    struct engine engine;
    struct warnings warnings = {0};
    engine_init(&engine, store, NULL, (struct query_limits){5000, 5000, 600000});
    const bool ok =
        carry_measures(&(struct session){.engine = &engine}, text_of(run_ids[step->subject]),
                       1U << MEASURE_IMPRESSIONS, SOURCE_BEST, NULL, &warnings, err);
    warnings_free(&warnings);
    return ok;
}

static struct subject subject_of(const struct step *step) {
    return step->account ? (struct subject){ID_ACCOUNT, account_id(step->account)}
                         : (struct subject){ID_AD, ad_id(step->subject)};
}

static bool is_erased(struct store *store, enum id_kind kind, const char *name) {
    return catalog_find_erased(store_catalog(store), kind, text_of(name), &(uint32_t){0});
}

bool world_has_erased(struct store *store, const struct step *step) {
    return is_erased(store, subject_of(step).kind,
                     step->account ? account_names[step->account] : ad_names[step->subject]);
}

static bool erase(struct store *store, const struct step *step, struct error *err) {
    const bool needs_force = step->is_invoiced && !world_has_erased(store, step);
    return (!needs_force ||
            is_refused(store_erase(store, subject_of(step), false, err), ERR_CONFLICT, err)) &&
           store_erase(store, subject_of(step), needs_force, err);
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
    struct owner_move move = {.ids = {account_id(step->account), {{0}}, ad_id(step->subject)}};
    switch (step->kind) {
    case WRITE:
    case ADD: return send_rows(store, step, err);
    case EDIT_PROFILES:
    case RENAME_ALL: return profiles_send(store, &step->profiles, err);
    case FLUSH: return store_flush(store, err);
    case COMPACT: return compact(store, step, err);
    case SYNC: return sync_run(store, step, err);
    case CARRY: return carry(store, step, err);
    case MOVE: return store_move_ad(store, &move, err);
    case ERASE: return erase(store, step, err);
    case ADD_DIMENSION: abort();
    case BACK_UP:
        return store_back_up(store, "/backups", text_of(run_ids[step->subject]), NULL,
                             &(uint64_t){0}, err);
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
    bool is_in_india;
};

/* A hash of all that a figure is filed under. */
static uint64_t print_of(int64_t start, struct id account, struct id ad, struct text country,
                         struct text os, unsigned measure) {
    const uint64_t parts[] = {id_hash(account), id_hash(ad),
                              country.size ? (uint8_t)country.data[0] : 0U, os.size, measure};
    uint64_t print = mix_bits((uint64_t)start);
    for (size_t i = 0; i < COUNT_OF(parts); i++) print = mix_bits(print + parts[i]);
    return print;
}

static uint64_t expected_print(const struct question *question) {
    const int64_t offset = question->is_in_india ? INDIAN_OFFSET : 0;
    uint64_t print = 0;
    for (unsigned i = 0; i < CELLS; i++) {
        const struct cell cell = cell_at(i);
        const int64_t start = start_of(cell.time);
        if (value_in(question->totals, cell) && start >= question->range.from &&
            start < question->range.to)
            print += value_in(question->totals, cell) *
                     print_of(round_down(start + offset, window_seconds(question->tier)) - offset,
                              account_id(question->accounts[cell.ad]), ad_id(cell.ad),
                              country_of(cell.figure), os_of(cell.figure), measure_of(cell.figure));
    }
    return print;
}

static uint64_t answered_print(const struct sums *sums) {
    const bool has_os = sums->schema->dimensions.count > 1;
    uint64_t print = 0;
    for (size_t i = 0; i < sums->rows.count; i++)
        for (unsigned m = 0; m < sums->rows.measures; m++)
            print += sums->rows.measure[m][i] *
                     print_of(sums->buckets.edges[sums->rows.key[0][i]], sums_label(sums, 0, i).id,
                              sums_label(sums, 1, i).id, sums_label(sums, 2, i).value,
                              has_os ? sums_label(sums, 3, i).value : TEXT(""), m);
    return print;
}

static bool check_answer(const struct question *question, struct error *err) {
    static const enum granularity granularities[] = {
        [TIER_MINUTE] = BY_MINUTE, [TIER_HOUR] = BY_HOUR, [TIER_DAY] = BY_DAY};
    struct query_spec spec = {
        .time = {.range = question->range,
                 .zone = question->is_in_india ? india() : zone_utc(),
                 .granularity = granularities[question->tier]},
        .group_count = 2 + store_schema(question->session->engine->store)->dimensions.count,
        .groups = {ID_ACCOUNT, ID_AD, ID_KINDS, ID_KINDS + 1}};
    struct text source = text_of(question->source);
    spec.source.kind = text_skip(&source, "run:")  ? SOURCE_RUN
                       : text_is(source, "stream") ? SOURCE_STREAM
                       : text_is(source, "final")  ? SOURCE_FINAL
                                                   : SOURCE_BEST;
    if (spec.source.kind == SOURCE_RUN) memcpy(spec.source.run, source.data, source.size);
    struct sums sums = {0};
    bool ok = session_answer(question->session, &spec, &sums, err);
    const uint64_t print = ok ? answered_print(&sums) : 0;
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
        if (!check_answer(&(struct question){session, "stream", range, tier, &model->stream,
                                             model->accounts, false},
                          err))
            return false;
    }
    /* India's days can be read for as long as the hours, though their minutes are gone. */
    const int64_t first =
        round_up(max_i64(floors[TIER_HOUR] + INDIAN_OFFSET, FIRST_DAY), DAY_SECONDS);
    const struct span days = {first - INDIAN_OFFSET,
                              FIRST_DAY + (DAYS + 1) * DAY_SECONDS - INDIAN_OFFSET};
    return check_answer(&(struct question){session, "stream", days, TIER_DAY, &model->stream,
                                           model->accounts, true},
                        err);
}

static bool has_history(const struct run *run, const struct run_model *model) {
    const struct run_history *history = &run->history;
    return run->carried == (model->has_carried ? 1U << MEASURE_IMPRESSIONS : 0) &&
           (!model->digest || (history->has_digest && history->digest == model->digest)) &&
           (!model->committed_at || history->committed_at == model->committed_at) &&
           (!model->withdrawn_at || history->withdrawn_at == model->withdrawn_at);
}

static bool has_totals(const struct run *run, const struct run_model *model) {
    uint64_t totals[MOST_MEASURES] = {0};
    for (unsigned i = 0; i < CELLS; i++)
        totals[measure_of(cell_at(i).figure)] += value_in(&model->rows, cell_at(i));
    return memcmp(totals, run->totals, sizeof totals) == 0;
}

static bool check_run(const struct session *session, unsigned number, const struct run_model *model,
                      struct error *err) {
    struct run *run = NULL;
    const bool exists = run_list_find(session->snapshot->runs, text_of(run_ids[number]), &run, err);
    if (exists != model->exists || (exists && run->state != model->state))
        return error_set(err, ERR_MISMATCH, "run %s is in another state", run_ids[number]);
    if (!exists || (model->is_correction && model->state == RUN_COMMITTED)) return true;
    /* The totals in its record follow only when an erasure has rewritten its files. */
    if (!has_history(run, model) || !(session->snapshot->erasing.ordinal || has_totals(run, model)))
        return error_set(err, ERR_MISMATCH, "run %s has another record", run_ids[number]);
    char source[8];
    snprintf(source, sizeof source, "run:%s", run_ids[number]);
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        if (!check_answer(&(struct question){session, source, run->spec.range, tier, &model->rows,
                                             model->accounts, false},
                          err))
            return false;
    return true;
}

/* Each day is that of the last final run to be committed for it, or else the stream's. */
static bool check_best(const struct session *session, const struct model *model, unsigned day,
                       struct error *err) {
    const struct run_model *last = run_in_force(model, day);
    const int64_t from = FIRST_DAY + day * DAY_SECONDS;
    return check_answer(&(struct question){session,
                                           last ? "final" : "best",
                                           {from, from + DAY_SECONDS},
                                           TIER_DAY,
                                           last ? &last->rows : &model->stream,
                                           last ? last->accounts : model->accounts,
                                           false},
                        err);
}

static bool check_ids(struct store *store, const struct model *model, struct error *err) {
    const struct catalog *catalog = store_catalog(store);
    for (unsigned account = 1; account <= ACCOUNTS; account++)
        if (is_erased(store, ID_ACCOUNT, account_names[account]) !=
            has_bit(model->erased_accounts, account))
            return error_set(err, ERR_MISMATCH, "account %u is wrongly erased or kept", account);
    for (unsigned ad = 0; ad < ADS; ad++) {
        if (is_erased(store, ID_AD, ad_names[ad]) ? !has_bit(model->barred_ads, ad)
                                                  : has_bit(model->erased_ads, ad))
            return error_set(err, ERR_MISMATCH, "ad %u is wrongly erased or kept", ad);
        struct ad_key key = {0};
        if (has_bit(model->gone_ads, ad) && catalog_find(catalog, ID_AD, ad_id(ad), &key.ad))
            return error_set(err, ERR_MISMATCH, "ad %u is still known", ad);
        if (has_bit(model->barred_ads, ad)) continue;
        if (catalog_find(catalog, ID_AD, ad_id(ad), &key.ad)) catalog_owner(catalog, key.ad, &key);
        if (!id_equal(catalog_id(catalog, ID_ACCOUNT, key.account),
                      account_id(model->accounts[ad])))
            return error_set(err, ERR_MISMATCH, "ad %u has another owner", ad);
    }
    return true;
}

static bool check_schema(const struct schema *schema, const struct model *model,
                         struct error *err) {
    const struct column_defs *dimensions = &schema->dimensions;
    return (dimensions->count > 1 ? dimensions->items[1].since : 0) == model->os_since ||
           error_set(err, ERR_MISMATCH, "the store has other dimensions");
}

static bool check_the_rest(struct store *store, const struct model *model, struct error *err) {
    struct buffer stored = {0};
    if (!store_read_checkpoint(store, TEXT("source"), &stored, err)) return false;
    const uint32_t offsets = stored.size ? load_u32(stored.data) : 0;
    buffer_free(&stored);
    if (offsets != model->offsets)
        return error_set(err, ERR_MISMATCH, "the checkpoint is not that of the rows");
    size_t logged = 0;
    for (unsigned ad = 0; ad < ADS; ad++) logged += model->rejects.of[ad];
    struct logged_rejects rejects = {0};
    const bool ok =
        store_read_rejects(store, 1000, &rejects, err) &&
        (rejects.list.count >= logged || error_set(err, ERR_MISMATCH, "a reject is lost"));
    logged_rejects_free(&rejects);
    return ok;
}

bool world_matches(struct store *store, const struct model *model, struct error *err) {
    struct engine engine;
    engine_init(&engine, store, NULL, (struct query_limits){5000, 5000, 600000});
    struct snapshot *snapshot = store_snapshot(store);
    const struct session session = {
        .engine = &engine, .snapshot = snapshot, .began_ms = clock_steady_ms()};
    bool ok = check_schema(store_schema(store), model, err) && check_ids(store, model, err) &&
              profiles_match(store_catalog(store), snapshot, &model->profiles, err) &&
              check_stream(&session, model, err) && check_the_rest(store, model, err);
    for (unsigned run = 0; ok && run < RUNS; run++)
        ok = check_run(&session, run, &model->runs[run], err);
    for (unsigned day = 0; ok && day < DAYS; day++) ok = check_best(&session, model, day, err);
    snapshot_release(snapshot);
    return ok;
}

struct search {
    const struct model *model;
    struct error *err;
    bool found;
};

static void search_for(struct search *search, const char *name, const char *path,
                       struct text bytes) {
    if (!bytes.size || !memmem(bytes.data, bytes.size, name, strlen(name))) return;
    error_format(search->err, ERR_MISMATCH, "%s has the erased id %s", path, name);
    search->found = true;
}

static void search_bytes(struct search *search, const char *path, struct text bytes) {
    for (unsigned account = 1; account <= ACCOUNTS; account++) {
        if (has_bit(search->model->erased_accounts, account))
            search_for(search, account_names[account], path, bytes);
        if (has_bit(search->model->profiles.gone_campaigns, account))
            search_for(search, campaign_name(account, OWN_CAMPAIGN), path, bytes);
    }
    for (unsigned ad = 0; ad < ADS; ad++)
        if (has_bit(search->model->gone_ads, ad)) search_for(search, ad_names[ad], path, bytes);
}

/* Compression can hide an id, so whatever looks like a journal's record is unpacked too. */
static void search_file(void *search, const char *path, struct text bytes) {
    search_bytes(search, path, bytes);
    if (bytes.size < JOURNAL_HEADER_BYTES) return;
    struct buffer plain = {0};
    struct error ignored;
    for (struct cursor in = cursor_over(text_after(bytes, JOURNAL_HEADER_BYTES));;) {
        cursor_u64(&in); /* the checksum */
        const struct text record = cursor_text(&in, cursor_u32(&in));
        if (in.failed) break;
        if (decompress_into(&plain, record, &ignored))
            search_bytes(search, path, buffer_text(&plain));
    }
    buffer_free(&plain);
}

bool world_has_forgotten(struct store *store, const struct disk *disk, const char *directory,
                         const struct model *model, struct error *err) {
    struct snapshot *snapshot = store_snapshot(store);
    const bool is_erasing = snapshot->erasing.ordinal;
    snapshot_release(snapshot);
    if (is_erasing) return error_set(err, ERR_MISMATCH, "an erasure is unfinished");
    struct search search = {.model = model, .err = err};
    if (model->erased_accounts || model->gone_ads)
        disk_each_file(disk, directory, search_file, &search);
    return !search.found;
}
