/* A least-significant-digit radix sort. Only the bits in which a column varies take part: as many
 * columns as fit are packed above the row's index into one word, and the words are sorted, last
 * columns first. */
#include "storage/model/sort.h"

enum { LARGEST_DIGIT_BITS = 11, FEW_ROWS = 40 };

struct field {
    uint32_t smallest;
    unsigned bits;
};

VECTORISED static struct field measure_field(const uint32_t *column, size_t count) {
    uint32_t smallest = UINT32_MAX, largest = 0;
    for (size_t i = 0; i < count; i++) {
        smallest = min_u32(smallest, column[i]);
        largest = max_u32(largest, column[i]);
    }
    return (struct field){smallest, bit_width(largest - smallest)};
}

static bool reserve(struct sorter *sorter, size_t count, struct error *err) {
    if (count <= sorter->capacity) return true;
    count += count / 4;
    if (!reallocate(&sorter->items, count, sizeof *sorter->items, err) ||
        !reallocate(&sorter->spare, count, sizeof *sorter->spare, err) ||
        !reallocate(&sorter->order, count, sizeof *sorter->order, err) ||
        !reallocate(&sorter->distinct, count, sizeof *sorter->distinct, err))
        return false;
    sorter->capacity = count;
    return true;
}

static void swap_buffers(struct sorter *sorter) {
    uint64_t *items = sorter->items;
    sorter->items = sorter->spare;
    sorter->spare = items;
}

static void insertion_sort(uint64_t *items, size_t count, unsigned shift) {
    for (size_t i = 1; i < count; i++) {
        uint64_t item = items[i];
        size_t j = i;
        for (; j > 0 && items[j - 1] >> shift > item >> shift; j--) items[j] = items[j - 1];
        items[j] = item;
    }
}

/* Sorts by the digit at `shift`, whose values have been counted, and counts those of the next. */
static inline void sort_by_digit(struct sorter *sorter, size_t count, unsigned shift, unsigned bits,
                                 uint32_t *restrict counts, uint32_t *restrict next_counts) {
    const uint64_t *items = sorter->items, mask = (1U << bits) - 1;
    uint64_t *sorted = sorter->spare;
    for (uint32_t digit = 0, place = 0; digit <= mask; digit++) {
        const uint32_t size = counts[digit];
        counts[digit] = place;
        place += size;
    }
    memset(next_counts, 0, sizeof *next_counts << bits);
    for (size_t i = 0; i < count; i++) {
        const uint64_t item = items[i];
        next_counts[item >> shift >> bits & mask]++;
        sorted[counts[item >> shift & mask]++] = item;
    }
    swap_buffers(sorter);
}

/* A stable sort of the items by bits [low, high). The higher ones are 0. */
static void sort_items(struct sorter *sorter, size_t count, unsigned low, unsigned high) {
    if (count <= FEW_ROWS || low == high) {
        insertion_sort(sorter->items, count, low);
        return;
    }
    const uint64_t passes = divide_up(high - low, min_u32(bit_width(count), LARGEST_DIGIT_BITS));
    const unsigned bits = (unsigned)divide_up(high - low, passes);
    uint32_t counts[2][1 << LARGEST_DIGIT_BITS];
    memset(counts[0], 0, sizeof **counts << bits);
    for (size_t i = 0; i < count; i++) counts[0][sorter->items[i] >> low & ((1U << bits) - 1)]++;
    for (unsigned pass = 0; low < high; pass++, low += bits)
        sort_by_digit(sorter, count, low, bits, counts[pass % 2], counts[1 - pass % 2]);
}

/* Packs the last of the first `keys` columns that fit, sorts by them, and returns how many are
 * left. */
VECTORISED static unsigned sort_by_last_keys(struct sorter *sorter, const struct rows *rows,
                                             const struct field *fields, unsigned keys) {
    const size_t count = rows->count;
    const unsigned index_bits = bit_width(count - 1);
    uint64_t *words = sorter->spare;
    uint32_t *order = sorter->order;
    unsigned used = index_bits;
    for (size_t i = 0; i < count; i++) words[i] = i;
    for (; keys > 0 && used + fields[keys - 1].bits <= 64; used += fields[--keys].bits) {
        const uint32_t *column = rows->key[keys - 1], smallest = fields[keys - 1].smallest;
        if (!fields[keys - 1].bits) continue;
        for (size_t i = 0; i < count; i++) words[i] |= (uint64_t)(column[i] - smallest) << used;
    }
    for (size_t i = 0; i < count; i++) sorter->items[i] = words[order[i]];
    sort_items(sorter, count, index_bits, used);
    const uint64_t index_mask = (UINT64_C(1) << index_bits) - 1;
    for (size_t i = 0; i < count; i++) order[i] = (uint32_t)(sorter->items[i] & index_mask);
    return keys;
}

/* Puts a key column in order, and flags each row in which it differs from the one before. */
VECTORISED static void reorder_key(struct sorter *sorter, uint32_t *column, size_t count) {
    uint32_t *before = memcpy(sorter->spare, column, count * sizeof *column);
    uint8_t *restrict distinct = sorter->distinct;
    for (size_t i = 0; i < count; i++) column[i] = before[sorter->order[i]];
    for (size_t i = 1; i < count; i++) distinct[i] |= column[i] != column[i - 1];
}

/* Puts a measure in order, with each key's combined value in the first of its rows. */
static void reorder_measure(struct sorter *sorter, uint64_t *column, size_t count,
                            enum combine combine) {
    const uint64_t *before = memcpy(sorter->spare, column, count * sizeof *column);
    uint64_t carried = 0;
    for (size_t i = count; i-- > 0;) {
        uint64_t value = before[sorter->order[i]];
        value = combine == COMBINE_SUM ? sum_add(value, carried) : max_u64(value, carried);
        column[i] = value;
        carried = value & ((uint64_t)sorter->distinct[i] - 1);
    }
}

bool sort_rows(struct sorter *sorter, struct rows *rows, enum combine combine, struct error *err) {
    const size_t count = rows->count;
    if (count < 2) return true;
    if (!reserve(sorter, count, err)) return false;
    struct field fields[MOST_KEYS];
    for (unsigned k = 0; k < rows->keys; k++) fields[k] = measure_field(rows->key[k], count);
    for (size_t i = 0; i < count; i++) sorter->order[i] = (uint32_t)i;
    for (unsigned keys = rows->keys; keys > 0;)
        keys = sort_by_last_keys(sorter, rows, fields, keys);

    memset(sorter->distinct, 0, count);
    sorter->distinct[0] = 1;
    for (unsigned k = 0; k < rows->keys; k++)
        if (fields[k].bits) reorder_key(sorter, rows->key[k], count);
    for (unsigned m = 0; m < rows->measures; m++)
        reorder_measure(sorter, rows->measure[m], count, combine);
    rows_keep(rows, sorter->distinct);
    return true;
}

void sorter_free(struct sorter *sorter) {
    free(sorter->items);
    free(sorter->spare);
    free(sorter->order);
    free(sorter->distinct);
    *sorter = (struct sorter){0};
}
