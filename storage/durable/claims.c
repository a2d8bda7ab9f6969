#include "storage/durable/claims.h"

#include <assert.h>

enum { LONGEST_WAIT_MS = 60000 };

/* A bit for each named claim that this thread has. */
static _Thread_local unsigned held_here;

static bool take(struct claims *claims, enum claim claim) {
    if (atomic_exchange(&claims->held[claim], true)) return false;
    held_here |= 1U << claim;
    return true;
}

bool claim_wait(struct claims *claims, enum claim claim, struct error *err) {
    assert(held_here >> claim == 0);
    bool ok = true;
    claims->waiting[claim]++;
    for (uint64_t changes = jobs_changes(claims->jobs); ok && !take(claims, claim);
         changes = jobs_changes(claims->jobs))
        ok = jobs_wait(claims->jobs, changes, LONGEST_WAIT_MS, err);
    claims->waiting[claim]--;
    return ok;
}

bool claim_try(struct claims *claims, enum claim claim) {
    return !claims->waiting[claim] && take(claims, claim);
}

void claim_release(struct claims *claims, enum claim claim) {
    assert(held_here >> claim & 1);
    held_here &= ~(1U << claim);
    claims->held[claim] = false;
    jobs_note_change(claims->jobs);
}

/* A job releases its claims only after its commit is published. So once we hold the claim, the
 * current snapshot shows for certain whether the segment is still there. */
bool claim_segment(struct claimed_segments *claimed, struct level_entry *entry,
                   enum claim_result *result, struct error *err) {
    struct segment *segment = entry->segment;
    if (!list_reserve(&claimed->list, 1, err)) return false;
    const void *nobody = NULL;
    *result = SEGMENT_BUSY;
    if (!atomic_compare_exchange_strong(&segment->claimed_by, &nobody, claimed)) return true;
    claimed->list.items[claimed->list.count++] = segment_hold(segment);

    struct snapshot *snapshot = versions_snapshot(claimed->claims->versions);
    const struct level_entry *current =
        level_entry_of(snapshot->stream.tiers[segment->info.tier], segment);
    *result = current ? SEGMENT_CLAIMED : SEGMENT_GONE;
    if (current) entry->folded = current->folded;
    snapshot_release(snapshot);
    return true;
}

void claimed_segments_release(struct claimed_segments *claimed) {
    for (size_t i = 0; i < claimed->list.count; i++) claimed->list.items[i]->claimed_by = NULL;
    if (claimed->list.count) jobs_note_change(claimed->claims->jobs);
    segment_list_free(&claimed->list);
}
