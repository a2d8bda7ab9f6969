#include "query/reconcile/breakdown.h"

#include "storage/base/checksum.h"

struct breakdown breakdown_of_run(const struct session *session, const struct run *run,
                                  struct source against) {
    struct breakdown breakdown = {
        .session = *session,
        .range = run->spec.range,
        .sources = {[SIDE_RUN] = {.kind = SOURCE_RUN}, [SIDE_AGAINST] = against},
        .side_count = SIDES};
    memcpy(breakdown.sources[SIDE_RUN].run, run->spec.id.data, run->spec.id.size);
    return breakdown;
}

static bool add_up(const struct breakdown *breakdown, enum side side, unsigned id_count,
                   struct filters filters, struct sums *result, struct error *err) {
    const struct query_spec spec = {
        .time = {.range = breakdown->range, .zone = zone_utc(), .granularity = BY_TOTAL},
        .filters = filters,
        .group_count = id_count,
        .groups = {ID_ACCOUNT, ID_CAMPAIGN},
        .source = breakdown->sources[side]};
    return session_answer(&breakdown->session, &spec, result, err) && sums_sort(result, err) &&
           sums_add_up(result, err);
}

/* A staged run only rises, and a committed one only falls, by an erasure. So the ids of the runs
 * that were read, and their totals, stand for all their rows. */
static uint64_t fingerprint_result(const struct sums *result, uint64_t seed) {
    for (size_t i = 0; i < result->runs.count; i++) seed = checksum(result->runs.items[i], seed);
    return checksum((struct text){(const char *)result->totals, sizeof result->totals}, seed);
}

static bool summarise_side(const struct breakdown *breakdown, enum side side,
                           struct breakdown_summary *summary, struct warnings *warnings,
                           struct error *err) {
    struct sums result = {0};
    bool ok = add_up(breakdown, side, 0, (struct filters){0}, &result, err);
    if (ok) {
        memcpy(summary->totals.sums[side], result.totals, sizeof result.totals);
        summary->is_final[side] = result.final[0];
        if (breakdown->sources[side].kind != SOURCE_STREAM)
            summary->fingerprint = fingerprint_result(&result, summary->fingerprint);
        struct warnings relevant = result.warnings;
        relevant.messages[WARN_COARSE_RUN] = NULL;
        ok = warnings_add_all(warnings, &relevant, err);
    }
    sums_free(&result);
    return ok;
}

bool breakdown_summarise(const struct breakdown *breakdown, struct breakdown_summary *summary,
                         struct warnings *warnings, struct error *err) {
    const int64_t question[] = {breakdown->range.from, breakdown->range.to, breakdown->by_campaign,
                                store_schema(breakdown->session.engine->store)->measures.count};
    *summary = (struct breakdown_summary){
        .fingerprint = checksum((struct text){(const char *)question, sizeof question}, 0)};
    for (enum side side = 0; side < breakdown->side_count; side++)
        if (!summarise_side(breakdown, side, summary, warnings, err)) return false;
    return true;
}

/* Ids that follow each other in order: of accounts, or of campaigns to look for in one account. */
struct slice {
    enum id_kind kind;
    struct id account;      /* if they are campaigns */
    const struct id *after; /* NULL if they are the first */
    LIST(struct id) ids;
    bool has_more; /* the catalog has ids beyond them */
};

static int compare_ids(const void *a, const void *b) {
    return id_compare(*(const struct id *)a, *(const struct id *)b);
}

static void keep_lowest(struct slice *slice, size_t count) {
    list_sort(&slice->ids, compare_ids);
    slice->has_more |= slice->ids.count > count;
    slice->ids.count = min_u64(slice->ids.count, count);
}

/* The catalog is in order of arrival, so this passes over all of it. It holds no more than twice
 * `count` ids at a time. */
static bool choose_ids(struct slice *slice, const struct catalog *catalog, size_t count,
                       struct error *err) {
    const uint32_t known = catalog_count(catalog, slice->kind);
    for (uint32_t ordinal = 0; ordinal < known; ordinal++) {
        const struct id id = catalog_id(catalog, slice->kind, ordinal);
        if ((slice->after && id_compare(id, *slice->after) <= 0) ||
            (slice->has_more && id_compare(id, slice->ids.items[count - 1]) > 0))
            continue;
        if (!list_push(&slice->ids, id, err)) return false;
        if (slice->ids.count == 2 * count) keep_lowest(slice, count);
    }
    keep_lowest(slice, count);
    return true;
}

static bool require_ids(struct filters *filters, enum id_kind kind, const struct id *ids,
                        size_t count, struct error *err) {
    struct filter *filter = filters_add(filters, kind, false, err);
    if (!filter) return false;
    char digits[U64_DIGITS];
    for (size_t i = 0; i < count; i++)
        if (!interner_add(&filter->values, id_text(ids[i], digits), &(uint32_t){0}, err))
            return false;
    return true;
}

static void clear_results(struct sums results[SIDES]) {
    for (enum side side = 0; side < SIDES; side++) {
        sums_free(&results[side]);
        results[side] = (struct sums){0};
    }
}

static bool query_slice(const struct breakdown *breakdown, const struct slice *slice,
                        struct sums results[SIDES], struct error *err) {
    const bool has_every_id = !slice->after && !slice->has_more;
    struct filters filters = {0};
    bool ok =
        (slice->kind == ID_ACCOUNT || require_ids(&filters, ID_ACCOUNT, &slice->account, 1, err)) &&
        (has_every_id ||
         require_ids(&filters, slice->kind, slice->ids.items, slice->ids.count, err));
    for (enum side side = 0; ok && side < breakdown->side_count; side++)
        ok = add_up(breakdown, side, breakdown_id_count(breakdown), filters, &results[side], err);
    filters_free(&filters);
    return ok;
}

