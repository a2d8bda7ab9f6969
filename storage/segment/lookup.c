#include "storage/segment/lookup.h"

#include "storage/segment/key_filter.h"

#define NOT_READ UINT32_MAX

enum { CODES_REMEMBERED = 256, PREFETCH_ROWS = 16 };

struct row_range {
    uint32_t begin, end;
};

/* Keys come in order, so the page and the block of one are often those of the next. */
struct lookup {
    struct open_segment *opened;
    const struct text_list *values;
    struct translation {
        uint32_t ours, theirs;
    } codes[MOST_DIMENSIONS][CODES_REMEMBERED];
    uint32_t ad;
    struct row_range range; /* of that ad's rows that are still ahead */
    struct directory_page page;
    struct block block;
    uint32_t keys[1 + MOST_DIMENSIONS][BLOCK_ROOM]; /* the block's slots and codes */
    bool has_measures;
    struct limbs measures[MOST_MEASURES];
};

/* Sets `range` to the rows of `key`, which may be none. */
static bool find_ad(struct lookup *lookup, struct ad_key key, struct row_range *range,
                    struct error *err) {
    struct directory_page *page = &lookup->page;
    if (page->number == NOT_READ || ad_key_compare(key, page_key(page, page->count - 1)) > 0) {
        uint32_t number = table_find_page(&lookup->opened->table, key);
        if (number != page->number && !table_read_page(&lookup->opened->table, number, page, err))
            return false;
    }
    unsigned entry = page_count_below(page, key);
    bool found = entry < page->count && ad_key_compare(page_key(page, entry), key) == 0;
    *range = (struct row_range){page->starts[entry], page->starts[entry + found]};
    return true;
}

/* Gives a row's slot and codes as the segment has them; NO_CODE for a value that it lacks. */
static bool translate(struct lookup *lookup, const struct rows *rows, size_t i, uint32_t *key,
                      struct error *err) {
    key[0] = rows->key[KEY_SLOT][i];
    for (unsigned d = 0; d < lookup->opened->table.dimensions; d++) {
        const uint32_t ours = rows->key[KEY_DIMENSIONS + d][i];
        struct translation *known = &lookup->codes[d][ours % CODES_REMEMBERED];
        if (known->ours != ours &&
            !dictionary_find(&lookup->opened->dictionaries[d], lookup->values[d].items[ours],
                             &known->theirs, err))
            return false;
        known->ours = ours;
        key[1 + d] = known->theirs;
    }
    return true;
}

static bool load_block(struct lookup *lookup, uint32_t number, struct error *err) {
    struct block *block = &lookup->block;
    if (block->number == number) return true;
    if (!table_read_block(&lookup->opened->table, number, block, err)) return false;
    column_decode(&block->slots, lookup->keys[0]);
    for (unsigned d = 0; d < lookup->opened->table.dimensions; d++)
        column_decode(&block->dimensions[d], lookup->keys[1 + d]);
    lookup->has_measures = false;
    return true;
}

