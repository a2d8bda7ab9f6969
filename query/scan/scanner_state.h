/* What the parts of a scanner share. scanner.c chooses the entries of a directory page, and
 * by_span.c or by_row.c adds their rows to the groups. */
#pragma once

#include "query/effort.h"
#include "query/scan/code_map.h"
#include "query/scan/scanner.h"

struct scanner {
    struct scan *scan;
    struct groups groups;
    struct rows candidates;
    struct measure_range measures; /* those that it sums */
    uint64_t left_ns;
    bool groups_by_value;
    unsigned grouped_kinds; /* a bit for each kind of id that it groups by */

    /* The segment in hand. */
    const struct read *read;
    struct open_segment *opened;
    const struct table *table;
    uint64_t least_sum; /* in a round of a shortlist: of the entries to read */
    bool by_entry;      /* all the rows of an ad fall in one group */
    struct row_filter filter;
    struct code_map code_maps[MOST_DIMENSIONS]; /* of those that it groups by */

    /* The page and the block in hand. */
    struct directory_page page;
    struct block block;
    struct bits passing; /* the block's rows that pass the filter */
    bool has_limbs;
    struct limbs limbs[MOST_MEASURES]; /* the block's measures, once they are needed */

    /* What goes to the groups next. */
    struct rows out;
    uint32_t keys[MOST_KEYS][BLOCK_VALUES];
    uint64_t sums[MOST_MEASURES][BLOCK_VALUES];
};

/* Entries [first, end) of the page in hand. */
struct entries {
    unsigned first, end;
};

/* Makes this the block in hand, and filters it. */
bool scanner_load_block(struct scanner *scanner, uint32_t number, struct error *err);

static inline const struct limbs *scanner_limbs(struct scanner *scanner) {
    if (!scanner->has_limbs)
        measures_decode(scanner->block.measures, scanner->measures, NULL, scanner->limbs);
    scanner->has_limbs = true;
    return scanner->limbs;
}

/* Where a row of the table lies in the block in hand, or that block's nearer edge. */
static inline uint32_t scanner_place(const struct scanner *scanner, uint32_t row) {
    const uint32_t first_row = scanner->block.number * BLOCK_VALUES;
    return min_u32(max_u32(row, first_row) - first_row, scanner->block.rows);
}

static inline bool scanner_add(struct scanner *scanner, const struct rows *rows,
                               struct error *err) {
    return effort_spend(&scanner->left_ns, rows->count * ROW_NS, err) &&
           groups_add(&scanner->groups, rows, err);
}

/* Each of these adds the rows of the entries in `wanted` to the groups. The first two are only for
 * `by_entry`, and the first also needs every row to pass the filter. */
bool add_directory_sums(struct scanner *scanner, struct bits wanted, struct error *err);
bool add_by_span(struct scanner *scanner, struct bits wanted, struct error *err);
bool add_by_row(struct scanner *scanner, struct bits wanted, struct error *err);

/* Steps through the stretches of adjacent entries in `wanted`. `entries` starts as {0}. */
static inline bool entries_next(struct entries *entries, const struct bits *wanted) {
    const struct bits unwanted = bits_not(*wanted);
    entries->first = bits_next(wanted, entries->end);
    entries->end = bits_next(&unwanted, entries->first);
    return entries->first < BLOCK_VALUES;
}
