/* ORDER BY ... LIMIT n: keeps the first `wanted` of the items that it is offered, in memory that
 * follows `wanted`. Once it has that many, most offers cost one comparison. Of items that compare
 * equal, it keeps one. */
#pragma once

#include "storage/base/memory.h"

/* Set the first four; the rest starts zeroed. `wanted` is at least 1. The owner frees `items`. */
struct first_items {
    size_t wanted, item_size;
    int (*compare)(const void *a, const void *b, void *context);
    void *context;

    void *items;
    size_t count, capacity;
    bool is_full; /* the first `wanted` items are sorted */
};

/* An item that comes after this one won't be kept. NULL while any might be. */
static inline const void *first_items_bound(const struct first_items *first) {
    return first->is_full ? (char *)first->items + (first->wanted - 1) * first->item_size : NULL;
}

bool first_items_offer(struct first_items *first, const void *item, struct error *err);
/* Leaves just the first items in `items`, in order. */
void first_items_sort(struct first_items *first);
