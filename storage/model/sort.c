/* A least-significant-digit radix sort. Only the bits in which a column varies take part. As many
 * columns as fit are packed into one word, above the row's index, and the words are sorted. If the
 * key needs several words, the one with the last columns is sorted first. The key columns are then
 * unpacked from the words, so only the measures are fetched at random (bench: ingest). */
#include "storage/model/sort.h"

enum { LARGEST_DIGIT_BITS = 11, FEW_ROWS = 40, GROUP = 4 };

/* A column's place in a word. */
struct field {
    uint32_t smallest;
    unsigned bits, shift, word;
};

struct layout {
    struct field fields[MOST_KEYS];
    unsigned index_bits, words, word_bits[MOST_KEYS];
};

VECTORISED static struct field measure_field(const uint32_t *column, size_t count) {
    uint32_t smallest = UINT32_MAX, largest = 0;
    for (size_t i = 0; i < count; i++) {
        smallest = min_u32(smallest, column[i]);
        largest = max_u32(largest, column[i]);
    }
    return (struct field){.smallest = smallest, .bits = bit_width(largest - smallest)};
}

static void lay_out(struct layout *layout, const struct rows *rows) {
    layout->index_bits = bit_width(rows->count - 1);
    layout->word_bits[0] = layout->index_bits;
    unsigned word = 0;
    for (unsigned k = rows->keys; k-- > 0;) {
        struct field *field = &layout->fields[k];
        *field = measure_field(rows->key[k], rows->count);
        if (layout->word_bits[word] + field->bits > 64)
            layout->word_bits[++word] = layout->index_bits;
        field->word = word;
        field->shift = layout->word_bits[word];
        layout->word_bits[word] += field->bits;
    }
    layout->words = word + 1;
}

/* One sort's share of the sorter's memory. Each array has an item for each row. */
struct sorting {
    struct layout layout;
    size_t count;
    uint64_t index_mask;
    uint64_t *words[MOST_KEYS], *spare;
};

/* Returns room for a flag for each row. */
static uint8_t *share_memory(struct sorter *sorter, struct sorting *sorting, struct error *err) {
    const size_t count = sorting->count, words = sorting->layout.words,
                 needed = (words + 1) * count + divide_up(count, sizeof *sorter->memory);
    if (needed > sorter->capacity) {
        sorter_free(sorter);
        sorter->memory = allocate_raw(needed + needed / 4, sizeof *sorter->memory, err);
        if (!sorter->memory) return NULL;
        sorter->capacity = needed + needed / 4;
    }
    for (size_t word = 0; word < words; word++)
        sorting->words[word] = sorter->memory + word * count;
    sorting->spare = sorter->memory + words * count;
    return (uint8_t *)(sorting->spare + count);
}

static void swap_with_spare(struct sorting *sorting, unsigned word) {
    uint64_t *items = sorting->words[word];
    sorting->words[word] = sorting->spare;
    sorting->spare = items;
}

static void insertion_sort(uint64_t *items, size_t count, unsigned shift) {
    for (size_t i = 1; i < count; i++) {
        uint64_t item = items[i];
        size_t j = i;
        for (; j > 0 && items[j - 1] >> shift > item >> shift; j--) items[j] = items[j - 1];
        items[j] = item;
    }
}

/* Sorts by the digit at `shift`, whose values have been counted, and counts those of the next. A
 * few items go through each step together, so that one's store doesn't hold up the next's load. */
static inline void sort_by_digit(const uint64_t *restrict items, uint64_t *restrict sorted,
                                 size_t count, unsigned shift, unsigned bits,
                                 uint32_t *restrict counts, uint32_t *restrict next_counts) {
    const uint64_t mask = (1U << bits) - 1;
    for (uint32_t digit = 0, place = 0; digit <= mask; digit++) {
        const uint32_t size = counts[digit];
        counts[digit] = place;
        place += size;
    }
    if (next_counts) memset(next_counts, 0, sizeof *next_counts << bits);
    size_t i = 0;
    for (; count - i >= GROUP; i += GROUP) {
        uint64_t group[GROUP];
        uint32_t places[GROUP];
        for (unsigned j = 0; j < GROUP; j++) group[j] = items[i + j];
        for (unsigned j = 0; j < GROUP; j++) places[j] = counts[group[j] >> shift & mask]++;
        for (unsigned j = 0; next_counts && j < GROUP; j++)
            next_counts[group[j] >> shift >> bits & mask]++;
        for (unsigned j = 0; j < GROUP; j++) sorted[places[j]] = group[j];
    }
    for (; i < count; i++) {
        if (next_counts) next_counts[items[i] >> shift >> bits & mask]++;
        sorted[counts[items[i] >> shift & mask]++] = items[i];
    }
}

/* A stable sort of one word, by the bits above the index. */
VECTORISED static void sort_word(struct sorting *sorting, unsigned word) {
    const size_t count = sorting->count;
    unsigned low = sorting->layout.index_bits;
    const unsigned high = sorting->layout.word_bits[word];
    if (count <= FEW_ROWS || low == high) {
        insertion_sort(sorting->words[word], count, low);
        return;
    }
    const uint64_t passes = divide_up(high - low, min_u32(bit_width(count), LARGEST_DIGIT_BITS));
    const unsigned bits = (unsigned)divide_up(high - low, passes);
    uint32_t counts[2][1 << LARGEST_DIGIT_BITS];
    memset(counts[0], 0, sizeof **counts << bits);
    for (size_t i = 0; i < count; i++)
        counts[0][sorting->words[word][i] >> low & ((1U << bits) - 1)]++;
    for (unsigned pass = 0; low < high; pass++, low += bits) {
        sort_by_digit(sorting->words[word], sorting->spare, count, low, bits, counts[pass % 2],
                      low + bits < high ? counts[1 - pass % 2] : NULL);
        swap_with_spare(sorting, word);
    }
}

