/* HAVING, ORDER BY, OFFSET and LIMIT. Only the rows up to the end of the page are ever sorted. */
#include "query/report/steps.h"
#include "storage/base/first_items.h"

struct ordering {
    const struct report_spec *spec;
    const struct sums *sums;
};

static struct fraction figure_at(const struct ordering *ordering, unsigned figure, uint32_t row) {
    uint64_t sums[MOST_MEASURES];
    row_sums(&ordering->sums->rows, row, sums);
    return figure_value(ordering->spec->figures, figure, sums);
}

/* A figure's factor and decimals are the same in every row, so the sums alone decide. A null ratio
 * comes last, whichever way the rest go. */
static inline int compare_figures(const struct ordering *ordering, struct sort_key key, uint32_t a,
                                  uint32_t b) {
    uint64_t *const *sums = ordering->sums->rows.measure;
    const struct ratio *ratio = figure_ratio(ordering->spec->figures, key.index);
    unsigned __int128 left = sums[ratio ? ratio->dividend : key.index][a],
                      right = sums[ratio ? ratio->dividend : key.index][b];
    if (ratio) {
        const uint64_t *divisors = sums[ratio->divisor];
        if (!divisors[a] || !divisors[b]) return !divisors[a] - !divisors[b];
        left *= divisors[b];
        right *= divisors[a];
    }
    return key.descends ? (left < right) - (left > right) : (left > right) - (left < right);
}

static int compare_by_key(const struct ordering *ordering, struct sort_key key, uint32_t a,
                          uint32_t b) {
    const struct sums *sums = ordering->sums;
    const struct rows *rows = &sums->rows;
    const int direction = key.descends ? -1 : 1;
    if (key.kind == SORT_BY_BUCKET)
        return direction * compare_u64(rows->key[0][a], rows->key[0][b]);
    if (key.kind == SORT_BY_FIGURE) return compare_figures(ordering, key, a, b);
    return direction *
           label_compare(sums_label(sums, key.index, a), sums_label(sums, key.index, b));
}

static int compare_rows(const void *left, const void *right, void *context) {
    const struct ordering *ordering = context;
    const struct page_spec *page = &ordering->spec->page;
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    for (unsigned i = 0; i < page->key_count; i++) {
        const int order = compare_by_key(ordering, page->keys[i], a, b);
        if (order) return order;
    }
    return sums_compare_rows(ordering->sums, a, ordering->sums, b,
                             ordering->spec->query.group_count);
}

static bool meets_conditions(const struct ordering *ordering, uint32_t row) {
    const struct page_spec *page = &ordering->spec->page;
    for (const struct condition *condition = page->conditions;
         condition < page->conditions + page->condition_count; condition++) {
        const struct fraction value = figure_at(ordering, condition->figure, row);
        if (!value.denominator) return false;
        const int order = fraction_compare(value, condition->bound);
        if (!(order < 0   ? condition->allows_below
              : order > 0 ? condition->allows_above
                          : condition->allows_equal))
            return false;
    }
    return true;
}

/* Drops the rows that `having` leaves out. */
static bool keep_matches(const struct ordering *ordering, struct report *report,
                         struct error *err) {
    const size_t count = report->sums.rows.count;
    uint8_t *flags = allocate_raw(count, sizeof *flags, err);
    if (!flags) return false;
    for (uint32_t row = 0; row < count; row++) flags[row] = meets_conditions(ordering, row);
    rows_keep(&report->sums.rows, flags);
    if (ordering->spec->compares) rows_keep(&report->previous, flags);
    free(flags);
    return true;
}

/* The next row from `row` on that its first figure alone doesn't put after the page; or `end`. Most
 * rows get no further (bench: reports). */
static uint32_t next_contender(const struct ordering *ordering, const struct first_items *first,
                               uint32_t row, uint32_t end) {
    const struct page_spec *page = &ordering->spec->page;
    const uint32_t *bound = first_items_bound(first);
    if (!bound || !page->key_count || page->keys[0].kind != SORT_BY_FIGURE) return row;
    while (row < end && compare_figures(ordering, page->keys[0], row, *bound) > 0) row++;
    return row;
}

static bool keep_page(const struct session *session, struct ordering *ordering, size_t count,
                      struct report *report, struct error *err) {
    enum { ROWS_BETWEEN_CHECKS = 1 << 16 };
    const uint64_t offset = ordering->spec->page.offset;
    struct first_items first = {.wanted = offset + count,
                                .item_size = sizeof(uint32_t),
                                .compare = compare_rows,
                                .context = ordering};
    bool ok = true;
    const uint32_t end = count ? (uint32_t)report->matched : 0;
    for (uint32_t row = 0, offers = 0;
         ok && (row = next_contender(ordering, &first, row, end)) < end; row++)
        ok = first_items_offer(&first, &row, err) &&
             (++offers % ROWS_BETWEEN_CHECKS || deadline_check(session_deadline(session), err));
    if (ok) first_items_sort(&first);
    const uint32_t *rows = ok && count ? (uint32_t *)first.items + offset : NULL;
    ok = ok && rows_pick(&report->sums.rows, rows, count, err) &&
         rows_pick(&report->previous, rows, count, err) && sums_sort_labels(&report->sums, err);
    free(first.items);
    return ok;
}

bool report_page(const struct session *session, const struct report_spec *spec,
                 struct report *report, struct error *err) {
    const struct page_spec *page = &spec->page;
    struct ordering ordering = {.spec = spec, .sums = &report->sums};
    if (page->condition_count && !keep_matches(&ordering, report, err)) return false;
    report->matched = report->sums.rows.count;
    const uint64_t left = report->matched - min_u64(page->offset, report->matched),
                   count = page->limit ? min_u64(page->limit, left) : left,
                   most_rows = session->engine->limits.rows;
    /* A page that is too long is refused before it is sorted. */
    if (count > most_rows) return too_many_rows(most_rows, err);
    if (page_needs_comparisons(spec)) return keep_page(session, &ordering, count, report, err);
    return !spec->query.group_count || sums_sort(&report->sums, err);
}
