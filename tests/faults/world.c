/* Opens a store, and takes steps on it. */
#include "query/dump/carry.h"
#include "storage/base/time/clock.h"
#include "tests/faults/world_cells.h"

#include <stdio.h>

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
uint64_t world_digest_elsewhere(const struct step *step) {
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