VECTORISED static void pack_word(const struct sorting *sorting, const struct rows *rows,
                                 unsigned word, uint64_t *restrict items) {
    const size_t count = sorting->count;
    for (size_t i = 0; i < count; i++) items[i] = i;
    for (unsigned k = 0; k < rows->keys; k++) {
        const struct field field = sorting->layout.fields[k];
        const uint32_t *column = rows->key[k];
        if (field.word != word || !field.bits) continue;
        for (size_t i = 0; i < count; i++)
            items[i] |= (uint64_t)(column[i] - field.smallest) << field.shift;
    }
}

/* The first word's index is the row's own. Each later word's is a place in the word before it, as
 * that was sorted. */
static void sort_words(struct sorting *sorting, const struct rows *rows) {
    const uint64_t mask = sorting->index_mask;
    const size_t count = sorting->count;
    for (unsigned word = 0; word < sorting->layout.words; word++) {
        pack_word(sorting, rows, word, sorting->words[word]);
        for (unsigned earlier = 0; earlier < word; earlier++) {
            const uint64_t *order = sorting->words[earlier], *items = sorting->words[word];
            uint64_t *restrict moved = sorting->spare;
            for (size_t i = 0; i < count; i++) moved[i] = (items[order[i] & mask] & ~mask) | i;
            swap_with_spare(sorting, word);
        }
        sort_word(sorting, word);
    }
}

/* Follows the indexes down, so that every word is in the final order. */
static void align_words(struct sorting *sorting) {
    const uint64_t mask = sorting->index_mask;
    const size_t count = sorting->count;
    for (unsigned word = sorting->layout.words - 1; word-- > 0;) {
        const uint64_t *order = sorting->words[word + 1], *items = sorting->words[word];
        uint64_t *restrict moved = sorting->spare;
        for (size_t i = 0; i < count; i++) moved[i] = items[order[i] & mask];
        swap_with_spare(sorting, word);
    }
}

/* Sets the flag of each row whose key differs from that of the next, or which is the last. */
VECTORISED static void flag_ends(const struct sorting *sorting, uint8_t *restrict ends) {
    const uint64_t mask = sorting->index_mask;
    const size_t last = sorting->count - 1;
    memset(ends, 0, last);
    ends[last] = 1;
    for (unsigned word = 0; word < sorting->layout.words; word++) {
        const uint64_t *items = sorting->words[word];
        for (size_t i = 0; i < last; i++) ends[i] |= ((items[i] ^ items[i + 1]) & ~mask) != 0;
    }
}

/* Leaves one combined value for each key, in order. No branch depends on where a key ends. */
static void combine_measure(const struct sorting *sorting, const uint8_t *ends, uint64_t *column,
                            enum combine combine) {
    const size_t count = sorting->count;
    const uint64_t *before = memcpy(sorting->spare, column, count * sizeof *column),
                   *order = sorting->words[0], mask = sorting->index_mask;
    uint64_t carried = 0;
    for (size_t i = 0, kept = 0; i < count; kept += ends[i++]) {
        uint64_t value = before[order[i] & mask];
        value = combine == COMBINE_SUM ? sum_add(value, carried) : max_u64(value, carried);
        column[kept] = value;
        carried = value & ((uint64_t)ends[i] - 1);
    }
}

/* Leaves one word for each key, and returns how many that is. */
static size_t keep_ends(uint64_t *items, size_t count, const uint8_t *ends) {
    size_t kept = 0;
    for (size_t i = 0; i < count; kept += ends[i++]) items[kept] = items[i];
    return kept;
}

VECTORISED static void unpack_field(const uint64_t *items, size_t count, struct field field,
                                    uint32_t *restrict column) {
    const uint32_t mask = (uint32_t)((UINT64_C(1) << field.bits) - 1);
    for (size_t i = 0; i < count; i++)
        column[i] = ((uint32_t)(items[i] >> field.shift) & mask) + field.smallest;
}

bool sort_rows(struct sorter *sorter, struct rows *rows, enum combine combine, struct error *err) {
    if (rows->count < 2) return true;
    struct sorting sorting = {.count = rows->count};
    const struct layout *layout = &sorting.layout;
    lay_out(&sorting.layout, rows);
    uint8_t *ends = share_memory(sorter, &sorting, err);
    if (!ends) return false;
    sorting.index_mask = (UINT64_C(1) << layout->index_bits) - 1;

    sort_words(&sorting, rows);
    align_words(&sorting);
    flag_ends(&sorting, ends);
    for (unsigned m = 0; m < rows->measures; m++)
        combine_measure(&sorting, ends, rows->measure[m], combine);
    for (unsigned word = 0; word < layout->words; word++)
        rows->count = keep_ends(sorting.words[word], sorting.count, ends);
    for (unsigned k = 0; k < rows->keys; k++) {
        const struct field field = layout->fields[k];
        if (field.bits) unpack_field(sorting.words[field.word], rows->count, field, rows->key[k]);
    }
    return true;
}

void sorter_free(struct sorter *sorter) {
    free(sorter->memory);
    *sorter = (struct sorter){0};
}
