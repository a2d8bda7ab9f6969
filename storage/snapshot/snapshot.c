#include "storage/snapshot/snapshot.h"

#include "storage/base/threads/blocking.h"

bool snapshot_create(struct run_list *runs, struct snapshot **out, struct error *err) {
    *out = allocate(1, sizeof **out, err);
    if (*out)
        **out = (struct snapshot){.references = 1,
                                  .fresh = level_empty(),
                                  .stream = levels_empty(),
                                  .merged_days = levels_empty(),
                                  .held_at = {NOT_HELD, NOT_HELD},
                                  .runs = runs};
    else
        run_list_release(runs);
    return *out != NULL;
}

struct snapshot *snapshot_hold(struct snapshot *snapshot) {
    snapshot->references++;
    return snapshot;
}

static void dispose(void *context) {
    struct snapshot *snapshot = context;
    level_release(snapshot->fresh);
    levels_release(&snapshot->stream);
    levels_release(&snapshot->merged_days);
    run_list_release(snapshot->runs);
    profiles_release(snapshot->profiles);
    free(snapshot->lost.items);
    free(snapshot->day_edges.items);
    free(snapshot);
}

void snapshot_release(struct snapshot *snapshot) {
    if (!snapshot || --snapshot->references > 0) return;
    snapshot->disposal =
        (struct work_item){.run = dispose, .context = snapshot, .priority = PRIORITY_QUERY};
    if (thread_must_not_block && snapshot->pool)
        pool_submit(snapshot->pool, &snapshot->disposal);
    else
        dispose(snapshot);
}

bool snapshot_has_merged_day(const struct snapshot *snapshot, int64_t instant) {
    for (enum tier tier = TIER_HOUR; tier < TIER_COUNT; tier++) {
        const struct level *level = snapshot->merged_days.tiers[tier];
        const uint32_t partition = window_at(tier, instant).partition;
        const size_t i = level_find(level, partition);
        if (i == level->count || level->items[i].partition != partition ||
            level->items[i].segment->is_damaged)
            return false;
    }
    return true;
}

bool change_set_run(struct change *change, struct run *before, struct run *after,
                    struct error *err) {
    change->run_before = before ? run_hold(before) : NULL;
    change->run_after = after ? run_hold(after) : NULL;
    struct levels none = levels_empty();
    const bool ok = levels_edit_between(&change->run_files, before ? &before->levels : &none,
                                        after ? &after->levels : &none, err);
    levels_release(&none);
    return ok;
}

bool change_drop_merged_days(struct change *change, const struct snapshot *snapshot,
                             struct span range, struct error *err) {
    for (enum tier tier = TIER_HOUR; tier < TIER_COUNT; tier++) {
        const struct level *level = snapshot->merged_days.tiers[tier];
        for (size_t i = level_find(level, window_at(tier, max_i64(range.from, 0)).partition);
             i < level->count && window_start(tier, level->items[i].partition, 0) < range.to; i++)
            if (!levels_edit_remove(&change->merged_days, level->items[i].segment, err))
                return false;
    }
    return true;
}

void change_free(struct change *change) {
    level_edit_free(&change->fresh);
    levels_edit_free(&change->stream);
    levels_edit_free(&change->merged_days);
    levels_edit_free(&change->run_files);
    run_release(change->run_before);
    run_release(change->run_after);
    profiles_release(change->profiles);
    free(change->lost.items);
    free(change->kept_edges.items);
    free(change->dropped_edges.items);
    *change = (struct change){0};
}

static int64_t hold_after(const struct snapshot *base, const struct change *change,
                          enum holder holder) {
    return change->held_at[holder] ? change->held_at[holder] : base->held_at[holder];
}

bool snapshot_apply(const struct snapshot *base, struct change *change, struct snapshot **out,
                    struct error *err) {
    struct snapshot *next = allocate(1, sizeof *next, err);
    if (!next) return false;
    *next = (struct snapshot){
        .references = 1,
        .fresh = level_hold(base->fresh),
        .stream = levels_hold(&base->stream),
        .merged_days = levels_hold(&base->merged_days),
        .newest_minute = max_i64(base->newest_minute, change->newest_minute),
        .watermark = max_i64(base->watermark, change->watermark),
        .held_at = {hold_after(base, change, HOLDER_TOPIC),
                    hold_after(base, change, HOLDER_COUNTER)},
        .runs = run_list_hold(base->runs),
        .profiles = profiles_hold(change->profiles ? change->profiles : base->profiles),
        .erasing = change->erasing ? *change->erasing : base->erasing,
        .pool = base->pool};
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        next->floors[tier] = max_i64(base->floors[tier], change->floors[tier]);
    const bool changes_run = change->run_before || change->run_after;
    if (!level_apply(&next->fresh, &change->fresh, err) ||
        !levels_apply(&next->stream, &change->stream, err) ||
        !levels_apply(&next->merged_days, &change->merged_days, err) ||
        !span_set_add_all(&next->lost, &base->lost, err) ||
        !span_set_add_all(&next->lost, &change->lost, err) ||
        !span_set_remove(&next->lost, change->mended, err) ||
        !span_set_add_all(&next->day_edges, &base->day_edges, err) ||
        !span_set_add_all(&next->day_edges, &change->kept_edges, err) ||
        !span_set_remove_all(&next->day_edges, &change->dropped_edges, err) ||
        (changes_run &&
         !run_list_replace(&next->runs, change->run_before, change->run_after, err))) {
        snapshot_release(next);
        return false;
    }
    *out = next;
    return true;
}
