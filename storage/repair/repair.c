#include "storage/repair/repair.h"

#include "storage/base/time/clock.h"
#include "storage/compact/compaction.h"
#include "storage/durable/quarantine.h"
#include "storage/parts.h"
#include "storage/segment/merge.h"

#include <stdlib.h>

bool damage_add(struct damage *damage, struct segment *segment, int64_t day_start,
                struct error *err) {
    const bool is_new =
        !damage->days.count || damage->days.items[damage->days.count - 1] != day_start;
    return (!is_new || list_push(&damage->days, day_start, err)) &&
           (!segment || segment_list_add(&damage->segments, segment_hold(segment), err));
}

void damage_free(struct damage *damage) {
    segment_list_free(&damage->segments);
    free(damage->days.items);
    free(damage->lost.items);
    *damage = (struct damage){0};
}

static bool record_lost_writes(struct ledger *ledger, struct error *err) {
    const struct span writable = {max_i64(ledger->snapshot->floors[TIER_MINUTE], EARLIEST_START),
                                  round_up(clock_now() + LONGEST_LEAD_SECONDS + 1, HOUR_SECONDS)};
    struct change change = {0};
    const bool ok =
        span_set_add(&change.lost, writable, err) && ledger_commit(ledger, &change, NULL, err);
    change_free(&change);
    return ok;
}

bool repair_log(struct fs *fs, const char *directory, uint64_t number, struct error *err) {
    if (wal_is_whole(fs, directory, number)) return wal_salvage(fs, directory, number, err);
    struct ledger ledger = {0};
    /* The loss is recorded before the damage goes, so that a crash can't leave it unknown. */
    const bool ok = ledger_open(&ledger, fs, directory, &(struct schema_wish){0}, err) &&
                    ledger_start(&ledger, ledger.found.log, err) &&
                    record_lost_writes(&ledger, err) && wal_salvage(fs, directory, number, err);
    if (ok) control_file_note_log(&ledger.control, (struct log_position){.number = number});
    ledger_close(&ledger);
    return ok;
}

static bool apply(struct stack *stack, struct stack_edit *edit, bool ok, struct error *err) {
    ok = ok && stack_apply(stack, edit, err);
    stack_edit_free(edit);
    return ok;
}

static bool drop_damaged(struct store *store, struct stack *stack, const struct damage *damage,
                         struct error *err) {
    struct stack_edit edit = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < damage->segments.count; i++) {
        struct segment *segment = damage->segments.items[i];
        ok = aside_copy(store->fs, store->directory.text, segment_path(segment).text, err) &&
             stack_edit_remove(&edit, segment, err);
    }
    return apply(stack, &edit, ok, err);
}

/* Takes `range` out of a tier, and marks the finer tier's segments there as unfolded. */
static bool unfold(struct store *store, struct stack *stack, enum tier tier, struct span range,
                   struct error *err) {
    if (range.from >= range.to) return true;
    const struct shelf *finer = stack->tiers[tier - 1];
    struct stack_edit edit = {0};
    bool ok = cut_range(store->ledger.files, stack->tiers[tier], tier, range, &edit, err);
    for (size_t i = shelf_find(finer, window_at(tier - 1, range.from).partition);
         ok && i < finer->count && window_start(tier - 1, finer->items[i].partition, 0) < range.to;
         i++)
        ok = stack_edit_set_folded(&edit, finer->items[i].segment, false, err);
    return apply(stack, &edit, ok, err);
}

/* Hours whose minutes are gone can't be rebuilt, so their day's file has the last good figures. */
static bool keep_day(struct store *store, const struct stack *stack, int64_t from,
                     struct error *err) {
    const struct shelf *days = stack->tiers[TIER_DAY];
    const uint32_t partition = window_at(TIER_DAY, from).partition;
    for (size_t i = shelf_find(days, partition); i < shelf_find(days, partition + 1); i++)
        if (!aside_copy(store->fs, store->directory.text, segment_path(days->items[i].segment).text,
                        err))
            return false;
    return true;
}

/* `floors` says where each tier begins. */
static bool rebuild(struct store *store, struct stack *stack, const int64_t *floors,
                    const struct damage *damage, struct error *err) {
    bool ok = drop_damaged(store, stack, damage, err);
    for (size_t i = 0; ok && i < damage->days.count; i++) {
        const int64_t from = damage->days.items[i], to = from + DAY_SECONDS;
        ok = from >= floors[TIER_MINUTE] || keep_day(store, stack, from, err);
        for (enum tier tier = TIER_HOUR; ok && tier < TIER_COUNT; tier++)
            ok =
                unfold(store, stack, tier, (struct span){max_i64(from, floors[tier - 1]), to}, err);
        for (enum tier tier = TIER_MINUTE; ok && tier < TIER_DAY; tier++) {
            struct search search = search_for_folds(tier, AT_ONCE, to);
            search.from = window_at(tier, from).partition;
            ok = tidy_stack(stack, search, store->ledger.files, err);
        }
    }
    return ok;
}

bool repair_stream(struct store *store, const struct damage *damage, struct error *err) {
    struct snapshot *snapshot = store_snapshot(store);
    struct stack stack = stack_hold(&snapshot->stream);
    struct change change = {0};
    const bool ok = rebuild(store, &stack, snapshot->floors, damage, err) &&
                    stack_edit_between(&change.stream, &snapshot->stream, &stack, err) &&
                    span_set_add_all(&change.lost, &damage->lost, err) &&
                    ledger_commit(&store->ledger, &change, NULL, err);
    change_free(&change);
    stack_release(&stack);
    snapshot_release(snapshot);
    return ok;
}

void repair_floors_of(const struct run *run, int64_t floors[TIER_COUNT]) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        floors[tier] = tier < run->spec.grain ? INT64_MAX : 0;
}

bool repair_loses_run(const struct run *run, const struct damage *damage) {
    for (size_t i = 0; i < damage->segments.count; i++)
        if (damage->segments.items[i]->info.tier == run->spec.grain) return true;
    return false;
}

bool repair_run(struct store *store, struct run *run, const struct damage *damage,
                struct error *err) {
    int64_t floors[TIER_COUNT];
    repair_floors_of(run, floors);
    const bool is_lost = repair_loses_run(run, damage);
    struct run *next = NULL;
    bool ok =
        run_copy(run, &next, err) && (is_lost ? drop_damaged(store, &next->stack, damage, err)
                                              : rebuild(store, &next->stack, floors, damage, err));
    if (ok && is_lost) run_drop_rows(next);
    ok = ok && ledger_commit_run(&store->ledger, run,
                                 is_lost && run->state == RUN_STAGED ? NULL : next, NULL, err);
    run_release(next);
    return ok;
}
