#include "storage/write/admit.h"

#include "storage/base/time/instant.h"
#include "storage/model/sort.h"
#include "storage/segment/lookup.h"

enum { TASK_ROWS = 8192, PREFETCH_ROWS = 32, FEWEST_ROWS_TO_ORDER = 256 };

struct admission {
    struct catalog *catalog;
    const struct catalog *stored; /* the same, unless this is a trial */
    const struct run_list *runs;  /* for the stream */
    struct batch *batch;
    int64_t floor;
    const struct run *run; /* NULL for the stream */
    uint32_t *first_rows;  /* for a run, by ad: the batch's first admitted row of it, + 1 */
    uint8_t *admitted;
    uint8_t *barred; /* a flag for each row that must have no effect, not even on the catalog */
};

static bool names_other(const struct catalog *catalog, const struct row_ids *row, enum id_kind kind,
                        uint32_t owner) {
    return !id_is_null(row->ids[kind]) &&
           !id_equal(row->ids[kind], catalog_id(catalog, kind, owner));
}

static bool check_owner(const struct admission *admission, size_t i, struct ad_key owner,
                        bool is_streams) {
    const struct row_ids *row = &admission->batch->ids.items[i];
    const struct catalog *catalog = admission->catalog;
    enum id_kind kind = ID_ACCOUNT;
    if (!names_other(catalog, row, kind, owner.account)) {
        kind = ID_CAMPAIGN;
        if (!names_other(catalog, row, kind, owner.campaign)) return true;
    }
    /* A click can't be sent again with the right owner, as a total can. */
    if (admission->batch->kind == BATCH_INCREMENTS) {
        admission->batch->other_owners++;
        return true;
    }
    const struct id_string ad = id_string(row->ids[ID_AD]);
    batch_reject_row(admission->batch, i, REJECT_OWNER_CONFLICT,
                     "%s %s is not the owner of ad %s, which has account %s and campaign %s%s%s%s",
                     id_kind_name(kind), id_string(row->ids[kind]).text, ad.text,
                     id_string(catalog_id(catalog, ID_ACCOUNT, owner.account)).text,
                     id_string(catalog_id(catalog, ID_CAMPAIGN, owner.campaign)).text,
                     is_streams ? "; to move the ad, use PUT /v1/ads/" : " in this run",
                     is_streams ? ad.text : "", is_streams ? "/owner" : "");
    return false;
}

/* Changes the account and the campaign of `key` to those that the row names. */
static bool take_named(struct catalog *catalog, const struct row_ids *row, struct ad_key *key,
                       struct error *err) {
    return (id_is_null(row->ids[ID_ACCOUNT]) ||
            catalog_intern(catalog, ID_ACCOUNT, row->ids[ID_ACCOUNT], &key->account, err)) &&
           (id_is_null(row->ids[ID_CAMPAIGN]) ||
            catalog_intern(catalog, ID_CAMPAIGN, row->ids[ID_CAMPAIGN], &key->campaign, err));
}

static bool admit_to_stream(struct admission *admission, size_t i, struct ad_key *key,
                            struct error *err) {
    struct batch *batch = admission->batch;
    const struct row_ids *row = &batch->ids.items[i];
    const int64_t start = batch_start(batch, i);
    if (start < admission->floor) {
        batch_reject_row(batch, i, REJECT_EXPIRED,
                         "start %s has expired: the minutes before %s are gone",
                         instant_utc(start).text, instant_utc(admission->floor).text);
        admission->admitted[i] = 0;
        return true;
    }
    if (!catalog_intern(admission->catalog, ID_AD, row->ids[ID_AD], &key->ad, err)) return false;
    if (catalog_owner(admission->catalog, key->ad, key)) {
        admission->admitted[i] = check_owner(admission, i, *key, true);
        return true;
    }
    return take_named(admission->catalog, row, key, err) &&
           catalog_place(admission->catalog, *key, true, err);
}

static bool run_has_ad(const struct run *run, struct ad_key key, bool *found, struct error *err) {
    const struct level *level = run_rows(run);
    *found = false;
    for (size_t i = 0; i < level->count && !*found; i++)
        if (!lookup_has_ad(level->items[i].segment, key, found, err)) return false;
    return true;
}

/* Files the ad under `key`, unless earlier parts of the run have it under another, which `key` then
 * becomes. Nearly every ad has only ever had one key, and then nothing is looked up. */
static bool file_in_run(struct admission *admission, struct ad_key *key, struct error *err) {
    struct ad_key other;
    bool placed = false, found = false;
    for (uint32_t position = 0;
         !found && catalog_next_key(admission->catalog, key->ad, &position, &other);) {
        if (ad_key_compare(other, *key) == 0)
            placed = true;
        else if (!run_has_ad(admission->run, other, &found, err))
            return false;
    }
    if (found) *key = other;
    return found || placed || catalog_place(admission->catalog, *key, false, err);
}

