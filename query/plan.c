#include "query/plan.h"

/* The bucket that holds `instant`, which is in the range. */
static uint32_t bucket_at(const struct buckets *buckets, int64_t instant) {
    size_t low = 0, high = buckets->count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(buckets->edges[middle] <= instant ? &low : &high) = middle;
    }
    return (uint32_t)low;
}

static bool add_read(struct plan *plan, struct segment *segment, const struct buckets *buckets,
                     struct error *err) {
    const struct segment_info *info = &segment->info;
    const struct span range = buckets_range(buckets);
    struct read read = {.segment = segment};
    uint32_t first = 0, last = 0;
    for (uint64_t slots = info->slots; slots; slots &= slots - 1) {
        const unsigned slot = (unsigned)__builtin_ctzll(slots);
        const int64_t start = window_start(info->tier, info->partition, slot);
        if (start < range.from || start >= range.to) continue;
        if (!read.slots) first = last = bucket_at(buckets, start);
        while (buckets->edges[last + 1] <= start) last++;
        read.slots |= UINT64_C(1) << slot;
        read.buckets[slot] = last;
    }
    read.one_bucket = first == last;
    if (read.one_bucket) read.buckets[0] = first;
    return !read.slots || list_push(&plan->reads, read, err);
}

static bool add_reads(struct plan *plan, const struct shelf *shelf, const struct buckets *buckets,
                      struct error *err) {
    const struct span range = buckets_range(buckets);
    for (size_t i = shelf_find(shelf, window_at(TIER_MINUTE, max_i64(range.from, 0)).partition);
         i < shelf->count && window_start(TIER_MINUTE, shelf->items[i].partition, 0) < range.to;
         i++)
        if (!add_read(plan, shelf->items[i].segment, buckets, err)) return false;
    return true;
}

bool plan_make(struct plan *plan, const struct snapshot *snapshot, const struct buckets *buckets,
               struct error *err) {
    return add_reads(plan, snapshot->tiers[TIER_MINUTE], buckets, err) &&
           add_reads(plan, snapshot->fresh, buckets, err);
}

void plan_free(struct plan *plan) { free(plan->reads.items); }
