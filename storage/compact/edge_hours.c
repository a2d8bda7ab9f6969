#include "storage/compact/edge_hours.h"

#include "storage/base/time/clock.h"
#include "storage/segment/merge.h"
#include "storage/snapshot/day_edges.h"

static bool shrink(struct claims *claims, struct level_entry entry, uint64_t stretch_starts,
                   enum outcome *outcome, struct error *err) {
    struct claimed_segments claimed = {.claims = claims};
    struct change change = {0};
    struct segment *input = entry.segment, *output;
    const struct merge_options options = {.files = claims->versions->files,
                                          .inputs = &input,
                                          .count = 1,
                                          .jobs = claims->jobs,
                                          .stretch_starts = stretch_starts};
    enum claim_result result;
    bool ok = claim_segment(&claimed, &entry, &result, err);
    *outcome = ok && result == SEGMENT_CLAIMED ? DID_WORK : MET_CLAIMS;
    if (*outcome == DID_WORK)
        ok = segments_merge(&options, &output, err) &&
             levels_edit_add(&change.stream, output, entry.folded, err) &&
             levels_edit_remove(&change.stream, input, err) &&
             versions_commit(claims->versions, &change, NULL, err);
    if (!ok)
        input->shunned_until_ms = max_i64(input->shunned_until_ms, clock_steady_ms() + SHUN_MS);
    change_free(&change);
    claimed_segments_release(&claimed);
    return ok;
}

static bool may_try(const struct segment *segment, enum urgency urgency) {
    return segment->shunned_until_ms <= clock_steady_ms() ||
           (urgency == AT_ONCE && !segment->is_damaged);
}

bool shrink_next_edge_hour(struct claims *claims, enum urgency urgency, enum outcome *outcome,
                           struct error *err) {
    struct snapshot *snapshot = versions_snapshot(claims->versions);
    const struct level *minutes = snapshot->stream.tiers[TIER_MINUTE];
    const uint32_t floor = window_at(TIER_MINUTE, snapshot->floors[TIER_MINUTE]).partition;
    bool ok = true;
    *outcome = FOUND_NOTHING;
    for (size_t i = level_find(minutes, floor); ok && *outcome != DID_WORK && i-- > 0;) {
        const struct segment *segment = minutes->items[i].segment;
        const int64_t hour = window_start(TIER_MINUTE, segment->info.partition, 0);
        const uint64_t starts = 1 | day_edges_in_hour(&snapshot->day_edges, hour);
        if (segment->info.slots & ~starts && may_try(segment, urgency))
            ok = shrink(claims, minutes->items[i], starts, outcome, err);
    }
    snapshot_release(snapshot);
    return ok;
}
