#include "storage/segment/lookup.h"

#include "storage/segment/key_filter.h"
#include "storage/segment/reader.h"

#define NOT_READ UINT32_MAX
#define NOT_LOOKED_UP (NO_CODE - 1)

/* A lookup costs about as much as filtering this many keys, which says when a filter will pay. One
 * for a larger segment would hold up the writer too long. */
enum { KEYS_PER_LOOKUP = 32, FEWEST_FILTERED_ROWS = 2048, MOST_FILTERED_ROWS = 8 << 20 };

enum { MOST_PROBES = BLOCK_VALUES + 64 };

struct row_range {
    uint32_t begin, end;
};

/* Keys come in order, so the page and the block of one are often those of the next. */
struct lookup {
    struct view *view;
    const struct text_list *values;
    uint32_t *codes[MOST_DIMENSIONS]; /* the segment's code for each of `values` */
    uint32_t ad;
    struct row_range range; /* of that ad's rows that are still ahead */
    struct directory_page page;
    struct block block;
    uint32_t keys[1 + MOST_DIMENSIONS][BLOCK_ROOM]; /* the block's slots and codes */
    bool has_measures;
    uint64_t measures[MOST_MEASURES][BLOCK_VALUES];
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

/* Some of the rows, with their slots and codes as the segment has them. */
struct probes {
    unsigned count;
    uint32_t rows[MOST_PROBES];
    uint32_t keys[MOST_PROBES][1 + MOST_DIMENSIONS];
    uint64_t hashes[MOST_PROBES];
};

/* Takes the rows, from `*next` on, whose slots the segment has. */
static void gather_probes(uint64_t slots, const struct rows *rows, size_t *next,
                          struct probes *probes) {
    probes->count = 0;
    while (*next < rows->count && probes->count <= MOST_PROBES - BLOCK_VALUES) {
        const unsigned count = (unsigned)min_u64(rows->count - *next, BLOCK_VALUES);
        struct bits wanted = bits_between(0, count);
        kernels->keep_members(rows->key[KEY_SLOT] + *next, count, &(struct bits){{slots}}, &wanted);
        uint16_t listed[BLOCK_VALUES];
        for (unsigned i = 0, end = bits_list(wanted, listed); i < end; i++)
            probes->rows[probes->count++] = (uint32_t)*next + listed[i];
        *next += count;
    }
}

/* A row with a value that the segment lacks gets the slot NO_CODE. */
static bool translate(struct lookup *lookup, const struct rows *rows, struct probes *probes,
                      struct error *err) {
    for (unsigned p = 0; p < probes->count; p++) {
        probes->keys[p][0] = rows->key[KEY_SLOT][probes->rows[p]];
        probes->hashes[p] = key_hash_step(rows->key[KEY_AD][probes->rows[p]], probes->keys[p][0]);
    }
    for (unsigned d = 0; d < lookup->view->table.dimensions; d++) {
        for (unsigned p = 0; p < probes->count; p++) {
            uint32_t ours = rows->key[KEY_DIMENSIONS + d][probes->rows[p]],
                     *theirs = &lookup->codes[d][ours];
            if (*theirs == NOT_LOOKED_UP &&
                !dictionary_find(&lookup->view->dictionaries[d], lookup->values[d].items[ours],
                                 theirs, err))
                return false;
            probes->keys[p][1 + d] = *theirs;
            if (*theirs == NO_CODE) probes->keys[p][0] = NO_CODE;
            probes->hashes[p] = key_hash_step(probes->hashes[p], *theirs);
        }
    }
    return true;
}

static void add_keys(struct key_filter *filter, const struct rows *rows) {
    uint64_t hashes[BLOCK_VALUES];
    for (size_t i = 0; i < rows->count; i++) hashes[i] = rows->key[KEY_AD][i];
    for (unsigned k = KEY_SLOT; k < rows->keys; k++)
        for (size_t i = 0; i < rows->count; i++)
            hashes[i] = key_hash_step(hashes[i], rows->key[k][i]);
    for (size_t i = 0; i < rows->count; i++)
        __builtin_prefetch(&filter->words[key_filter_word(filter, hashes[i])]);
    for (size_t i = 0; i < rows->count; i++) key_filter_add(filter, hashes[i]);
}

static bool build_filter(struct segment *segment, struct view *view, struct error *err) {
    struct reader reader = {0};
    struct rows rows = {.keys = KEY_DIMENSIONS + view->table.dimensions};
    struct key_filter *filter = key_filter_create(view->table.rows, err);
    bool ok = filter && reader_open(&reader, segment, err);
    for (; ok && !reader_done(&reader); rows.count = 0) {
        ok = reader_next(&reader, &rows, err);
        if (ok) add_keys(filter, &rows);
    }
    reader_close(&reader);
    rows_free(&rows);
    if (ok) view->heap_bytes += filter->word_count * sizeof *filter->words;
    if (ok)
        view->keys = filter;
    else
        free(filter);
    return ok;
}

/* Builds the filter once lookups have cost a quarter of what it will. */
static bool consider_filter(struct segment *segment, struct view *view, unsigned lookups,
                            struct error *err) {
    const uint32_t rows = view->table.rows;
    view->lookups += lookups;
    return view->keys || rows < FEWEST_FILTERED_ROWS || rows > MOST_FILTERED_ROWS ||
           4 * KEYS_PER_LOOKUP * view->lookups < rows || build_filter(segment, view, err) ||
           err->code == ERR_NOMEM; /* lookups work without */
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

static bool subtract_probes(struct lookup *lookup, const struct probes *probes, struct rows *rows,
                            struct error *err) {
    const struct key_filter *filter = lookup->view->keys;
    const roaring_bitmap_t *ads = NULL;
    if (!filter && !view_ads(lookup->view, &ads, err)) return false;
    for (unsigned p = 0; filter && p < probes->count; p++)
        __builtin_prefetch(&filter->words[key_filter_word(filter, probes->hashes[p])]);
    for (unsigned p = 0; p < probes->count; p++) {
        const uint32_t i = probes->rows[p], ad = rows->key[KEY_AD][i];
        if (probes->keys[p][0] == NO_CODE) continue;
        if (filter ? !key_filter_may_have(filter, probes->hashes[p])
                   : ads && !roaring_bitmap_contains(ads, ad))
            continue;
        if (ad != lookup->ad && !find_ad(lookup, rows_ad_key(rows, i), &lookup->range, err))
            return false;
        lookup->ad = ad;
        bool found;
        if (!find_row(lookup, &lookup->range, probes->keys[p], &found, err)) return false;
        if (found) subtract_row(lookup, lookup->range.begin, rows, i);
    }
    return true;
}

static bool subtract_rows(struct lookup *lookup, struct segment *segment, struct rows *rows,
                          struct error *err) {
    struct probes probes;
    for (size_t next = 0; next < rows->count;) {
        gather_probes(segment->info.slots, rows, &next, &probes);
        if (!consider_filter(segment, lookup->view, probes.count, err) ||
            !translate(lookup, rows, &probes, err) || !subtract_probes(lookup, &probes, rows, err))
            return false;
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
    lookup.ad = lookup.page.number = lookup.block.number = NOT_READ;
    memset(lookup.codes, 0, sizeof lookup.codes);
    bool ok = prepare_codes(&lookup, lookup.view->table.dimensions, err) &&
              subtract_rows(&lookup, segment, rows, err);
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
