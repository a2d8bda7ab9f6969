/* The rows of a segment, sorted by ad key (account, campaign, ad), slot (the row's minute, hour
 * or day within the partition) and dimensions. Ids are not in the rows: a directory has one
 * entry for each ad, with its ids, its number of rows and its sums. Many queries need only the
 * directory. In a merged day, an ad whose runs name several owners has an entry under each.
 *
 *   a block, for each 256 rows:    columns (column.h) of slots and of each dimension, then the
 *                                  measures (measures.h)
 *   a page, for each 256 entries:  columns of accounts, campaigns, ads and row counts; a byte, 1 if
 *                                  the sums are stored less the row counts (format 1 lacks it); the
 *                                  sums (measures.h); then a column of each measure's peak
 *
 * An entry's peak is its largest sum in any one slot, or 0 where that isn't worth storing.
 *
 * Its part of the summary:
 *
 *   varint × 4   rows, entries, the offset of the first block, and that of the first page
 *   u32...       each block's offset from the first, then that of their end
 *   records      for each page: u32 × 5, its offset from the first, its first row and its first
 *                key; a u8 for each measure, the bits in its largest sum; and another for each,
 *                those in its largest peak. Format 1 has 8 of both. Then one more, for their end.
 *
 * A table that is being read is safe from any thread. */
#pragma once

#include "storage/model/ad_key.h"
#include "storage/model/id.h"
#include "storage/segment/format/checked_file.h"
#include "storage/segment/format/measures.h"

struct table {
    const struct checked_file *file;
    bool is_format_1;
    unsigned dimensions;        /* the schema's */
    unsigned stored_dimensions; /* the others are younger than the segment */
    unsigned measures;          /* those that are stored */
    uint32_t rows, entries, blocks, pages;
    uint32_t blocks_offset, pages_offset;
    const uint8_t *block_offsets, *page_records;
};

/* The fields up to `measures` must be set. Bad bytes set `summary->failed`. */
void table_parse(struct table *table, struct cursor *summary);

/* Entry i has the rows [starts[i], starts[i + 1]). */
struct directory_page {
    uint32_t number, count;
    struct column columns[ID_KINDS], row_counts;
    struct column sums[MOST_MEASURES]; /* of each entry's rows (bench: top_month) */
    bool sums_lack_counts;
    struct cursor peaks;
    /* Decoded from `columns` and `row_counts`. */
    uint32_t ids[ID_KINDS][BLOCK_ROOM];
    uint32_t starts[BLOCK_ROOM];
};

static inline struct ad_key page_key(const struct directory_page *page, unsigned i) {
    return (struct ad_key){page->ids[ID_ACCOUNT][i], page->ids[ID_CAMPAIGN][i],
                           page->ids[ID_AD][i]};
}

/* The last page that starts at or below `key`; the first if none does. */
uint32_t table_find_page(const struct table *table, struct ad_key key);
/* `page` may be `table->pages`, for the end. */
uint32_t table_first_row(const struct table *table, uint32_t page);
/* No entry of the page has an account below `first` or above `last`. */
void table_page_accounts(const struct table *table, uint32_t page, uint32_t *first, uint32_t *last);
/* The most that any entry of the page can have of `measure` in some `slots` slots. */
uint64_t table_page_bound(const struct table *table, uint32_t page, unsigned measure,
                          unsigned slots);
/* Counts each of those pages under the number of bits in its bound. */
void table_count_bounds(const struct table *table, uint32_t first_page, uint32_t end_page,
                        unsigned measure, unsigned slots, uint32_t pages_by_width[65]);
/* A bound for each entry of a parsed page. None is above the page's. */
bool table_entry_bounds(const struct table *table, const struct directory_page *page,
                        unsigned measure, unsigned slots, uint64_t *bounds, struct error *err);
bool table_read_page(const struct table *table, uint32_t number, struct directory_page *page,
                     struct error *err);
/* The two halves of that, for a reader that may find from `sums` that it needs no more. `kinds` has
 * a bit for each kind of id to decode. */
bool table_parse_page(const struct table *table, uint32_t number, struct directory_page *page,
                      struct error *err);
enum { ALL_ID_KINDS = (1 << ID_KINDS) - 1 };
bool table_decode_page(const struct table *table, struct directory_page *page, unsigned kinds,
                       struct error *err);
/* As measures_decode, for a parsed page. */
void page_decode_sums(const struct directory_page *page, struct measure_range wanted,
                      struct limbs out[MOST_MEASURES]);
/* How many of the page's entries sort below `key`. */
unsigned page_count_below(const struct directory_page *page, struct ad_key key);

/* A block's columns, found but not yet decoded. Dimensions and measures that are younger than the
 * segment are all zeros. */
struct block {
    uint32_t number, rows;
    struct column slots, dimensions[MOST_DIMENSIONS];
    struct column measures[MOST_MEASURES];
};

bool table_read_block(const struct table *table, uint32_t number, struct block *block,
                      struct error *err);