static int compare_row(const struct lookup *lookup, uint32_t row, const uint32_t *wanted) {
    for (unsigned k = 0; k <= lookup->opened->table.dimensions; k++) {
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
    if (!lookup->has_measures)
        measures_decode(lookup->block.measures, (struct measure_range){0, rows->measures}, NULL,
                        lookup->measures);
    lookup->has_measures = true;
    for (unsigned m = 0; m < rows->measures; m++)
        rows->measure[m][i] -=
            min_u64(rows->measure[m][i], limbs_value(&lookup->measures[m], row % BLOCK_VALUES));
}

static bool look_up_row(struct lookup *lookup, struct rows *rows, size_t i, struct error *err) {
    uint32_t key[1 + MOST_DIMENSIONS];
    if (!translate(lookup, rows, i, key, err)) return false;
    for (unsigned d = 0; d < lookup->opened->table.dimensions; d++)
        if (key[1 + d] == NO_CODE) return true;
    const uint32_t ad = rows->key[KEY_AD][i];
    if (ad != lookup->ad && !find_ad(lookup, rows_ad_key(rows, i), &lookup->range, err))
        return false;
    lookup->ad = ad;
    bool found;
    if (!find_row(lookup, &lookup->range, key, &found, err)) return false;
    if (found) subtract_row(lookup, lookup->range.begin, rows, i);
    return true;
}

/* A segment often has only a few of the rows' slots, so the rows are listed by slot. */
static bool index_rows(struct wanted *wanted, struct error *err) {
    const struct rows *rows = &wanted->rows;
    wanted->by_slot = allocate_raw(rows->count + PREFETCH_ROWS, sizeof *wanted->by_slot, err);
    wanted->hashes = allocate_raw(rows->count, sizeof *wanted->hashes, err);
    if (!wanted->by_slot || !wanted->hashes) return false;
    key_hashes(rows, wanted->values, wanted->hashes);
    uint32_t places[MOST_SLOTS] = {0};
    for (size_t i = 0; i < rows->count; i++) places[rows->key[KEY_SLOT][i]]++;
    for (unsigned slot = 0; slot < MOST_SLOTS; slot++) {
        wanted->slots |= (uint64_t)(places[slot] > 0) << slot;
        wanted->slot_starts[slot + 1] = wanted->slot_starts[slot] + places[slot];
        places[slot] = wanted->slot_starts[slot];
    }
    for (uint32_t i = 0; i < rows->count; i++)
        wanted->by_slot[places[rows->key[KEY_SLOT][i]]++] = i;
    memset(wanted->by_slot + rows->count, 0, PREFETCH_ROWS * sizeof *wanted->by_slot);
    return true;
}

void wanted_free(struct wanted *wanted) {
    free(wanted->by_slot);
    free(wanted->hashes);
}

VECTORISED static uint32_t smallest_ad(const struct rows *rows) {
    uint32_t smallest = UINT32_MAX;
    for (size_t i = 0; i < rows->count; i++) smallest = min_u32(smallest, rows->key[KEY_AD][i]);
    return smallest;
}

/* Sets a bit for each row that the segment may have, by its `filter` or else by its `ads`. Either
 * may be NULL. Returns how many those are. */
static size_t mark_rows(const struct segment *segment, const struct key_filter *filter,
                        const roaring_bitmap_t *ads, const struct wanted *wanted, uint64_t *marks) {
    const uint32_t *row_ads = wanted->rows.key[KEY_AD], largest = segment->largest_ad;
    size_t count = 0;
    memset(marks, 0, divide_up(wanted->rows.count, 64) * sizeof *marks);
    for (uint64_t slots = segment->info.slots; slots; slots &= slots - 1) {
        const uint32_t *start = wanted->slot_starts + __builtin_ctzll(slots);
        for (const uint32_t *row = wanted->by_slot + start[0], *end = wanted->by_slot + start[1];
             row < end; row++) {
            if (filter) prefetch(key_filter_word(filter, wanted->hashes[row[PREFETCH_ROWS]]));
            if (filter ? key_filter_may_have(filter, wanted->hashes[*row])
                       : row_ads[*row] <= largest &&
                             (!ads || roaring_bitmap_contains(ads, row_ads[*row]))) {
                marks[*row / 64] |= UINT64_C(1) << *row % 64;
                count++;
            }
        }
    }
    return count;
}

/* Only the rows of ads that the segment has count towards building its filter. So a recount, which
 * sends one ad after another, builds few filters (bench: billing). */
static bool mark_candidates(struct segment *segment, struct open_segment *opened,
                            const struct wanted *wanted, uint64_t *marks, struct error *err) {
    const struct key_filter *filter = opened->keys;
    if (!filter) {
        const roaring_bitmap_t *ads;
        if (!open_segment_ads(opened, &ads, err)) return false;
        const size_t marked = mark_rows(segment, NULL, ads, wanted, marks);
        if (!key_filter_for(segment, opened, marked, &filter, err)) return false;
    }
    if (filter) mark_rows(segment, filter, NULL, wanted, marks);
    return true;
}

static bool look_up_marked(struct open_segment *opened, struct wanted *wanted,
                           const uint64_t *marks, struct error *err) {
    struct lookup lookup; /* not zeroed: it is large */
    lookup.opened = opened;
    lookup.values = wanted->values;
    lookup.ad = lookup.page.number = lookup.block.number = NOT_READ;
    memset(lookup.codes, 0xFF, opened->table.dimensions * sizeof *lookup.codes);
    for (size_t w = 0; 64 * w < wanted->rows.count; w++)
        for (uint64_t word = marks[w]; word; word &= word - 1)
            if (!look_up_row(&lookup, &wanted->rows, 64 * w + (size_t)__builtin_ctzll(word), err))
                return false;
    return true;
}

bool lookup_subtract(struct segment *segment, struct wanted *wanted, struct error *err) {
    if (!wanted->smallest_ad) wanted->smallest_ad = smallest_ad(&wanted->rows);
    /* In an export that is sorted by ad, nearly every row's ad is newer than all that a segment has
     * (bench: sorted). */
    if (wanted->smallest_ad > segment->largest_ad) return true;
    if (!wanted->hashes && !index_rows(wanted, err)) return false;
    if (!(wanted->slots & segment->info.slots)) return true;
    struct open_segment *opened;
    if (!segment_open(segment, &opened, err)) return false;
    uint64_t *marks = allocate_raw(divide_up(wanted->rows.count, 64), sizeof *marks, err);
    const bool ok = marks && mark_candidates(segment, opened, wanted, marks, err) &&
                    look_up_marked(opened, wanted, marks, err);
    free(marks);
    return segment_close(opened, ok, err);
}

bool lookup_has_ad(struct segment *segment, struct ad_key key, bool *found, struct error *err) {
    struct lookup lookup;
    struct row_range range = {0};
    if (!segment_open(segment, &lookup.opened, err)) return false;
    lookup.page.number = NOT_READ;
    const bool ok = find_ad(&lookup, key, &range, err);
    *found = range.begin < range.end;
    return segment_close(lookup.opened, ok, err);
}

static bool page_may_have(const struct table *table, uint32_t page, struct erased_key erased) {
    uint32_t first, last;
    table_page_accounts(table, page, &first, &last);
    return !erased.is_account || (first <= erased.ordinal && erased.ordinal <= last);
}

bool lookup_has_erased(struct segment *segment, struct erased_key erased, bool *found,
                       struct error *err) {
    struct open_segment *opened;
    struct directory_page page;
    const roaring_bitmap_t *ads = NULL;
    if (!segment_open(segment, &opened, err)) return false;
    bool ok = erased.is_account || open_segment_ads(opened, &ads, err);
    *found = ads && roaring_bitmap_contains(ads, erased.ordinal);
    for (uint32_t number = 0; ok && !ads && !*found && number < opened->table.pages; number++) {
        if (!page_may_have(&opened->table, number, erased)) continue;
        ok = table_read_page(&opened->table, number, &page, err);
        for (unsigned i = 0; ok && i < page.count; i++)
            *found |= erased_key_matches(erased, page_key(&page, i));
    }
    return segment_close(opened, ok, err);
}

bool lookup_each_ad(struct segment *segment,
                    bool (*visit)(void *context, struct ad_key key, struct error *err),
                    void *context, struct error *err) {
    struct open_segment *opened;
    struct directory_page page;
    if (!segment_open(segment, &opened, err)) return false;
    bool ok = true;
    for (uint32_t number = 0; ok && number < opened->table.pages; number++) {
        ok = segment_confirm(opened, table_read_page(&opened->table, number, &page, err), err);
        for (unsigned i = 0; ok && i < page.count; i++)
            ok = visit(context, page_key(&page, i), err);
    }
    return segment_close(opened, ok, err);
}
