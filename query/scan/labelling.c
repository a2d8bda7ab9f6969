#include "query/scan/labelling.h"

#include "storage/model/sort.h"

/* Deals the scores into `size` piles. Each pile has a score as large as the least of the piles'
 * largest, so no score below that is among the top `size`. */
static uint64_t floor_of_top(const uint64_t *scores, size_t count, size_t size) {
    uint64_t floor = UINT64_MAX;
    for (size_t pile = 0; pile < size; pile++) {
        uint64_t largest = 1;
        for (size_t i = pile; i < count; i += size) largest = max_u64(largest, scores[i]);
        floor = min_u64(floor, largest);
    }
    return floor;
}

/* Dropping a group is much cheaper than labelling it. */
static bool drop_below_top(struct rows *rows, struct top top, struct error *err) {
    const uint64_t *scores = rows->measure[top.measure];
    const size_t count = rows->count;
    const uint64_t floor = floor_of_top(scores, count, top.size);
    uint8_t *flags = allocate_raw(count, sizeof *flags, err);
    if (!flags) return false;
    for (size_t i = 0; i < count; i++) flags[i] = scores[i] >= floor;
    rows_keep(rows, flags);
    free(flags);
    return true;
}

static uint32_t place_of(const uint32_t *sorted, size_t count, uint32_t key) {
    size_t low = 0;
    for (; count > 1; count -= count / 2) low += sorted[low + count / 2] <= key ? count / 2 : 0;
    return (uint32_t)low;
}

/* For keys below `bound`, which is small enough for a table of them all. */
static bool list_small_keys(uint32_t *keys, size_t count, uint32_t bound, struct rows *distinct,
                            struct error *err) {
    uint32_t *places = allocate(bound, sizeof *places, err);
    const bool ok = places && rows_reserve(distinct, min_u64(bound, count) + 1, err);
    if (ok) {
        for (size_t i = 0; i < count; i++) places[keys[i]] = 1;
        uint32_t *listed = distinct->key[0], place = 0;
        for (uint32_t key = 0; key < bound; key++) {
            const uint32_t is_used = places[key];
            listed[places[key] = place] = key;
            place += is_used;
        }
        distinct->count = place;
        for (size_t i = 0; i < count; i++) keys[i] = places[keys[i]];
    }
    free(places);
    return ok;
}

VECTORISED static uint32_t largest_of(const uint32_t *keys, size_t count) {
    uint32_t largest = 0;
    for (size_t i = 0; i < count; i++) largest = max_u32(largest, keys[i]);
    return largest;
}

/* Lists the distinct keys of a group, and replaces each key by its place in that list. */
static bool list_keys(struct sums *sums, unsigned group, struct rows *distinct, struct error *err) {
    enum { KEYS_PER_ROW = 8 };
    uint32_t *keys = sums->rows.key[1 + group];
    const struct rows column = {.keys = 1, .count = sums->rows.count, .key = {keys}};
    const bool are_distinct = sums->rows.keys == 2 && sums->buckets.count == 1;
    const uint32_t largest = are_distinct ? UINT32_MAX : largest_of(keys, column.count);
    if (!are_distinct && largest / KEYS_PER_ROW < min_u64(column.count, INT32_MAX / KEYS_PER_ROW))
        return list_small_keys(keys, column.count, largest + 1, distinct, err);
    struct sorter sorter = {0};
    const bool ok = rows_append(distinct, &column, err) &&
                    (are_distinct || sort_rows(&sorter, distinct, COMBINE_SUM, err));
    sorter_free(&sorter);
    for (uint32_t i = 0; ok && i < column.count; i++)
        keys[i] = are_distinct ? i : place_of(distinct->key[0], distinct->count, keys[i]);
    return ok;
}

static bool label_ids(struct sums *sums, const struct scan *scan, const struct catalog *catalog,
                      unsigned group, struct error *err) {
    const enum id_kind kind = scan->spec->groups[group];
    const uint32_t *ordinals = kind == ID_AD ? scan->ad_numbers.ordinals : NULL;
    struct rows distinct = {.keys = 1};
    bool ok = list_keys(sums, group, &distinct, err) &&
              list_reserve(&sums->labels[group], distinct.count, err);
    struct label *labels = sums->labels[group].items;
    const size_t count = sums->labels[group].count = ok ? distinct.count : 0;
    for (size_t i = 0; i < count; i++) {
        const uint32_t key = distinct.key[0][i];
        labels[i].id = catalog_id(catalog, kind, ordinals ? ordinals[key] : key);
        labels[i].value = (struct text){0};
    }
    for (size_t i = 0; ok && catalog_erased_count(catalog, kind) && i < count; i++)
        ok = !id_is_erased(labels[i].id) || erased_meanwhile(err);
    rows_free(&distinct);
    return ok;
}

/* Values are numbered from 0, so where they are few, their numbers will do as keys. */
static bool label_values(struct sums *sums, const struct numbering *values, unsigned group,
                         struct error *err) {
    const bool keeps_keys = numbering_count(values) <= sums->rows.count;
    struct rows distinct = {.keys = 1};
    bool ok = keeps_keys || list_keys(sums, group, &distinct, err);
    const size_t count = keeps_keys ? numbering_count(values) : distinct.count;
    ok = ok && list_reserve(&sums->labels[group], count, err);
    for (uint32_t i = 0; ok && i < count; i++) {
        struct label *label = &sums->labels[group].items[sums->labels[group].count++];
        *label = (struct label){0};
        ok = numbering_copy_value(values, keeps_keys ? i : distinct.key[0][i], &sums->texts,
                                  &label->value, err);
    }
    rows_free(&distinct);
    return ok;
}

bool label_groups(struct sums *sums, struct scan *scan, const struct catalog *catalog,
                  struct error *err) {
    const struct query_spec *spec = scan->spec;
    if (!sums->rows.count) return true;
    if (spec->top.size && !drop_below_top(&sums->rows, spec->top, err)) return false;
    for (unsigned g = 0; g < spec->group_count; g++)
        if (!(field_is_id(spec->groups[g])
                  ? label_ids(sums, scan, catalog, g, err)
                  : label_values(sums, &scan->numberings[spec->groups[g] - ID_KINDS], g, err)))
            return false;
    return true;
}
