#include "query/scan/shortlist.h"

#include "storage/model/sort.h"

enum { WHOLE_SHARE = 1 << 16, MOST_CANDIDATES = 256 << 10, ROUND_GROWTH = 4, MOST_COPIES = 8 };

bool shortlist_suits(const struct plan *plan, bool *suits, struct error *err) {
    *suits = true;
    for (size_t i = 0; *suits && i < plan->reads.count; i++) {
        if (!plan->reads.items[i].is_merged_day) continue;
        struct open_segment *opened;
        const roaring_bitmap_t *ads;
        if (!segment_open(plan->reads.items[i].segment, &opened, err)) return false;
        const bool ok = open_segment_ads(opened, &ads, err);
        *suits = ok && ads && roaring_bitmap_get_cardinality(ads) == opened->table.entries;
        if (!segment_close(opened, ok, err)) return false;
    }
    return true;
}

/* Lowers `least` by powers of two, once at least, until so many pages reach it or it is 1. */
static void reach_pages(struct shortlist *list, uint64_t enough) {
    do {
        list->pages_reached += list->pages_by_width[--list->width];
    } while (list->width > 1 && list->pages_reached < enough);
    list->least = UINT64_C(1) << (list->width - 1);
}

void shortlist_first_round(struct shortlist *list, const uint32_t pages[65]) {
    /* A large ad fills a page in each large read. The reads of a few late rows hardly count. */
    uint64_t most_rows = 1;
    for (size_t i = 0; i < list->plan->reads.count; i++)
        most_rows = max_u64(most_rows, list->plan->reads.items[i].rows);
    const uint64_t enough =
        min_u64(list->size * list->plan->rows / most_rows, (uint64_t)list->size * MOST_COPIES);
    list->pages_by_width = pages;
    list->width = 65;
    reach_pages(list, enough);
    list->beyond = UINT64_MAX;
    list->candidates = shortlist_no_candidates();
}

/* Shares go mostly by size, but a small read gets enough to keep its crowd of ads off the list. */
uint64_t shortlist_threshold(const struct shortlist *list, const struct read *read) {
    const uint64_t share = WHOLE_SHARE / 8 / list->plan->reads.count +
                           WHOLE_SHARE / 8 * 7 * read->rows / list->plan->rows;
    return max_u64(list->bar / WHOLE_SHARE * share + list->bar % WHOLE_SHARE * share / WHOLE_SHARE,
                   1);
}

bool shortlist_offer(const struct shortlist *list, const struct read *read, const uint32_t *ads,
                     const uint64_t *sums, size_t count, struct rows *found, struct error *err) {
    const uint64_t threshold = shortlist_threshold(list, read);
    if (list->candidates.count + found->count > MOST_CANDIDATES)
        return error_set(err, ERR_TOO_LARGE, "too many ads are level");
    if (!rows_reserve(found, count, err)) return false;
    for (size_t i = 0; i < count; i++) {
        found->key[0][found->count] = ads[i];
        found->key[1][found->count] = (uint32_t)(read - list->plan->reads.items);
        found->measure[0][found->count] = sums[i];
        found->count += sums[i] >= threshold;
    }
    return true;
}

static bool raise_bar(struct shortlist *list, struct error *err) {
    struct rows by_ad = list->candidates, totals = {.keys = 1, .measures = 1};
    struct sorter sorter = {0};
    by_ad.keys = 1;
    const bool ok =
        rows_append(&totals, &by_ad, err) && sort_rows(&sorter, &totals, COMBINE_SUM, err);
    if (ok && totals.count >= list->size) {
        qsort(totals.measure[0], totals.count, sizeof(uint64_t), compare_u64_at);
        list->bar = totals.measure[0][totals.count - list->size];
    }
    sorter_free(&sorter);
    rows_free(&totals);
    return ok;
}

bool shortlist_next_round(struct shortlist *list, bool *another, struct error *err) {
    if (!raise_bar(list, err)) return false;
    *another = list->least > 1;
    list->beyond = list->least;
    if (!*another) return true;
    /* A bar that is still low would let the crowd in, so the rounds grow step by step until the bar
     * is above what the next would read anyway. */
    reach_pages(list, ROUND_GROWTH * list->pages_reached);
    if (list->bar >= list->least) list->least = 1;
    return true;
}

bool shortlist_ads(const struct shortlist *list, roaring_bitmap_t **ads, struct error *err) {
    const struct rows *candidates = &list->candidates;
    *ads = roaring_bitmap_create();
    for (size_t i = 0; *ads && i < candidates->count; i++)
        if (candidates->measure[0][i] >=
            shortlist_threshold(list, &list->plan->reads.items[candidates->key[1][i]]))
            roaring_bitmap_add(*ads, candidates->key[0][i]);
    return *ads || error_nomem(err);
}