/* Halves the slice until its lines are within the limits of a query, or it has only one id. */
static bool query_what_fits(const struct breakdown *breakdown, struct slice *slice,
                            struct sums results[SIDES], struct error *err) {
    while (!query_slice(breakdown, slice, results, err)) {
        if (err->code != ERR_TOO_LARGE || slice->ids.count <= 1) return false;
        clear_results(results);
        slice->ids.count /= 2;
        slice->has_more = true;
    }
    return true;
}

struct page {
    struct breakdown *breakdown;
    line_visitor *visit;
    void *context;
    size_t slice_size;
    uint64_t line_count;
    struct breakdown_line last; /* of those visited */
};

static struct id id_at(const struct sums *result, enum id_kind kind, size_t row) {
    return sums_label(result, kind, row).id;
}

/* Which side's next row comes first. A side that has none left comes last. */
static int compare_sides(const struct sums results[SIDES], const size_t next[SIDES],
                         unsigned id_count) {
    int order = (next[SIDE_RUN] == results[SIDE_RUN].rows.count) -
                (next[SIDE_AGAINST] == results[SIDE_AGAINST].rows.count);
    for (enum id_kind kind = 0; !order && kind < id_count; kind++)
        order = id_compare(id_at(&results[SIDE_RUN], kind, next[SIDE_RUN]),
                           id_at(&results[SIDE_AGAINST], kind, next[SIDE_AGAINST]));
    return order;
}

static struct breakdown_line take_line(const struct sums results[SIDES], size_t next[SIDES],
                                       unsigned id_count) {
    const int order = compare_sides(results, next, id_count);
    struct breakdown_line line = {0};
    for (enum side side = 0; side < SIDES; side++) {
        if (side == SIDE_RUN ? order > 0 : order < 0) continue;
        const size_t row = next[side]++;
        for (enum id_kind kind = 0; kind < id_count; kind++)
            line.ids[kind] = id_at(&results[side], kind, row);
        for (unsigned m = 0; m < results[side].rows.measures; m++)
            line.sums[side][m] = results[side].rows.measure[m][row];
    }
    return line;
}

static void move_past(struct breakdown *breakdown, unsigned id_count, struct id account,
                      struct id campaign) {
    breakdown->position = (struct breakdown_position){id_count, {account, campaign}};
}

static void move_past_slice(const struct page *page, const struct slice *slice) {
    struct breakdown *breakdown = page->breakdown;
    if (slice->has_more) {
        const struct id last =
            page->line_count ? page->last.ids[slice->kind] : slice->ids.items[slice->ids.count - 1];
        if (slice->kind == ID_ACCOUNT)
            move_past(breakdown, 1, last, (struct id){0});
        else
            move_past(breakdown, 2, slice->account, last);
    } else if (slice->kind == ID_CAMPAIGN) {
        move_past(breakdown, 1, slice->account, (struct id){0});
    } else {
        breakdown->is_finished = true;
    }
}

/* Joins the results, which are both in order of id. */
static bool visit_slice(struct page *page, const struct slice *slice,
                        const struct sums results[SIDES], struct error *err) {
    struct breakdown *breakdown = page->breakdown;
    const unsigned id_count = breakdown_id_count(breakdown);
    size_t next[SIDES] = {0};
    while (next[SIDE_RUN] < results[SIDE_RUN].rows.count ||
           next[SIDE_AGAINST] < results[SIDE_AGAINST].rows.count) {
        if (breakdown->most_lines && page->line_count == breakdown->most_lines) {
            move_past(breakdown, id_count, page->last.ids[ID_ACCOUNT], page->last.ids[ID_CAMPAIGN]);
            return true;
        }
        page->last = take_line(results, next, id_count);
        page->line_count++;
        if (!page->visit(page->context, &page->last, err)) return false;
    }
    move_past_slice(page, slice);
    return true;
}

/* An account that has too many campaigns for one query is itself read in slices. */
static bool read_slice(struct page *page, struct slice slice, struct error *err) {
    const struct breakdown *breakdown = page->breakdown;
    const struct catalog *catalog = store_catalog(breakdown->session.engine->store);
    struct sums results[SIDES] = {0};
    bool ok = choose_ids(&slice, catalog, page->slice_size, err) &&
              query_what_fits(breakdown, &slice, results, err);
    if (ok)
        ok = visit_slice(page, &slice, results, err);
    else if (err->code == ERR_TOO_LARGE && slice.kind == ID_ACCOUNT && slice.ids.count == 1)
        ok = breakdown->by_campaign &&
             read_slice(page, (struct slice){.kind = ID_CAMPAIGN, .account = slice.ids.items[0]},
                        err);
    clear_results(results);
    free(slice.ids.items);
    return ok;
}

bool breakdown_next_page(struct breakdown *breakdown, line_visitor *visit, void *context,
                         struct error *err) {
    struct page page = {.breakdown = breakdown, .visit = visit, .context = context};
    page.slice_size = min_u64(breakdown->most_lines ? breakdown->most_lines : LONGEST_PAGE,
                              breakdown->session.engine->limits.rows);
    while (!page.line_count && !breakdown->is_finished) {
        const struct breakdown_position at = breakdown->position;
        const enum id_kind kind = at.id_count == 2 ? ID_CAMPAIGN : ID_ACCOUNT;
        const struct slice slice = {.kind = kind,
                                    .account = at.ids[ID_ACCOUNT],
                                    .after = at.id_count ? &at.ids[kind] : NULL};
        if (!read_slice(&page, slice, err)) return false;
        /* Most of the catalog may have no clicks in the range, so look further each time. */
        if (page.slice_size < LONGEST_PAGE) page.slice_size *= 2;
    }
    return true;
}
