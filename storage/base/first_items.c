#include "storage/base/first_items.h"

#include <string.h>

enum { FEWEST_ITEMS_TO_SORT = 64 };

static char *item_at(const struct first_items *first, size_t index) {
    return (char *)first->items + index * first->item_size;
}

void first_items_sort(struct first_items *first) {
    if (!first->count) return;
    qsort_r(first->items, first->count, first->item_size, first->compare, first->context);
    size_t kept = 1;
    for (size_t i = 1; i < first->count && kept < first->wanted; i++)
        if (first->compare(item_at(first, kept - 1), item_at(first, i), first->context) != 0)
            memmove(item_at(first, kept++), item_at(first, i), first->item_size);
    first->count = kept;
    first->is_full = kept == first->wanted;
}

bool first_items_offer(struct first_items *first, const void *item, struct error *err) {
    const void *bound = first_items_bound(first);
    if (bound && first->compare(item, bound, first->context) >= 0) return true;
    if (first->count == first->capacity &&
        !array_grow(&first->items, &first->capacity, first->count + 1, first->item_size, err))
        return false;
    memcpy(item_at(first, first->count++), item, first->item_size);
    if (first->count >= FEWEST_ITEMS_TO_SORT && first->count / 2 >= first->wanted)
        first_items_sort(first);
    return true;
}
