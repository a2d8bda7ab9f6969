#include "storage/upkeep.h"

#include "storage/base/clock.h"
#include "storage/merge_policy.h"
#include "storage/segment/merge.h"

/* Each write looks into every segment of its partition, so their number is kept below this. */
enum { MOST_SEGMENTS_IN_PARTITION = 128 };
enum { SHUN_MS = 600000 };

static bool merge_files(struct upkeep *upkeep, const struct segment_list *inputs,
                        struct error *err) {
    const struct merge_order order = {upkeep->ledger->files, inputs->items, inputs->count, false,
                                      upkeep->cancelled};
    struct change change = {0};
    struct segment *output;
    bool ok = segments_merge(&order, &output, err) && change_add(&change, output, err) &&
              change_remove_all(&change, inputs, err) &&
              ledger_commit(upkeep->ledger, &change, NULL, err);
    for (size_t i = 0;
         !ok && (err->code == ERR_CORRUPT || err->code == ERR_IO) && i < inputs->count; i++)
        inputs->items[i]->shunned_until_ms = clock_steady_ms() + SHUN_MS;
    change_free(&change);
    return ok;
}

static bool merge_next(struct upkeep *upkeep, enum merge_urge urge, uint32_t *from, bool *worked,
                       struct error *err) {
    struct snapshot *snapshot = ledger_snapshot(upkeep->ledger);
    const struct shelf *shelf = snapshot->tiers[TIER_MINUTE];
    struct segment_list inputs = {0};
    upkeep->is_behind = merge_policy_crowding(shelf) > MOST_SEGMENTS_IN_PARTITION;
    bool ok = merge_policy_choose(shelf, urge, from, &inputs, err);
    snapshot_release(snapshot);
    *worked = inputs.count > 0;
    ok = ok && (!*worked || merge_files(upkeep, &inputs, err));
    segment_list_free(&inputs);
    return ok;
}

bool upkeep_step(struct upkeep *upkeep, bool *worked, struct error *err) {
    return merge_next(upkeep, MERGE_WHEN_CROWDED, &(uint32_t){0}, worked, err) &&
           (*worked || merge_next(upkeep, MERGE_WHEN_QUIET, &(uint32_t){0}, worked, err));
}

bool upkeep_finish(struct upkeep *upkeep, struct error *err) {
    uint32_t from = 0;
    for (bool worked = true; worked;)
        if (!merge_next(upkeep, MERGE_ALL, &from, &worked, err)) return false;
    return true;
}