static bool admit_to_run(struct admission *admission, size_t i, struct ad_key *key,
                         struct error *err) {
    const struct row_ids *row = &admission->batch->ids.items[i];
    if (!catalog_intern(admission->catalog, ID_AD, row->ids[ID_AD], &key->ad, err)) return false;
    const bool is_copy = admission->batch->is_copy;
    const bool is_streams = !is_copy && catalog_owner(admission->catalog, key->ad, key) &&
                            admission->run->spec.kind == RUN_CORRECTION;
    if (catalog_has_erasures(admission->stored) && !is_streams &&
        id_is_erased(catalog_id(admission->catalog, ID_CAMPAIGN, key->campaign)))
        key->campaign = 0;
    if (is_streams) admission->admitted[i] = check_owner(admission, i, *key, true);
    if (!admission->admitted[i]) return true;
    uint32_t *first_row = &admission->first_rows[key->ad];
    if (*first_row)
        *key = rows_ad_key(&admission->batch->rows, *first_row - 1);
    else if (!take_named(admission->catalog, row, key, err) || !file_in_run(admission, key, err))
        return false;
    if (!*first_row) *first_row = (uint32_t)i + 1;
    if (!is_streams && !is_copy) admission->admitted[i] = check_owner(admission, i, *key, false);
    return true;
}

static void set_key(struct rows *rows, size_t i, struct ad_key key) {
    rows->key[KEY_ACCOUNT][i] = key.account;
    rows->key[KEY_CAMPAIGN][i] = key.campaign;
    rows->key[KEY_AD][i] = key.ad;
}

/* Nearly every row of the stream is of a known ad. Those change nothing in the catalog, so all
 * cores can admit them (bench: ingest). */
static bool admit_known_ads(void *context, size_t task, struct error *err) {
    (void)err;
    const struct admission *admission = context;
    struct batch *batch = admission->batch;
    const size_t end = min_u64((task + 1) * TASK_ROWS, batch->rows.count);
    for (size_t first = task * TASK_ROWS; first < end; first += CATALOG_RECOGNISED_ROWS) {
        const size_t count = min_u64(end - first, CATALOG_RECOGNISED_ROWS);
        struct ad_key keys[CATALOG_RECOGNISED_ROWS];
        catalog_recognise(admission->catalog, batch->ids.items + first, count, keys);
        for (size_t i = first; i < first + count; i++) {
            set_key(&batch->rows, i, keys[i - first]);
            admission->admitted[i] =
                keys[i - first].ad && batch_start(batch, i) >= admission->floor;
        }
    }
    return true;
}

static void prefetch_ahead(const struct admission *admission, size_t i) {
    const size_t ahead = i + PREFETCH_ROWS;
    if (ahead < admission->batch->rows.count && !admission->admitted[ahead])
        catalog_prefetch(admission->catalog, &admission->batch->ids.items[ahead]);
}

/* As in a rollup, a click that names no owner leaves the choice to any beside it that does. */
static bool yields_choice_of_owner(const struct batch *batch, size_t i) {
    const struct id *ids = batch->ids.items[i].ids;
    return batch->kind == BATCH_INCREMENTS && id_is_null(ids[ID_ACCOUNT]) &&
           id_is_null(ids[ID_CAMPAIGN]);
}

/* Lists the campaign and the number of each row that is the first to name a new ad. */
static bool list_new_ads(const struct admission *admission, struct rows *firsts,
                         struct error *err) {
    const struct batch *batch = admission->batch;
    struct interner seen = {0};
    bool ok = true;
    for (uint32_t i = 0; ok && i < batch->rows.count; i++) {
        prefetch_ahead(admission, i);
        if (admission->admitted[i] || admission->barred[i] ||
            batch_start(batch, i) < admission->floor || yields_choice_of_owner(batch, i))
            continue;
        const struct id *ids = batch->ids.items[i].ids;
        const size_t seen_before = seen.texts.count;
        char digits[U64_DIGITS];
        uint32_t number;
        if (catalog_find(admission->catalog, ID_AD, ids[ID_AD], &number)) continue;
        ok = interner_add(&seen, id_text(ids[ID_AD], digits), &number, err);
        if (!ok || seen.texts.count == seen_before) continue;
        ok = rows_reserve(firsts, 1, err) &&
             catalog_intern(admission->catalog, ID_CAMPAIGN, ids[ID_CAMPAIGN],
                            &firsts->key[0][firsts->count], err);
        if (ok) firsts->key[1][firsts->count++] = i;
    }
    interner_free(&seen);
    return ok;
}

/* A large batch's new ads are numbered campaign by campaign, which makes their owners much cheaper
 * to store (bench: bytes on disk). */
