#include "storage/snapshot/usage.h"

const char *usage_name(unsigned kind) { return kind == USAGE_FINAL ? "final" : tier_name(kind); }

static void count_level(struct usage *usage, const struct level *level) {
    usage->segments += level->count;
    usage->rows += level->rows;
    usage->bytes += level->bytes;
}

void usage_measure(const struct snapshot *snapshot, struct usage usages[USAGE_KINDS]) {
    memset(usages, 0, USAGE_KINDS * sizeof *usages);
    count_level(&usages[TIER_MINUTE], snapshot->fresh);
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        count_level(&usages[tier], snapshot->stream.tiers[tier]);
        /* Their rows are copies, so only their room counts. */
        usages[USAGE_FINAL].segments += snapshot->merged_days.tiers[tier]->count;
        usages[USAGE_FINAL].bytes += snapshot->merged_days.tiers[tier]->bytes;
        for (size_t i = 0; i < snapshot->runs->runs.count; i++) {
            const struct run *run = snapshot->runs->runs.items[i];
            if (run->spec.kind == RUN_FINAL)
                count_level(&usages[USAGE_FINAL], run->levels.tiers[tier]);
        }
    }
}

uint64_t usage_backlog(const struct snapshot *snapshot) {
    uint64_t count = 0;
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        const struct level *level = snapshot->stream.tiers[tier];
        for (size_t i = 1; i < level->count; i++)
            count += level->items[i].partition == level->items[i - 1].partition;
    }
    return count;
}

static uint64_t count_damaged(const struct levels *levels) {
    uint64_t count = 0;
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        const struct level *level = levels->tiers[tier];
        for (size_t i = 0; i < level->count; i++) count += level->items[i].segment->is_damaged;
    }
    return count;
}

uint64_t usage_damaged(const struct snapshot *snapshot) {
    uint64_t count = count_damaged(&snapshot->stream) + count_damaged(&snapshot->merged_days);
    for (size_t i = 0; i < snapshot->runs->runs.count; i++)
        count += count_damaged(&snapshot->runs->runs.items[i]->levels);
    return count;
}
