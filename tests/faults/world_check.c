/* Compares a store with the model. */
#include "query/engine.h"
#include "storage/base/compress.h"
#include "storage/base/fs/journal.h"
#include "storage/base/time/clock.h"
#include "tests/faults/world_cells.h"

#include <inttypes.h>
#include <stdio.h>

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
    const struct run_model *last = world_run_in_force(model, day);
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
