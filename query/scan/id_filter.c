#include "query/scan/id_filter.h"

struct ranging {
    struct id_filter *filter;
    const struct catalog *catalog;
    enum id_kind kind;
    struct error *err;
};

static bool add_range(const struct ranging *ranging, struct ad_key first, struct ad_key last) {
    return list_push(&ranging->filter->ranges, ((struct key_range){first, last}), ranging->err);
}

/* Accounts come in order of ordinal, and neighbours share a range. */
static bool add_account(const struct ranging *ranging, uint32_t account) {
    const struct id_filter *filter = ranging->filter;
    const struct ad_key last = {account, UINT32_MAX, UINT32_MAX};
    const size_t count = filter->ranges.count;
    if (!count || filter->ranges.items[count - 1].last.account + 1 != account)
        return add_range(ranging, (struct ad_key){.account = account}, last);
    filter->ranges.items[count - 1].last = last;
    return true;
}

/* False, with no error set, for an id that isn't known to be one slice. */
static bool add_ranges_of(uint32_t ordinal, void *context) {
    const struct ranging *ranging = context;
    if (ranging->kind == ID_ACCOUNT) return add_account(ranging, ordinal);
    struct ad_key key = {0};
    if (ranging->kind == ID_CAMPAIGN) {
        key.campaign = ordinal;
        return catalog_sole_account(ranging->catalog, ordinal, &key.account) &&
               add_range(ranging, key, (struct ad_key){key.account, ordinal, UINT32_MAX});
    }
    for (uint32_t position = 0; catalog_next_key(ranging->catalog, ordinal, &position, &key);)
        if (!add_range(ranging, key, key)) return false;
    return true;
}

static int compare_ranges(const void *a, const void *b) {
    return ad_key_compare(((const struct key_range *)a)->first,
                          ((const struct key_range *)b)->first);
}

/* Where many accounts lie close together, it is quicker to read the directory from the first to the
 * last, and check each entry, than to search it for each account (bench: throughput). */
static bool is_crowded(const roaring_bitmap_t *accounts) {
    enum { FEWEST_ACCOUNTS = 256, LONGEST_MEAN_GAP = 16 };
    const uint64_t count = roaring_bitmap_get_cardinality(accounts);
    return count >= FEWEST_ACCOUNTS &&
           roaring_bitmap_maximum(accounts) - roaring_bitmap_minimum(accounts) <
               count * LONGEST_MEAN_GAP;
}

/* The narrowest kind of id that is required gives the ranges, and then needs no other check. */
static bool make_ranges(struct id_filter *filter, const struct catalog *catalog,
                        struct error *err) {
    struct ranging ranging = {filter, catalog, ID_KINDS, err};
    err->code = ERR_NONE;
    while (ranging.kind-- > 0) {
        roaring_bitmap_t **required = &filter->sets.required[ranging.kind];
        if (*required && ranging.kind == ID_ACCOUNT && is_crowded(*required))
            return add_range(
                &ranging, (struct ad_key){.account = roaring_bitmap_minimum(*required)},
                (struct ad_key){roaring_bitmap_maximum(*required), UINT32_MAX, UINT32_MAX});
        if (*required && roaring_iterate(*required, add_ranges_of, &ranging)) {
            if (ranging.kind == ID_AD)
                filter->ads = *required;
            else
                bitmap_free(*required);
            *required = NULL;
            list_sort(&filter->ranges, compare_ranges);
            return true;
        }
        if (err->code != ERR_NONE) return false;
        filter->ranges.count = 0;
    }
    return add_range(&ranging, (struct ad_key){0},
                     (struct ad_key){UINT32_MAX, UINT32_MAX, UINT32_MAX});
}

bool id_filter_make(struct id_filter *filter, const struct filters *filters,
                    roaring_bitmap_t *only_ads, const struct catalog *catalog, struct error *err) {
    *filter = (struct id_filter){.passes_all = !only_ads, .sets.required = {[ID_AD] = only_ads}};
    for (size_t i = 0; i < filters->count; i++)
        if (field_is_id(filters->items[i].field)) filter->passes_all = false;
    return id_sets_narrow(&filter->sets, filters, catalog, err) &&
           make_ranges(filter, catalog, err);
}

void id_filter_free(struct id_filter *filter) {
    free(filter->ranges.items);
    bitmap_free(filter->ads);
    id_sets_free(&filter->sets);
}

bool id_filter_may_want(const struct id_filter *filter, const struct table *table, uint32_t page) {
    const roaring_bitmap_t *accounts = filter->sets.required[ID_ACCOUNT];
    if (!accounts) return true;
    uint32_t first, last;
    table_page_accounts(table, page, &first, &last);
    return roaring_bitmap_range_cardinality(accounts, first, (uint64_t)last + 1) > 0;
}

static size_t first_range_reaching(const struct id_filter *filter, struct ad_key key) {
    size_t low = 0, high = filter->ranges.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ad_key_compare(filter->ranges.items[middle].last, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct bits entries_in_ranges(const struct id_filter *filter,
                                     const struct directory_page *page) {
    struct bits entries = {0};
    for (size_t r = first_range_reaching(filter, page_key(page, 0)); r < filter->ranges.count;
         r++) {
        const struct key_range *range = &filter->ranges.items[r];
        unsigned begin = page_count_below(page, range->first),
                 end = page_count_below(page, range->last);
        if (begin == page->count) break;
        end += end < page->count && ad_key_compare(page_key(page, end), range->last) == 0;
        entries = bits_or(entries, bits_between(begin, end));
    }
    return entries;
}

bool id_filter_passes(const struct id_filter *filter, struct ad_key key) {
    const size_t r = first_range_reaching(filter, key);
    return r < filter->ranges.count && ad_key_compare(filter->ranges.items[r].first, key) <= 0 &&
           id_sets_allow_key(&filter->sets, key);
}

struct bits id_filter_entries(const struct id_filter *filter, const struct directory_page *page) {
    struct bits entries = entries_in_ranges(filter, page);
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        if (!filter->sets.required[kind] && !filter->sets.excluded[kind]) continue;
        for (unsigned i = bits_next(&entries, 0); i < BLOCK_VALUES; i = bits_next(&entries, i + 1))
            if (!id_sets_allow(&filter->sets, kind, page->ids[kind][i])) bits_clear(&entries, i);
    }
    return entries;
}
