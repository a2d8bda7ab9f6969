#include "storage/snapshot/usage.h"

const char *usage_name(unsigned kind) { return kind == USAGE_FINAL ? "final" : tier_name(kind); }

static void count_shelf(struct usage *usage, const struct shelf *shelf) {
    usage->segments += shelf->count;
    usage->rows += shelf->rows;
    usage->bytes += shelf->bytes;
}

void usage_measure(const struct snapshot *snapshot, struct usage usages[USAGE_KINDS]) {
    memset(usages, 0, USAGE_KINDS * sizeof *usages);
    count_shelf(&usages[TIER_MINUTE], snapshot->fresh);
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        count_shelf(&usages[tier], snapshot->stream.tiers[tier]);
        for (size_t i = 0; i < snapshot->runs->runs.count; i++) {
            const struct run *run = snapshot->runs->runs.items[i];
            if (run->spec.kind == RUN_FINAL)
                count_shelf(&usages[USAGE_FINAL], run->stack.tiers[tier]);
        }
    }
}

uint64_t usage_backlog(const struct snapshot *snapshot) {
    uint64_t count = 0;
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        const struct shelf *shelf = snapshot->stream.tiers[tier];
        for (size_t i = 1; i < shelf->count; i++)
            count += shelf->items[i].partition == shelf->items[i - 1].partition;
    }
    return count;
}

static uint64_t count_damaged(const struct stack *stack) {
    uint64_t count = 0;
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        const struct shelf *shelf = stack->tiers[tier];
        for (size_t i = 0; i < shelf->count; i++) count += shelf->items[i].segment->is_damaged;
    }
    return count;
}

uint64_t usage_damaged(const struct snapshot *snapshot) {
    uint64_t count = count_damaged(&snapshot->stream);
    for (size_t i = 0; i < snapshot->runs->runs.count; i++)
        count += count_damaged(&snapshot->runs->runs.items[i]->stack);
    return count;
}
