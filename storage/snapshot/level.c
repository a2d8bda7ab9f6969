#include "storage/snapshot/level.h"

#include <assert.h>

struct level *level_empty(void) {
    static struct level empty = {.references = 1};
    return level_hold(&empty);
}

struct level *level_hold(struct level *level) {
    level->references++;
    return level;
}

void level_release(struct level *level) {
    if (!level || --level->references > 0) return;
    for (size_t i = 0; i < level->count; i++) segment_release(level->items[i].segment);
    free(level);
}

size_t level_find(const struct level *level, uint32_t partition) {
    size_t low = 0, high = level->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (level->items[middle].partition < partition)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t level_partition_end(const struct level *level, size_t index) {
    const uint32_t partition = level->items[index].partition;
    while (index < level->count && level->items[index].partition == partition) index++;
    return index;
}

/* Within a partition, any fixed order will do. */
static int compare_entries(const void *left, const void *right) {
    const struct level_entry *a = left, *b = right;
    return a->partition != b->partition ? compare_u64(a->partition, b->partition)
                                        : compare_u64((uintptr_t)a->segment, (uintptr_t)b->segment);
}

static void put(struct level *level, struct level_entry item) {
    if (level->count >= level->crowding &&
        (!level->crowding ||
         level->items[level->count - level->crowding].partition == item.partition))
        level->crowding++;
    level->items[level->count++] = item;
    level->rows += item.segment->info.rows;
    level->bytes += item.segment->info.bytes;
    segment_hold(item.segment);
}

bool level_apply(struct level **level, struct level_edit *edit, struct error *err) {
    if (!edit->removed.count && !edit->added.count) return true;
    struct level *old = *level;
    struct level *next =
        allocate(1, sizeof *next + (old->count + edit->added.count) * sizeof *next->items, err);
    if (!next) return false;
    next->references = 1;
    list_sort(&edit->removed, compare_entries);
    list_sort(&edit->added, compare_entries);
    size_t removed = 0, added = 0;
    for (const struct level_entry *item = old->items; item < old->items + old->count; item++) {
        while (added < edit->added.count && compare_entries(&edit->added.items[added], item) < 0)
            put(next, edit->added.items[added++]);
        if (removed < edit->removed.count && edit->removed.items[removed].segment == item->segment)
            removed++;
        else
            put(next, *item);
    }
    while (added < edit->added.count) put(next, edit->added.items[added++]);
    assert(removed == edit->removed.count);
    level_release(old);
    *level = next;
    return true;
}

const struct level_entry *level_entry_of(const struct level *level, const struct segment *segment) {
    const struct level_entry wanted = {(struct segment *)segment, segment->info.partition, false};
    return bsearch(&wanted, level->items, level->count, sizeof wanted, compare_entries);
}

bool level_edit_add(struct level_edit *edit, struct segment *segment, bool folded,
                    struct error *err) {
    if (!segment ||
        list_push(&edit->added, ((struct level_entry){segment, segment->info.partition, folded}),
                  err))
        return true;
    segment_release(segment);
    return false;
}

bool level_edit_remove(struct level_edit *edit, struct segment *segment, struct error *err) {
    return list_push(&edit->removed,
                     ((struct level_entry){segment_hold(segment), segment->info.partition, false}),
                     err);
}

bool level_edit_between(struct level_edit *edit, const struct level *from, const struct level *to,
                        struct error *err) {
    bool ok = true;
    for (size_t f = 0, t = 0; ok && from != to && (f < from->count || t < to->count);) {
        const struct level_entry *old = &from->items[f], *new = &to->items[t];
        const int order = f == from->count ? 1 : t == to->count ? -1 : compare_entries(old, new);
        if (order != 0 || old->folded != new->folded)
            ok = (order > 0 || level_edit_remove(edit, old->segment, err)) &&
                 (order < 0 || level_edit_add(edit, segment_hold(new->segment), new->folded, err));
        f += order <= 0;
        t += order >= 0;
    }
    return ok;
}

void level_edit_free(struct level_edit *edit) {
    for (size_t i = 0; i < edit->removed.count; i++)
        segment_release(edit->removed.items[i].segment);
    for (size_t i = 0; i < edit->added.count; i++) segment_release(edit->added.items[i].segment);
    free(edit->removed.items);
    free(edit->added.items);
}
