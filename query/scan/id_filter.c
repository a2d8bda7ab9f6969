#include "query/scan/id_filter.h"

static roaring_bitmap_t *find_ordinals(const struct filter *filter, const struct catalog *catalog,
                                       struct error *err) {
    roaring_bitmap_t *ordinals =
        filter->ordinals ? roaring_bitmap_copy(filter->ordinals) : roaring_bitmap_create();
    struct arena texts = {0};
    bool ok = ordinals || error_nomem(err);
    for (size_t i = 0; ok && i < filter->values.texts.count; i++) {
        const struct text value = filter->values.texts.items[i];
        struct id id = {0};
        uint32_t ordinal;
        ok = !value.size || id_from_text(value, &texts, &id, err);
        if (ok && catalog_find(catalog, filter->field, id, &ordinal))
            roaring_bitmap_add(ordinals, ordinal);
    }
    arena_free(&texts);
    if (ok) return ordinals;
    bitmap_free(ordinals);
    return NULL;
}

static bool add_filter(struct id_filter *ids, const struct filter *filter,
                       const struct catalog *catalog, struct error *err) {
    roaring_bitmap_t *ordinals = find_ordinals(filter, catalog, err);
    if (!ordinals) return false;
    roaring_bitmap_t **set = &(filter->negated ? ids->excluded : ids->required)[filter->field];
    if (!*set) {
        *set = ordinals;
        return true;
    }
    (filter->negated ? roaring_bitmap_or_inplace : roaring_bitmap_and_inplace)(*set, ordinals);
    bitmap_free(ordinals);
    return true;
}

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
        roaring_bitmap_t **required = &filter->required[ranging.kind];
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
    *filter = (struct id_filter){.passes_all = !only_ads, .required = {[ID_AD] = only_ads}};
    for (size_t i = 0; i < filters->count; i++) {
        if (!field_is_id(filters->items[i].field)) continue;
        filter->passes_all = false;
        if (!add_filter(filter, &filters->items[i], catalog, err)) return false;
    }
    return make_ranges(filter, catalog, err);
}

void id_filter_free(struct id_filter *filter) {
    free(filter->ranges.items);
    bitmap_free(filter->ads);
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        bitmap_free(filter->required[kind]);
        bitmap_free(filter->excluded[kind]);
    }
}

bool id_filter_may_want(const struct id_filter *filter, const struct table *table, uint32_t page) {
    const roaring_bitmap_t *accounts = filter->required[ID_ACCOUNT];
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

static bool is_allowed(const struct id_filter *filter, enum id_kind kind, uint32_t ordinal) {
    const roaring_bitmap_t *required = filter->required[kind], *excluded = filter->excluded[kind];
    return (!required || roaring_bitmap_contains(required, ordinal)) &&
           !(excluded && roaring_bitmap_contains(excluded, ordinal));
}

bool id_filter_passes(const struct id_filter *filter, struct ad_key key) {
    const size_t r = first_range_reaching(filter, key);
    return r < filter->ranges.count && ad_key_compare(filter->ranges.items[r].first, key) <= 0 &&
           is_allowed(filter, ID_ACCOUNT, key.account) &&
           is_allowed(filter, ID_CAMPAIGN, key.campaign) && is_allowed(filter, ID_AD, key.ad);
}

struct bits id_filter_entries(const struct id_filter *filter, const struct directory_page *page) {
    struct bits entries = entries_in_ranges(filter, page);
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        if (!filter->required[kind] && !filter->excluded[kind]) continue;
        for (unsigned i = bits_next(&entries, 0); i < BLOCK_VALUES; i = bits_next(&entries, i + 1))
            if (!is_allowed(filter, kind, page->ids[kind][i])) bits_clear(&entries, i);
    }
    return entries;
}
