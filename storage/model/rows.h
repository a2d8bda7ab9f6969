/* Rows in memory, stored by column: an array of 32-bit integers for each key, and of 64-bit
 * integers for each measure. Writes, merges and queries all pass rows in this form. */
#pragma once

#include "storage/model/ad_key.h"
#include "storage/model/schema.h"

/* The key columns of stored rows, in the order that they sort by. A dimension is held as a code:
 * its value's place in a sorted list that goes with the rows. */
enum { KEY_PARTITION, KEY_ACCOUNT, KEY_CAMPAIGN, KEY_AD, KEY_SLOT, KEY_DIMENSIONS };
enum { MOST_KEYS = KEY_DIMENSIONS + MOST_DIMENSIONS };

struct rows {
    unsigned keys, measures;
    size_t count, capacity;
    uint32_t *key[MOST_KEYS];
    uint64_t *measure[MOST_MEASURES];
};

static inline struct rows rows_for(const struct schema *schema) {
    return (struct rows){.keys = KEY_DIMENSIONS + schema->dimensions.count,
                         .measures = schema->measures.count};
}

static inline struct rows rows_like(const struct rows *other) {
    return (struct rows){.keys = other->keys, .measures = other->measures};
}

static inline struct ad_key rows_ad_key(const struct rows *rows, size_t i) {
    return (struct ad_key){rows->key[KEY_ACCOUNT][i], rows->key[KEY_CAMPAIGN][i],
                           rows->key[KEY_AD][i]};
}

/* Rows [begin, end), borrowed: not to be grown or freed. */
struct rows rows_slice(const struct rows *rows, size_t begin, size_t end);
/* Compares by the first `keys` columns. */
int rows_compare(const struct rows *a, size_t i, const struct rows *b, size_t j, unsigned keys);
/* How many of the sorted `rows` compare below row `j` of `other`, or also equal if `or_equal`. */
size_t rows_count_below(const struct rows *rows, const struct rows *other, size_t j, unsigned keys,
                        bool or_equal);

/* A kernel may read past the end of a key column. */
bool rows_reserve(struct rows *rows, size_t more, struct error *err);
bool rows_append(struct rows *rows, const struct rows *more, struct error *err);
/* Keeps the rows whose flag is 1, in order. */
void rows_keep(struct rows *rows, const uint8_t *flags);
/* Keeps the rows with these numbers, in this order. */
bool rows_pick(struct rows *rows, const uint32_t *numbers, size_t count, struct error *err);
/* Moves the rows of the slots whose bits are set to the end of `taken`. Both stay in order. */
bool rows_take_slots(struct rows *rows, uint64_t slots, struct rows *taken, struct error *err);
void rows_drop_first(struct rows *rows, size_t count);
/* Drops the rows whose measures are all 0. */
bool rows_drop_zeros(struct rows *rows, struct error *err);
void rows_free(struct rows *rows);
