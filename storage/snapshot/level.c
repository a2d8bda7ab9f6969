#include "storage/snapshot/level.h"

#include <assert.h>

struct shelf *shelf_empty(void) {
    static struct shelf empty = {.references = 1};
    return shelf_hold(&empty);
}

struct shelf *shelf_hold(struct shelf *shelf) {
    shelf->references++;
    return shelf;
}

void shelf_release(struct shelf *shelf) {
    if (!shelf || --shelf->references > 0) return;
    for (size_t i = 0; i < shelf->count; i++) segment_release(shelf->items[i].segment);
    free(shelf);
}

size_t shelf_find(const struct shelf *shelf, uint32_t partition) {
    size_t low = 0, high = shelf->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (shelf->items[middle].partition < partition)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t shelf_partition_end(const struct shelf *shelf, size_t index) {
    const uint32_t partition = shelf->items[index].partition;
    while (index < shelf->count && shelf->items[index].partition == partition) index++;
    return index;
}

/* Within a partition, any fixed order will do. */
static int compare_shelved(const void *left, const void *right) {
    const struct shelved *a = left, *b = right;
    return a->partition != b->partition ? compare_u64(a->partition, b->partition)
                                        : compare_u64((uintptr_t)a->segment, (uintptr_t)b->segment);
}

static void put(struct shelf *shelf, struct shelved item) {
    if (shelf->count >= shelf->crowding &&
        (!shelf->crowding ||
         shelf->items[shelf->count - shelf->crowding].partition == item.partition))
        shelf->crowding++;
    shelf->items[shelf->count++] = item;
    shelf->rows += item.segment->info.rows;
    shelf->bytes += item.segment->info.bytes;
    segment_hold(item.segment);
}

bool shelf_apply(struct shelf **shelf, struct shelf_edit *edit, struct error *err) {
    if (!edit->removed.count && !edit->added.count) return true;
    struct shelf *old = *shelf;
    struct shelf *next =
        allocate(1, sizeof *next + (old->count + edit->added.count) * sizeof *next->items, err);
    if (!next) return false;
    next->references = 1;
    list_sort(&edit->removed, compare_shelved);
    list_sort(&edit->added, compare_shelved);
    size_t removed = 0, added = 0;
    for (const struct shelved *item = old->items; item < old->items + old->count; item++) {
        while (added < edit->added.count && compare_shelved(&edit->added.items[added], item) < 0)
            put(next, edit->added.items[added++]);
        if (removed < edit->removed.count && edit->removed.items[removed].segment == item->segment)
            removed++;
        else
            put(next, *item);
    }
    while (added < edit->added.count) put(next, edit->added.items[added++]);
    assert(removed == edit->removed.count);
    shelf_release(old);
    *shelf = next;
    return true;
}

bool shelf_has(const struct shelf *shelf, const struct segment *segment) {
    const struct shelved wanted = {(struct segment *)segment, segment->info.partition, false};
    return bsearch(&wanted, shelf->items, shelf->count, sizeof wanted, compare_shelved) != NULL;
}

bool shelf_edit_add(struct shelf_edit *edit, struct segment *segment, bool folded,
                    struct error *err) {
    if (!segment ||
        list_push(&edit->added, ((struct shelved){segment, segment->info.partition, folded}), err))
        return true;
    segment_release(segment);
    return false;
}

bool shelf_edit_remove(struct shelf_edit *edit, struct segment *segment, struct error *err) {
    return list_push(&edit->removed,
                     ((struct shelved){segment_hold(segment), segment->info.partition, false}),
                     err);
}

bool shelf_edit_between(struct shelf_edit *edit, const struct shelf *from, const struct shelf *to,
                        struct error *err) {
    bool ok = true;
    for (size_t f = 0, t = 0; ok && from != to && (f < from->count || t < to->count);) {
        const struct shelved *old = &from->items[f], *new = &to->items[t];
        const int order = f == from->count ? 1 : t == to->count ? -1 : compare_shelved(old, new);
        if (order != 0 || old->folded != new->folded)
            ok = (order > 0 || shelf_edit_remove(edit, old->segment, err)) &&
                 (order < 0 || shelf_edit_add(edit, segment_hold(new->segment), new->folded, err));
        f += order <= 0;
        t += order >= 0;
    }
    return ok;
}

void shelf_edit_free(struct shelf_edit *edit) {
    for (size_t i = 0; i < edit->removed.count; i++)
        segment_release(edit->removed.items[i].segment);
    for (size_t i = 0; i < edit->added.count; i++) segment_release(edit->added.items[i].segment);
    free(edit->removed.items);
    free(edit->added.items);
}
