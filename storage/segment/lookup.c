#include "storage/segment/lookup.h"

#define NOT_READ UINT32_MAX
#define NOT_LOOKED_UP (NO_CODE - 1)

/* Keys come in order, so the page and the block of one are often those of the next. */
struct lookup {
    struct view *view;
    const struct text_list *values;
    uint32_t *codes[MOST_DIMENSIONS]; /* the segment's code for each of `values` */
    struct directory_page page;
    struct block block;
    uint32_t keys[1 + MOST_DIMENSIONS][BLOCK_ROOM]; /* the block's slots and codes */
    bool has_measures;
    uint64_t measures[MOST_MEASURES][BLOCK_VALUES];
};

struct row_range {
    uint32_t begin, end;
};

/* Sets `range` to the rows of `key`, which may be none. */
static bool find_ad(struct lookup *lookup, struct ad_key key, struct row_range *range,
                    struct error *err) {
    struct directory_page *page = &lookup->page;
    if (page->number == NOT_READ || ad_key_compare(key, page_key(page, page->count - 1)) > 0) {
        uint32_t number = table_find_page(&lookup->view->table, key);
        if (number != page->number && !table_read_page(&lookup->view->table, number, page, err))
            return false;
    }
    unsigned entry = page_count_below(page, key);
    bool found = entry < page->count && ad_key_compare(page_key(page, entry), key) == 0;
    *range = (struct row_range){page->starts[entry], page->starts[entry + found]};
    return true;
}

/* Sets `wanted` to row i's slot and codes as the segment has them; `known` says if it has them. */
static bool translate(struct lookup *lookup, const struct rows *rows, size_t i, uint32_t *wanted,
                      bool *known, struct error *err) {
    wanted[0] = rows->key[KEY_SLOT][i];
    *known = true;
    for (unsigned d = 0; d < lookup->view->table.dimensions; d++) {
        uint32_t ours = rows->key[KEY_DIMENSIONS + d][i], *theirs = &lookup->codes[d][ours];
        if (*theirs == NOT_LOOKED_UP &&
            !dictionary_find(&lookup->view->dictionaries[d], lookup->values[d].items[ours], theirs,
                             err))
            return false;
        wanted[1 + d] = *theirs;
        *known &= *theirs != NO_CODE;
    }
    return true;
}

static bool load_block(struct lookup *lookup, uint32_t number, struct error *err) {
    struct block *block = &lookup->block;
    if (block->number == number) return true;
    if (!table_read_block(&lookup->view->table, number, block, err)) return false;
    column_decode(&block->slots, lookup->keys[0]);
    for (unsigned d = 0; d < lookup->view->table.dimensions; d++)
        column_decode(&block->dimensions[d], lookup->keys[1 + d]);
    lookup->has_measures = false;
    return true;
}

static int compare_row(const struct lookup *lookup, uint32_t row, const uint32_t *wanted) {
    for (unsigned k = 0; k <= lookup->view->table.dimensions; k++) {
        uint32_t stored = lookup->keys[k][row % BLOCK_VALUES];
        if (stored != wanted[k]) return stored < wanted[k] ? -1 : 1;
    }
    return 0;
}

/* Moves `range->begin` to the first row that isn't below `wanted`, and says if it is equal. */
static bool find_row(struct lookup *lookup, struct row_range *range, const uint32_t *wanted,
                     bool *found, struct error *err) {
    uint32_t end = range->end;
    /* The last row of the first block is tried first, since that block is usually decoded. */
    uint32_t probe = min_u32(range->begin | (BLOCK_VALUES - 1), end - 1);
    for (*found = false; range->begin < end && !*found; probe = (range->begin + end) / 2) {
        if (!load_block(lookup, probe / BLOCK_VALUES, err)) return false;
        int order = compare_row(lookup, probe, wanted);
        *found = order == 0;
        if (order > 0)
            end = probe;
        else
            range->begin = probe + (order < 0);
    }
    return true;
}

static void subtract_row(struct lookup *lookup, uint32_t row, struct rows *rows, size_t i) {
    for (unsigned m = 0; m < rows->measures; m++) {
        if (!lookup->has_measures)
            measure_column_decode(&lookup->block.measures[m], lookup->block.rows,
                                  lookup->measures[m]);
        rows->measure[m][i] -=
            min_u64(rows->measure[m][i], lookup->measures[m][row % BLOCK_VALUES]);
    }
    lookup->has_measures = true;
}

static bool subtract_rows(struct lookup *lookup, uint64_t slots, struct rows *rows,
                          struct error *err) {
    const roaring_bitmap_t *ads;
    if (!view_ads(lookup->view, &ads, err)) return false;
    struct row_range range = {0};
    uint32_t ad = NOT_READ;
    for (size_t i = 0; i < rows->count; i++) {
        if (!(slots >> rows->key[KEY_SLOT][i] & 1)) continue;
        if (rows->key[KEY_AD][i] != ad) {
            ad = rows->key[KEY_AD][i];
            range.end = range.begin;
            if ((!ads || roaring_bitmap_contains(ads, ad)) &&
                !find_ad(lookup, rows_ad_key(rows, i), &range, err))
                return false;
        }
        uint32_t wanted[1 + MOST_DIMENSIONS];
        bool found = range.begin < range.end;
        if (found && !translate(lookup, rows, i, wanted, &found, err)) return false;
        if (found && !find_row(lookup, &range, wanted, &found, err)) return false;
        if (found) subtract_row(lookup, range.begin, rows, i);
    }
    return true;
}

static bool prepare_codes(struct lookup *lookup, unsigned dimensions, struct error *err) {
    for (unsigned d = 0; d < dimensions; d++) {
        lookup->codes[d] = allocate_raw(lookup->values[d].count, sizeof(uint32_t), err);
        if (!lookup->codes[d]) return false;
        for (size_t i = 0; i < lookup->values[d].count; i++) lookup->codes[d][i] = NOT_LOOKED_UP;
    }
    return true;
}

bool lookup_subtract(struct segment *segment, struct rows *rows, const struct text_list *values,
                     struct error *err) {
    struct lookup lookup;
    if (!segment_open(segment, &lookup.view, err)) return false;
    lookup.values = values;
    lookup.page.number = lookup.block.number = NOT_READ;
    memset(lookup.codes, 0, sizeof lookup.codes);
    bool ok = prepare_codes(&lookup, lookup.view->table.dimensions, err) &&
              subtract_rows(&lookup, segment->info.slots, rows, err);
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) free(lookup.codes[d]);
    segment_close(segment);
    return ok;
}

bool lookup_has_ad(struct segment *segment, struct ad_key key, bool *found, struct error *err) {
    struct lookup lookup;
    struct row_range range = {0};
    if (!segment_open(segment, &lookup.view, err)) return false;
    lookup.page.number = NOT_READ;
    const bool ok = find_ad(&lookup, key, &range, err);
    *found = range.begin < range.end;
    segment_close(segment);
    return ok;
}

bool lookup_each_ad(struct segment *segment,
                    bool (*visit)(void *context, struct ad_key key, struct error *err),
                    void *context, struct error *err) {
    struct view *view;
    struct directory_page page;
    if (!segment_open(segment, &view, err)) return false;
    bool ok = true;
    for (uint32_t number = 0; ok && number < view->table.pages; number++) {
        ok = table_read_page(&view->table, number, &page, err);
        for (unsigned i = 0; ok && i < page.count; i++)
            ok = visit(context, page_key(&page, i), err);
    }
    segment_close(segment);
    return ok;
}
