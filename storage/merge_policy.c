#include "storage/merge_policy.h"

#include "storage/base/clock.h"
#include "storage/segment/merge.h"

enum {
    CROWD = 8,
    LIKE_SIZE_RATIO = 4,
    TINY_ROWS = 1024,       /* all below this are of a size */
    CHEAP_ROWS = 256 << 10, /* and so, once they are quiet, are all below this */
    QUIET_MS = 2000,
    /* These bound the time and the memory of one merge. A larger partition keeps several files. */
    MOST_OUTPUT_ROWS = 256 << 20,
    MOST_OUTPUT_BYTES = 512 << 20,
};

static int compare_rows(const void *a, const void *b) {
    return compare_u64((*(struct segment *const *)a)->info.rows,
                       (*(struct segment *const *)b)->info.rows);
}

/* How many of `sorted` can go together, from the first, if none has more rows than `largest`. */
static size_t count_fitting(struct segment *const *sorted, size_t count, uint64_t largest) {
    uint64_t rows = 0, bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const struct segment_info *info = &sorted[i]->info;
        rows += info->rows;
        bytes += info->bytes;
        if (i == MOST_MERGE_INPUTS || info->rows > largest || rows > MOST_OUTPUT_ROWS ||
            bytes > MOST_OUTPUT_BYTES)
            return i;
    }
    return count;
}

static bool are_quiet(struct segment *const *segments, size_t count) {
    const int64_t now_ms = clock_steady_ms();
    for (size_t i = 0; i < count; i++)
        if (segments[i]->written_ms && now_ms - segments[i]->written_ms < QUIET_MS) return false;
    return true;
}

/* How many of `sorted` to merge, from the first: 0, or 2 and more. */
static size_t count_due(struct segment *const *sorted, size_t count, enum merge_urge urge) {
    const uint64_t like_size = (uint64_t)LIKE_SIZE_RATIO * max_u32(sorted[0]->info.rows, TINY_ROWS);
    size_t alike = count_fitting(sorted, count, urge == MERGE_ALL ? UINT64_MAX : like_size);
    if (alike >= (urge == MERGE_ALL ? 2 : CROWD)) return alike;
    if (urge != MERGE_WHEN_QUIET) return 0;
    alike = count_fitting(sorted, count, max_u64(like_size, CHEAP_ROWS));
    return alike >= 2 && are_quiet(sorted, alike) ? alike : 0;
}

static bool choose_among(const struct shelved *items, size_t count, enum merge_urge urge,
                         struct segment_list *inputs, struct error *err) {
    struct segment_list sorted = {0}; /* borrows its segments */
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        if (urge == MERGE_ALL || items[i].segment->shunned_until_ms <= clock_steady_ms())
            ok = list_push(&sorted, items[i].segment, err);
    list_sort(&sorted, compare_rows);
    for (size_t first = 0; ok && first + 1 < sorted.count && !inputs->count; first++) {
        const size_t due = count_due(sorted.items + first, sorted.count - first, urge);
        for (size_t i = 0; ok && i < due; i++)
            ok = segment_list_add(inputs, segment_hold(sorted.items[first + i]), err);
    }
    free(sorted.items);
    return ok;
}

bool merge_policy_choose(const struct shelf *shelf, enum merge_urge urge, uint32_t *from,
                         struct segment_list *inputs, struct error *err) {
    for (size_t begin = shelf_find(shelf, *from), end; begin < shelf->count && !inputs->count;
         begin = end) {
        end = shelf_partition_end(shelf, begin);
        *from = shelf->items[begin].partition;
        if (end - begin > 1 && !choose_among(shelf->items + begin, end - begin, urge, inputs, err))
            return false;
    }
    return true;
}

size_t merge_policy_crowding(const struct shelf *shelf) {
    size_t most = 0;
    for (size_t begin = 0, end; begin < shelf->count; begin = end) {
        end = shelf_partition_end(shelf, begin);
        most = max_u64(most, end - begin);
    }
    return most;
}
