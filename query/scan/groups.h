/* One thread's GROUP BY. A group's key is a few small integers: its bucket, the catalog ordinals
 * of ids, and the numbers of dimension values (numbering.h). While every possible key fits in an
 * array, the key is the index; otherwise the groups are kept in a hash table. */
#pragma once

#include "query/scan/budget.h"
#include "storage/model/rows.h"
#include "storage/segment/format/column.h"

struct group_shape {
    unsigned keys, measures;
    uint32_t bounds[MOST_KEYS]; /* what each key is expected to stay below; it need not */
    uint64_t expected_rows;     /* a large array isn't worth clearing for a few */
    uint64_t most_groups;       /* past this, ERR_TOO_LARGE */
    struct allowance *allowance;
};

struct groups {
    const struct group_shape *shape;
    size_t charged_bytes;
    /* Either the array, */
    uint64_t *cells; /* each key's sums together */
    size_t cell_count;
    uint64_t ceiling; /* no cell is above this */
    /* or the groups in the order first seen, and a hash table of their numbers + 1. */
    struct rows listed;
    uint32_t *slots;
    size_t slot_count;
};

/* The size of the array that groups of this shape start with; 0 if they are hashed. */
uint64_t groups_array_cells(const struct group_shape *shape);
/* `shape` must outlive them. The caller calls groups_free even after a failure. */
bool groups_init(struct groups *groups, const struct group_shape *shape, struct error *err);
void groups_free(struct groups *groups);

/* Adds each row's measures to the group of its key. */
bool groups_add(struct groups *groups, const struct rows *rows, struct error *err);

/* The quick way into the array, for a caller that works out each row's cell itself: the keys are
 * its digits, in the bases of the shape's bounds (bench: big_account_month_tz, top_month). */
struct placed_rows {
    const uint32_t *cells;        /* below `cell_count` */
    const struct limbs *measures; /* row i has their value `first` + i */
    unsigned first, count;
};

/* For up to BLOCK_VALUES rows. False, with nothing added, if a value needs more than 32 bits or a
 * sum might overflow. */
bool groups_add_placed(struct groups *groups, const struct placed_rows *rows);

bool groups_merge(struct groups *into, struct groups *from, struct error *err);
/* Puts the groups that have a measure above 0 in `listed`. */
bool groups_list(struct groups *groups, struct error *err);
