/* Gives each id of a page its name. A name belongs to an account, so a row's name is the one that
 * the accounts of its figures give. Mostly the row, the filters or the catalog show that there is
 * just one. For the other rows, the engine is asked again, with the account as one more group. */
#include "query/profile_view.h"
#include "query/report/steps.h"
#include "storage/segment/format/bitmap.h"

struct naming {
    const struct session *session;
    const struct report_spec *spec;
    struct report *report;
    struct profile_view view;
    int groups[ID_KINDS]; /* where each kind is among the report's, or -1 */
    LIST(uint32_t) doubtful_rows;
};

/* 0 if the row has no such id. */
static uint32_t ordinal_in(const struct naming *naming, size_t row, enum id_kind kind) {
    uint32_t ordinal;
    return naming->groups[kind] >= 0 &&
                   catalog_find(
                       naming->view.catalog, kind,
                       sums_label(&naming->report->sums, (unsigned)naming->groups[kind], row).id,
                       &ordinal)
               ? ordinal
               : 0;
}

static bool ad_has_sole_account(const struct catalog *catalog, uint32_t ad, uint32_t *account) {
    struct ad_key key = {0};
    uint32_t position = 0;
    catalog_next_key(catalog, ad, &position, &key);
    *account = key.account;
    while (position && catalog_next_key(catalog, ad, &position, &key))
        if (key.account != *account) return false;
    return true;
}

static bool find_sole_account(const struct naming *naming, size_t row, uint32_t *account) {
    const struct catalog *catalog = naming->view.catalog;
    *account = ordinal_in(naming, row, ID_ACCOUNT);
    if (naming->groups[ID_ACCOUNT] >= 0 || profile_view_sole_account(&naming->view, account))
        return true;
    const uint32_t ad = ordinal_in(naming, row, ID_AD),
                   campaign = ordinal_in(naming, row, ID_CAMPAIGN);
    return (!ad && !campaign) || (ad && ad_has_sole_account(catalog, ad, account)) ||
           (campaign && catalog_sole_account(catalog, campaign, account));
}

/* After the row's first account, a name stays only if this one gives the same. */
static void name_row(const struct naming *naming, size_t row, uint32_t account, bool is_first) {
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        if (naming->groups[kind] < 0) continue;
        const struct profile profile =
            profile_view_get(&naming->view, kind, account, ordinal_in(naming, row, kind));
        const struct text given = profile_text(&profile, PROFILE_NAME);
        struct text *name = &naming->report->names[naming->groups[kind]][row];
        *name = is_first || text_equal(*name, given) ? given : (struct text){0};
    }
}

/* `by_account` is sorted, and has the report's groups and then the account. */
static void name_doubtful_row(const struct naming *naming, const struct sums *by_account,
                              size_t row) {
    const struct sums *sums = &naming->report->sums;
    const unsigned groups = naming->spec->query.group_count;
    size_t first = 0;
    for (size_t end = by_account->rows.count; first < end;) {
        const size_t middle = (first + end) / 2;
        if (sums_compare_rows(by_account, middle, sums, row, groups) < 0)
            first = middle + 1;
        else
            end = middle;
    }
    for (size_t i = first;
         i < by_account->rows.count && sums_compare_rows(by_account, i, sums, row, groups) == 0;
         i++) {
        uint32_t account;
        catalog_find(naming->view.catalog, ID_ACCOUNT, sums_label(by_account, groups, i).id,
                     &account);
        name_row(naming, row, account, i == first);
    }
}

/* The same report, of just `ids`, by account too. */
static bool gather_by_account(const struct naming *naming, struct filter ids, struct report *out,
                              struct error *err) {
    struct report_spec spec = *naming->spec;
    struct query_spec *query = &spec.query;
    spec.chooses_granularity = false;
    query->time.granularity = naming->report->granularity;
    query->groups[query->group_count++] = ID_ACCOUNT;
    query->top = (struct top){0};
    query->has_no_row_limit = true;
    query->filters = (struct filters){0};
    const bool ok = filters_borrow(&query->filters, &naming->spec->query.filters, err) &&
                    list_push(&query->filters, ids, err) &&
                    report_gather(naming->session, &spec, out, err) && sums_sort(&out->sums, err);
    free(query->filters.items);
    return ok;
}

static bool name_doubtful_rows(const struct naming *naming, struct error *err) {
    if (naming->session->effort == EFFORT_LOOP) return effort_exceeded(err); /* a second query */
    const enum id_kind kind = naming->groups[ID_AD] >= 0 ? ID_AD : ID_CAMPAIGN;
    roaring_bitmap_t *ordinals = roaring_bitmap_create();
    if (!ordinals) return error_nomem(err);
    for (size_t i = 0; i < naming->doubtful_rows.count; i++)
        roaring_bitmap_add(ordinals, ordinal_in(naming, naming->doubtful_rows.items[i], kind));
    struct report by_account = {0};
    const bool ok = gather_by_account(naming, (struct filter){.field = kind, .ordinals = ordinals},
                                      &by_account, err);
    for (size_t i = 0; ok && i < naming->doubtful_rows.count; i++)
        name_doubtful_row(naming, &by_account.sums, naming->doubtful_rows.items[i]);
    report_free(&by_account);
    bitmap_free(ordinals);
    return ok;
}

static bool name_rows(struct naming *naming, struct error *err) {
    const size_t count = naming->report->sums.rows.count;
    for (uint32_t row = 0, account; row < count; row++)
        if (find_sole_account(naming, row, &account))
            name_row(naming, row, account, true);
        else if (!list_push(&naming->doubtful_rows, row, err))
            return false;
    return !naming->doubtful_rows.count || name_doubtful_rows(naming, err);
}

bool report_name(const struct session *session, const struct report_spec *spec,
                 struct report *report, struct error *err) {
    struct naming naming = {.session = session, .spec = spec, .report = report};
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        const int g = naming.groups[kind] = spec_group_of(&spec->query, kind);
        if (g >= 0 &&
            !(report->names[g] = allocate(report->sums.rows.count, sizeof(struct text), err)))
            return false;
    }
    const bool ok = profile_view_open(&naming.view, session, &spec->query.filters, err) &&
                    name_rows(&naming, err);
    profile_view_close(&naming.view);
    free(naming.doubtful_rows.items);
    return ok;
}
