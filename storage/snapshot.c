#include "storage/snapshot.h"

bool snapshot_create(struct snapshot **out, struct error *err) {
    struct snapshot *snapshot = allocate(1, sizeof *snapshot, err);
    if (!snapshot) return false;
    snapshot->references = 1;
    snapshot->fresh = shelf_empty();
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) snapshot->tiers[tier] = shelf_empty();
    *out = snapshot;
    return true;
}

struct snapshot *snapshot_hold(struct snapshot *snapshot) {
    snapshot->references++;
    return snapshot;
}

void snapshot_release(struct snapshot *snapshot) {
    if (!snapshot || --snapshot->references > 0) return;
    shelf_release(snapshot->fresh);
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) shelf_release(snapshot->tiers[tier]);
    free(snapshot);
}

int64_t snapshot_as_of(const struct snapshot *snapshot, int64_t now) {
    return min_i64(snapshot->newest_minute, round_down(now, MINUTE_SECONDS));
}

static struct shelf_edit *edit_for(struct change *change, const struct segment *segment) {
    return segment->info.number ? &change->tiers[segment->info.tier] : &change->fresh;
}

bool change_add(struct change *change, struct segment *segment, struct error *err) {
    if (!segment) return true;
    const struct shelved item = {segment, segment->info.partition};
    struct shelf_edit *edit = edit_for(change, segment);
    return segment_list_add(&change->held, segment, err) && list_push(&edit->added, item, err);
}

bool change_remove(struct change *change, struct segment *segment, struct error *err) {
    const struct shelved item = {segment, segment->info.partition};
    struct shelf_edit *edit = edit_for(change, segment);
    return segment_list_add(&change->held, segment_hold(segment), err) &&
           list_push(&edit->removed, item, err);
}

bool change_remove_all(struct change *change, const struct segment_list *segments,
                       struct error *err) {
    for (size_t i = 0; i < segments->count; i++)
        if (!change_remove(change, segments->items[i], err)) return false;
    return true;
}

void change_free(struct change *change) {
    shelf_edit_free(&change->fresh);
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) shelf_edit_free(&change->tiers[tier]);
    segment_list_free(&change->held);
    *change = (struct change){0};
}

bool snapshot_apply(const struct snapshot *base, struct change *change, struct snapshot **out,
                    struct error *err) {
    struct snapshot *next = allocate(1, sizeof *next, err);
    if (!next) return false;
    next->references = 1;
    next->newest_minute = max_i64(base->newest_minute, change->newest_minute);
    next->fresh = shelf_hold(base->fresh);
    bool ok = shelf_apply(&next->fresh, &change->fresh, err);
    for (enum tier tier = 0; ok && tier < TIER_COUNT; tier++) {
        next->tiers[tier] = shelf_hold(base->tiers[tier]);
        ok = shelf_apply(&next->tiers[tier], &change->tiers[tier], err);
    }
    if (!ok) {
        snapshot_release(next);
        return false;
    }
    *out = next;
    return true;
}
