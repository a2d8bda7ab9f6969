/* The part of a query's WHERE clause that is checked row by row: its time slots, and its filters
 * on dimensions. It is made anew for each segment, as bit sets over that segment's dictionary
 * codes. */
#pragma once

#include "query/filter.h"
#include "query/plan/plan.h"

struct row_filter {
    bool passes_nothing;
    bool checks_slots, checks_codes;
    struct bits slots;
    /* For each dimension, a bit for each code that passes; NULL if all do. */
    struct bits *codes[MOST_DIMENSIONS];
    roaring_bitmap_t *blocks; /* if not NULL, no other block has a row that passes */
};

/* The caller calls row_filter_free even after a failure. */
bool row_filter_make(struct row_filter *filter, const struct filters *filters,
                     const struct schema *schema, const struct read *read,
                     const struct open_segment *opened, struct error *err);
void row_filter_free(struct row_filter *filter);

/* The rows of `block` that pass. */
struct bits row_filter_rows(const struct row_filter *filter, const struct open_segment *opened,
                            const struct block *block);