static bool admit_new_ads(struct admission *admission, struct error *err) {
    const struct batch *batch = admission->batch;
    if (admission->run || (batch->rows.count < FEWEST_ROWS_TO_ORDER && batch->kind == BATCH_TOTALS))
        return true;
    struct rows firsts = {.keys = 2};
    struct sorter sorter = {0};
    bool ok =
        list_new_ads(admission, &firsts, err) && sort_rows(&sorter, &firsts, COMBINE_SUM, err);
    for (size_t n = 0; ok && n < firsts.count; n++) {
        const uint32_t i = firsts.key[1][n],
                       ahead = firsts.key[1][min_u64(n + PREFETCH_ROWS, firsts.count - 1)];
        catalog_prefetch(admission->catalog, &admission->batch->ids.items[ahead]);
        struct ad_key key = {0};
        admission->admitted[i] = 1;
        ok = admit_to_stream(admission, i, &key, err);
        set_key(&admission->batch->rows, i, key);
    }
    sorter_free(&sorter);
    rows_free(&firsts);
    return ok;
}

/* In order, since an ad's first row fixes its owner. */
static bool admit_the_rest(struct admission *admission, struct error *err) {
    struct batch *batch = admission->batch;
    for (size_t i = 0; i < batch->rows.count; i++) {
        prefetch_ahead(admission, i);
        if (admission->barred[i]) admission->admitted[i] = 0;
        if (admission->barred[i] || admission->admitted[i]) continue;
        struct ad_key key = {0};
        admission->admitted[i] = 1;
        if (!(admission->run ? admit_to_run : admit_to_stream)(admission, i, &key, err))
            return false;
        set_key(&batch->rows, i, key);
    }
    return true;
}

static void bar_superseded(struct admission *admission) {
    struct batch *batch = admission->batch;
    if (!batch->source) return;
    batch->source->flag_superseded(batch->source, admission->runs, batch, admission->barred);
    for (size_t i = 0; i < batch->rows.count; i++) batch->superseded += admission->barred[i];
}

/* A final run has no replays to count twice, so it may have a dimension at any time. */
static void bar_early_values(struct admission *admission, unsigned dimension) {
    struct batch *batch = admission->batch;
    const struct column_def *def = &batch->schema->dimensions.items[dimension];
    if (!def->since || (admission->run && admission->run->spec.kind == RUN_FINAL)) return;
    for (size_t i = 0; i < batch->rows.count; i++) {
        if (batch_start(batch, i) >= def->since || admission->barred[i]) continue;
        const uint32_t code = batch->rows.key[KEY_DIMENSIONS + dimension][i];
        const struct text value = batch->values[dimension].texts.items[code];
        if (!value.size) continue;
        admission->barred[i] = 1;
        batch_reject_row(batch, i, REJECT_TOO_EARLY,
                         "%s \"%.*s\" is too early: rows have that dimension only since %s; send "
                         "the total of %s without it",
                         def->name, TEXT_SHOWN(value), instant_utc(def->since).text,
                         instant_utc(batch_start(batch, i)).text);
    }
}

static bool is_erased(const struct admission *admission, const struct row_ids *row) {
    const bool names_owner = admission->batch->is_copy || !id_is_null(row->ids[ID_ACCOUNT]);
    return catalog_bars(admission->stored, row,
                        names_owner && admission->run && admission->run->spec.kind == RUN_FINAL);
}

/* The catalog recognises no erased ad, so the rows that are admitted already need no check. */
static void bar_erased(struct admission *admission) {
    struct batch *batch = admission->batch;
    if (!catalog_has_erasures(admission->stored)) return;
    for (size_t i = 0; i < batch->rows.count; i++) {
        const struct row_ids *row = &batch->ids.items[i];
        if (admission->admitted[i] || admission->barred[i] || !is_erased(admission, row)) continue;
        admission->barred[i] = 1;
        batch_reject_row(batch, i, REJECT_ERASED, ERASED_MESSAGE);
        for (unsigned m = 0; m < batch->rows.measures; m++)
            batch->erased[m] = sum_add(batch->erased[m], batch->rows.measure[m][i]);
    }
}

static bool admit(struct admission *admission, struct pool *helpers, struct error *err) {
    struct batch *batch = admission->batch;
    const size_t count = batch->rows.count,
                 tasks = admission->run ? 0 : divide_up(count, TASK_ROWS);
    admission->admitted = allocate(2, count, err);
    if (!admission->admitted) return false;
    admission->barred = admission->admitted + count;
    bool ok = pool_for_each(helpers, tasks, admit_known_ads, admission, err);
    if (ok) {
        bar_superseded(admission);
        bar_erased(admission);
        for (unsigned d = 0; d < batch->schema->dimensions.count; d++)
            bar_early_values(admission, d);
    }
    ok = ok && admit_new_ads(admission, err) && admit_the_rest(admission, err);
    if (ok) batch_keep(batch, admission->admitted);
    batch->accepted = batch->rows.count;
    free(admission->admitted);
    return ok;
}

