#include "storage/model/recode.h"

#include "storage/base/numbers.h"

/* Every entry of a recoder's map has this value between calls. */
#define UNUSED_CODE UINT32_MAX

void recode_column(uint32_t *column, size_t count, const uint32_t *map) {
    for (size_t i = 0; i < count; i++) column[i] = map[column[i]];
}

/* A large interner misses the CPU's cache on every value, so a step's misses are overlapped. */
bool recode_map_to_interner(const struct text *values, size_t count, struct interner *to,
                            uint32_t *map, struct error *err) {
    enum { STEP = 64 };
    for (size_t first = 0; first < count; first += STEP) {
        const size_t end = min_u64(first + STEP, count);
        for (size_t i = first; i < end; i++) interner_prefetch(to, values[i]);
        for (size_t i = first; i < end; i++)
            if (!interner_add(to, values[i], &map[i], err)) return false;
    }
    return true;
}

bool recode_unite(struct text_list *all, const struct text_list *more, struct error *err) {
    struct text_list united = {0};
    if (!list_reserve(&united, all->count + more->count, err)) return false;
    size_t next = 0;
    for (size_t i = 0; i < more->count; i++) {
        const struct text value = more->items[i];
        while (next < all->count && text_compare(all->items[next], value) < 0)
            united.items[united.count++] = all->items[next++];
        if (next == all->count || !text_equal(all->items[next], value))
            united.items[united.count++] = value;
    }
    while (next < all->count) united.items[united.count++] = all->items[next++];
    free(all->items);
    *all = united;
    return true;
}

bool recode_map_to_union(const struct text_list *from, const struct text_list *all, uint32_t *map) {
    for (uint32_t code = 0, place = 0; code < from->count; code++) {
        while (place < all->count && !text_equal(all->items[place], from->items[code])) place++;
        if (place == all->count) return false;
        map[code] = place;
    }
    return true;
}

struct used_value {
    struct text text;
    uint32_t old_code;
};

static int compare_texts(const void *a, const void *b) {
    return text_compare(((const struct used_value *)a)->text, ((const struct used_value *)b)->text);
}

enum { FEW_VALUES = 16, DEEPEST_BYTE = 48, BYTE_BUCKETS = 257 };

/* A text that has ended comes first. */
static unsigned bucket_of(struct text text, size_t depth) {
    return depth < text.size ? 1U + (uint8_t)text.data[depth] : 0;
}

/* A radix sort, from the first byte on, of distinct texts that agree in their first `depth` bytes.
 * It is several times as fast as qsort on a large dictionary (bench: ingest). */
static void sort_from_byte(struct used_value *values, struct used_value *spare, size_t count,
                           size_t depth) {
    if (count <= FEW_VALUES || depth >= DEEPEST_BYTE) {
        if (count > 1) qsort(values, count, sizeof *values, compare_texts);
        return;
    }
    uint32_t ends[BYTE_BUCKETS + 1] = {0};
    for (size_t i = 0; i < count; i++) ends[bucket_of(values[i].text, depth) + 1]++;
    for (unsigned bucket = 1; bucket < BYTE_BUCKETS; bucket++) ends[bucket] += ends[bucket - 1];
    for (size_t i = 0; i < count; i++) spare[ends[bucket_of(values[i].text, depth)]++] = values[i];
    memcpy(values, spare, count * sizeof *values);
    for (unsigned bucket = 1; bucket < BYTE_BUCKETS; bucket++)
        if (ends[bucket] - ends[bucket - 1] > 1)
            sort_from_byte(values + ends[bucket - 1], spare, ends[bucket] - ends[bucket - 1],
                           depth + 1);
}

static bool sort_by_text(struct recoder *recoder, struct error *err) {
    struct used_value *spare = allocate_raw(recoder->used.count, sizeof *spare, err);
    if (!spare) return false;
    sort_from_byte(recoder->used.items, spare, recoder->used.count, 0);
    free(spare);
    return true;
}

static int compare_old_codes(const void *a, const void *b) {
    return compare_u64(((const struct used_value *)a)->old_code,
                       ((const struct used_value *)b)->old_code);
}

static bool grow_map(struct recoder *recoder, size_t codes, struct error *err) {
    if (codes <= recoder->map.count) return true;
    if (!list_reserve(&recoder->map, codes - recoder->map.count, err)) return false;
    while (recoder->map.count < codes) recoder->map.items[recoder->map.count++] = UNUSED_CODE;
    return true;
}

static bool note_used(struct recoder *recoder, const struct text_list *from, uint32_t code,
                      struct error *err) {
    const struct used_value value = {.text = from->items[code], .old_code = code};
    return list_push(&recoder->used, value, err);
}

/* Lists the values in the order of their codes. It costs by the length of the list too. */
static bool list_used_by_code(struct recoder *recoder, const uint32_t *column, size_t count,
                              const struct text_list *from, struct error *err) {
    uint32_t *restrict map = recoder->map.items;
    for (size_t i = 0; i < count; i++) map[column[i]] = 0;
    for (uint32_t code = 0; code < from->count; code++)
        if (map[code] != UNUSED_CODE && !note_used(recoder, from, code, err)) return false;
    return true;
}

static bool list_used_by_row(struct recoder *recoder, const uint32_t *column, size_t count,
                             const struct text_list *from, struct error *err) {
    uint32_t *map = recoder->map.items;
    for (size_t i = 0; i < count; i++) {
        if (map[column[i]] != UNUSED_CODE) continue;
        map[column[i]] = 0;
        if (!note_used(recoder, from, column[i], err)) return false;
    }
    list_sort(&recoder->used, compare_old_codes);
    return true;
}

bool recode_to_used(struct recoder *recoder, uint32_t *column, size_t count,
                    const struct text_list *from, bool from_is_sorted, struct text_list *to,
                    struct error *err) {
    enum { CODES_PER_ROW = 32 }; /* a row's share of a sort costs about as much as so many codes */
    const bool is_dense = from->count <= CODES_PER_ROW * count;
    to->count = recoder->used.count = 0;
    if (!grow_map(recoder, from->count, err) ||
        !(is_dense ? list_used_by_code : list_used_by_row)(recoder, column, count, from, err) ||
        !list_reserve(to, recoder->used.count, err) ||
        (!from_is_sorted && !sort_by_text(recoder, err)))
        return false;
    uint32_t *map = recoder->map.items;
    const struct used_value *used = recoder->used.items;
    bool changes = false;
    for (uint32_t code = 0; code < recoder->used.count; code++) {
        changes |= used[code].old_code != code;
        map[used[code].old_code] = code;
        to->items[to->count++] = used[code].text;
    }
    if (changes) recode_column(column, count, map);
    for (size_t i = 0; i < recoder->used.count; i++) map[used[i].old_code] = UNUSED_CODE;
    return true;
}

void recoder_free(struct recoder *recoder) {
    free(recoder->map.items);
    free(recoder->used.items);
}
