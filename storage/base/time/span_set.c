#include "storage/base/time/span_set.h"

#include "storage/base/numbers.h"

#include <string.h>

static size_t first_ending_after(const struct span_set *set, int64_t instant) {
    size_t low = 0, high = set->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (set->items[middle].to <= instant)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Puts `count` spans in the place of items [first, end). The set must have room. */
static void splice(struct span_set *set, size_t first, size_t end, const struct span *spans,
                   size_t count) {
    memmove(set->items + first + count, set->items + end, (set->count - end) * sizeof *spans);
    memcpy(set->items + first, spans, count * sizeof *spans);
    set->count += count - (end - first);
}

bool span_set_add(struct span_set *set, struct span span, struct error *err) {
    if (span.from >= span.to) return true;
    if (!list_reserve(set, 1, err)) return false;
    const size_t first = first_ending_after(set, span.from - 1);
    size_t end = first;
    for (; end < set->count && set->items[end].from <= span.to; end++)
        span = (struct span){min_i64(span.from, set->items[end].from),
                             max_i64(span.to, set->items[end].to)};
    splice(set, first, end, &span, 1);
    return true;
}

bool span_set_remove(struct span_set *set, struct span span, struct error *err) {
    if (!span_set_overlap(set, span)) return true;
    if (!list_reserve(set, 1, err)) return false;
    const size_t first = first_ending_after(set, span.from);
    size_t end = first, count = 0;
    while (end < set->count && set->items[end].from < span.to) end++;
    struct span rests[2];
    if (set->items[first].from < span.from)
        rests[count++] = (struct span){set->items[first].from, span.from};
    if (set->items[end - 1].to > span.to)
        rests[count++] = (struct span){span.to, set->items[end - 1].to};
    splice(set, first, end, rests, count);
    return true;
}

bool span_set_add_all(struct span_set *set, const struct span_set *more, struct error *err) {
    for (size_t i = 0; i < more->count; i++)
        if (!span_set_add(set, more->items[i], err)) return false;
    return true;
}

const struct span *span_set_overlap(const struct span_set *set, struct span span) {
    const size_t i = first_ending_after(set, span.from);
    return span.from < span.to && i < set->count && set->items[i].from < span.to ? &set->items[i]
                                                                                 : NULL;
}

bool span_set_remove_all(struct span_set *set, const struct span_set *less, struct error *err) {
    for (size_t i = 0; i < less->count; i++)
        if (!span_set_remove(set, less->items[i], err)) return false;
    return true;
}
