#include "query/scan/row_filter.h"

static size_t set_count(const struct dictionary *dictionary) {
    return dictionary->count / BLOCK_VALUES + 1;
}

static void mark(struct bits *codes, uint32_t code) {
    bits_set(&codes[code / BLOCK_VALUES], code % BLOCK_VALUES);
}

static bool is_marked(const struct bits *codes, uint32_t code) {
    return bits_has(&codes[code / BLOCK_VALUES], code % BLOCK_VALUES);
}

/* Where case is ignored, any number of stored values may match, so all are tried. */
static bool mark_by_trying(const struct filter *filter, enum letter_case letter_case,
                           const struct dictionary *dictionary, struct bits *listed,
                           struct error *err) {
    for (uint32_t code = 0; code < dictionary->count; code++) {
        struct text value;
        char room[LONGEST_VALUE];
        if (!dictionary_value(dictionary, code, &value, err)) return false;
        if (interner_find(&filter->values, apply_case(letter_case, value, room), &(uint32_t){0}))
            mark(listed, code);
    }
    return true;
}

static bool mark_by_search(const struct filter *filter, const struct dictionary *dictionary,
                           struct bits *listed, struct error *err) {
    for (size_t i = 0; i < filter->values.texts.count; i++) {
        uint32_t code;
        if (!dictionary_find(dictionary, filter->values.texts.items[i], &code, err)) return false;
        if (code != NO_CODE) mark(listed, code);
    }
    return true;
}

/* Narrows the filter to the blocks that hold one of `codes`. */
static bool use_index(struct row_filter *filter, const struct dictionary *dictionary,
                      const struct bits *codes, struct error *err) {
    roaring_bitmap_t *blocks = roaring_bitmap_create();
    bool ok = blocks || error_nomem(err);
    for (uint32_t set = 0; set < set_count(dictionary); set++)
        for (unsigned i = bits_next(&codes[set], 0); ok && i < BLOCK_VALUES;
             i = bits_next(&codes[set], i + 1))
            ok = dictionary_blocks(dictionary, set * BLOCK_VALUES + i, blocks, err);
    if (ok && filter->blocks) roaring_bitmap_and_inplace(blocks, filter->blocks);
    bitmap_free(filter->blocks);
    filter->blocks = blocks;
    return ok;
}

static bool add_filter(struct row_filter *rows, const struct filter *filter,
                       const struct schema *schema, const struct open_segment *opened,
                       struct error *err) {
    const unsigned dimension = filter->field - ID_KINDS;
    const struct dictionary *dictionary = &opened->dictionaries[dimension];
    const enum letter_case letter_case = field_case(schema, filter->field);
    struct bits *earlier = rows->codes[dimension],
                *codes = allocate(set_count(dictionary), sizeof *codes, err);
    if (!codes) return false;
    bool ok = letter_case == CASE_KEPT
                  ? mark_by_search(filter, dictionary, codes, err)
                  : mark_by_trying(filter, letter_case, dictionary, codes, err);
    bool any = false;
    for (size_t set = 0; set < set_count(dictionary); set++) {
        for (size_t w = 0; w < COUNT_OF(codes->words); w++) {
            codes[set].words[w] ^= filter->negated ? UINT64_MAX : 0;
            codes[set].words[w] &= earlier ? earlier[set].words[w] : UINT64_MAX;
        }
        any |= bits_any(&codes[set]);
    }
    free(earlier);
    rows->codes[dimension] = codes;
    rows->checks_codes = true;
    rows->passes_nothing |= !any;
    return ok &&
           (filter->negated || !dictionary->indexed || use_index(rows, dictionary, codes, err));
}

bool row_filter_make(struct row_filter *filter, const struct filters *filters,
                     const struct schema *schema, const struct read *read,
                     const struct open_segment *opened, struct error *err) {
    *filter = (struct row_filter){.checks_slots = read->slots != read->segment->info.slots,
                                  .slots = {{read->slots}}};
    for (size_t i = 0; i < filters->count; i++)
        if (!field_is_id(filters->items[i].field) &&
            !add_filter(filter, &filters->items[i], schema, opened, err))
            return false;
    return true;
}

void row_filter_free(struct row_filter *filter) {
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) free(filter->codes[d]);
    bitmap_free(filter->blocks);
    *filter = (struct row_filter){0};
}

struct bits row_filter_rows(const struct row_filter *filter, const struct open_segment *opened,
                            const struct block *block) {
    struct bits rows = bits_not((struct bits){0});
    if (block->rows < BLOCK_VALUES) rows = bits_between(0, block->rows);
    block_bytes bytes;
    for (unsigned d = 0; d < opened->table.dimensions && bits_any(&rows); d++) {
        if (!filter->codes[d]) continue;
        const uint32_t code_count = opened->dictionaries[d].count;
        if (code_count <= BLOCK_VALUES) {
            column_decode_bytes(&block->dimensions[d], bytes);
            kernels->keep_members(bytes, block->rows, filter->codes[d], &rows);
            continue;
        }
        uint32_t values[BLOCK_ROOM];
        column_decode(&block->dimensions[d], values);
        for (unsigned i = 0; i < block->rows; i++)
            if (values[i] >= code_count || !is_marked(filter->codes[d], values[i]))
                bits_clear(&rows, i);
    }
    /* Last, since a rare value often leaves a block no rows, and a short range seldom does. */
    if (filter->checks_slots && bits_any(&rows)) {
        column_decode_bytes(&block->slots, bytes);
        kernels->keep_members(bytes, block->rows, &filter->slots, &rows);
    }
    return rows;
}