static struct admission stream_admission(struct catalog *catalog, const struct snapshot *snapshot,
                                         struct batch *batch) {
    return (struct admission){.catalog = catalog,
                              .stored = catalog,
                              .runs = snapshot->runs,
                              .batch = batch,
                              .floor = snapshot->floors[TIER_MINUTE]};
}

bool admit_stream_rows(struct catalog *catalog, const struct snapshot *snapshot,
                       struct batch *batch, struct pool *helpers, struct error *err) {
    struct admission admission = stream_admission(catalog, snapshot, batch);
    return admit(&admission, helpers, err);
}

static bool copy_owner(const struct catalog *from, struct id ad, struct catalog *to,
                       struct error *err) {
    struct ad_key key;
    uint32_t ordinal;
    if (catalog_find(to, ID_AD, ad, &ordinal) || !catalog_find(from, ID_AD, ad, &ordinal) ||
        !catalog_owner(from, ordinal, &key))
        return true;
    return catalog_intern(to, ID_ACCOUNT, catalog_id(from, ID_ACCOUNT, key.account), &key.account,
                          err) &&
           catalog_intern(to, ID_CAMPAIGN, catalog_id(from, ID_CAMPAIGN, key.campaign),
                          &key.campaign, err) &&
           catalog_intern(to, ID_AD, ad, &key.ad, err) && catalog_place(to, key, true, err);
}

bool admit_start_trial(const struct catalog *stored, const struct batch *batch,
                       struct catalog **scratch, struct error *err) {
    bool ok = catalog_create(scratch, err);
    for (size_t i = 0; ok && i < batch->ids.count; i++)
        ok = copy_owner(stored, batch->ids.items[i].ids[ID_AD], *scratch, err);
    return ok;
}

bool admit_on_trial(const struct catalog *catalog, const struct snapshot *snapshot,
                    struct batch *batch, struct error *err) {
    struct catalog *scratch = NULL;
    bool ok = admit_start_trial(catalog, batch, &scratch, err);
    struct admission admission = stream_admission(scratch, snapshot, batch);
    admission.stored = catalog;
    ok = ok && admit(&admission, NULL, err);
    catalog_free(scratch);
    return ok;
}

bool admit_run_rows(struct catalog *catalog, const struct run *run, struct batch *batch,
                    struct error *err) {
    struct admission admission = {
        .catalog = catalog, .stored = catalog, .batch = batch, .run = run};
    admission.first_rows =
        allocate(catalog_count(catalog, ID_AD) + batch->rows.count, sizeof(uint32_t), err);
    const bool ok = admission.first_rows && admit(&admission, NULL, err);
    free(admission.first_rows);
    return ok;
}

/* Sets the owner in `key`, which has the ad. An ad that only runs have had keeps their campaign,
 * unless the profile names one. */
static bool fix_owner(struct catalog *catalog, const struct row_ids *row, struct ad_key *key,
                      struct error *err) {
    if (!take_named(catalog, row, key, err)) return false;
    if (!key->campaign) catalog_key_under(catalog, key->ad, key->account, key);
    return catalog_place(catalog, *key, true, err);
}

/* Another node's profile may be that of a former account, and then changes no owner. */
static bool admit_copy(struct catalog *catalog, const struct row_ids *row, struct ad_key *key,
                       struct error *err) {
    *key = (struct ad_key){.ad = key->ad};
    return take_named(catalog, row, key, err) &&
           (catalog_key_under(catalog, key->ad, key->account, key) ||
            catalog_place(catalog, *key, false, err));
}

bool admit_profile(struct catalog *catalog, const struct catalog *stored, struct batch *batch,
                   size_t i, struct ad_key *key, struct error *err) {
    const struct row_ids *row = &batch->ids.items[i];
    *key = (struct ad_key){0};
    if (catalog_has_erasures(stored) && catalog_bars(stored, row, batch->is_copy)) {
        batch_reject_row(batch, i, REJECT_ERASED, ERASED_MESSAGE);
        return true;
    }
    if (id_is_null(row->ids[ID_AD])) return take_named(catalog, row, key, err);
    if (!catalog_intern(catalog, ID_AD, row->ids[ID_AD], &key->ad, err)) return false;
    if (!catalog_owner(catalog, key->ad, key)) return fix_owner(catalog, row, key, err);
    if (batch->is_copy) return admit_copy(catalog, row, key, err);
    const struct admission admission = {.catalog = catalog, .batch = batch};
    if (!check_owner(&admission, i, *key, true)) *key = (struct ad_key){0};
    return true;
}
