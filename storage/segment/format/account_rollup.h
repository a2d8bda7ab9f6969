/* Pre-aggregation for large accounts, so that a query about a whole account needn't read each of
 * its ads (bench: big_account_*). As a segment is written, its rows are summed by account, slot
 * and dimensions, for the accounts that this shrinks many times. The result is a second table,
 * with campaign 0 and the account in place of the ad. It is in the same segment, so it can't
 * disagree with the rows that it sums. */
#pragma once

#include "storage/segment/format/table_writer.h"

struct account_rollup {
    struct table_writer table;
    struct buffer blocks, accounts;
    bool is_on;
    uint32_t bounds[1 + MOST_DIMENSIONS]; /* of the slots, and of each dimension's codes */

    /* The account in hand. A cell is a slot and a code of each dimension. */
    uint32_t account, account_rows;
    struct rows waiting; /* its first rows, which are in no cell yet */
    struct rows cells;
    /* A hash table of the cells, by a number that is made of their keys. */
    struct cell_place {
        uint64_t number;
        uint32_t row; /* + 1; 0 if the place is free */
    } *places;
    unsigned place_bits;
};

/* `rollup` must be zeroed, and not move. */
void account_rollup_init(struct account_rollup *rollup, const struct rows *shape, unsigned slots,
                         const struct text_list *values);
bool account_rollup_add(struct account_rollup *rollup, const struct rows *rows, struct error *err);
/* Appends the table to `output`, and to `summary` its part and then each account as a u32. */
bool account_rollup_finish(struct account_rollup *rollup, struct checked_writer *output,
                           struct buffer *summary, struct error *err);
void account_rollup_free(struct account_rollup *rollup);
