#include "storage/repair/repair.h"

#include "storage/base/time/clock.h"
#include "storage/compact/compaction.h"
#include "storage/durable/quarantine.h"
#include "storage/durable/wal.h"
#include "storage/segment/merge.h"
#include "storage/snapshot/day_edges.h"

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

static bool record_lost_writes(struct versions *versions, struct error *err) {
    const struct span writable = {max_i64(versions->snapshot->floors[TIER_MINUTE], EARLIEST_START),
                                  round_up(clock_now() + LONGEST_LEAD_SECONDS + 1, HOUR_SECONDS)};
    struct change change = {0};
    const bool ok =
        span_set_add(&change.lost, writable, err) && versions_commit(versions, &change, NULL, err);
    change_free(&change);
    return ok;
}

bool repair_log(struct fs *fs, const char *directory, uint64_t number, struct error *err) {
    if (wal_is_whole(fs, directory, number)) return wal_salvage(fs, directory, number, err);
    struct versions versions = {0};
    /* The loss is recorded before the damage goes, so that a crash can't leave it unknown. */
    const bool ok = versions_open(&versions, fs, directory, &(struct schema_wish){0}, err) &&
                    versions_start(&versions, versions.found.log, err) &&
                    record_lost_writes(&versions, err) && wal_salvage(fs, directory, number, err);
    if (ok) control_file_note_log(&versions.control, (struct log_position){.number = number});
    versions_close(&versions);
    return ok;
}

static bool apply(struct levels *levels, struct levels_edit *edit, bool ok, struct error *err) {
    ok = ok && levels_apply(levels, edit, err);
    levels_edit_free(edit);
    return ok;
}

static bool keep_copy(struct versions *versions, const struct segment *segment, struct error *err) {
    const struct path path = segment_path(segment);
    if (!segment->is_inline)
        return quarantine_copy(versions->fs, versions->directory, path.text, err);
    return quarantine_write(versions->fs, versions->directory, strrchr(path.text, '/') + 1,
                            segment_bytes(segment), err);
}

static bool drop_damaged(struct versions *versions, struct levels *levels,
                         const struct damage *damage, struct error *err) {
    struct levels_edit edit = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < damage->segments.count; i++) {
        struct segment *segment = damage->segments.items[i];
        ok = keep_copy(versions, segment, err) && levels_edit_remove(&edit, segment, err);
    }
    return apply(levels, &edit, ok, err);
}

/* What is left of the partitions that the range meets goes back unfolded. */
static bool cut_range(struct segment_files *files, const struct level *level, enum tier tier,
                      struct span range, struct levels_edit *edit, struct error *err) {
    const size_t end = level_find(level, window_at(tier, range.to - 1).partition + 1);
    for (size_t i = level_find(level, window_at(tier, range.from).partition); i < end; i++) {
        struct segment *segment = level->items[i].segment, *rest;
        if (!compaction_cut(&(struct compaction){.files = files}, segment, range, &rest, err) ||
            !levels_edit_add(edit, rest, false, err) || !levels_edit_remove(edit, segment, err))
            return false;
    }
    return true;
}

/* Takes `range` out of a tier, and marks the finer tier's segments there as unfolded. */
static bool unfold(struct versions *versions, struct levels *levels, enum tier tier,
                   struct span range, struct error *err) {
    if (range.from >= range.to) return true;
    const struct level *finer = levels->tiers[tier - 1];
    struct levels_edit edit = {0};
    bool ok = cut_range(versions->files, levels->tiers[tier], tier, range, &edit, err);
    for (size_t i = level_find(finer, window_at(tier - 1, range.from).partition);
         ok && i < finer->count && window_start(tier - 1, finer->items[i].partition, 0) < range.to;
         i++)
        ok = levels_edit_set_folded(&edit, finer->items[i].segment, false, err);
    return apply(levels, &edit, ok, err);
}

/* Hours whose minutes are gone can't be rebuilt, so their day's file has the last good figures. */
static bool keep_day(struct versions *versions, const struct levels *levels, int64_t from,
                     struct error *err) {
    const struct level *days = levels->tiers[TIER_DAY];
    const uint32_t partition = window_at(TIER_DAY, from).partition;
    for (size_t i = level_find(days, partition); i < level_find(days, partition + 1); i++)
        if (!keep_copy(versions, days->items[i].segment, err)) return false;
    return true;
}

/* An hour that was kept for a day's edge can be folded again, though it is below the floor. */
static bool unfold_edge_hours(struct versions *versions, struct levels *levels, struct span range,
                              struct error *err) {
    for (int64_t hour = range.from; hour < range.to; hour += HOUR_SECONDS) {
        const struct level *minutes = levels->tiers[TIER_MINUTE];
        const uint32_t partition = window_at(TIER_MINUTE, hour).partition;
        if (level_find(minutes, partition) < level_find(minutes, partition + 1) &&
            !unfold(versions, levels, TIER_HOUR, (struct span){hour, hour + HOUR_SECONDS}, err))
            return false;
    }
    return true;
}

/* `floors` says where each tier begins. */
static bool rebuild(struct versions *versions, struct levels *levels, const int64_t *floors,
                    const struct damage *damage, struct error *err) {
    bool ok = drop_damaged(versions, levels, damage, err);
    for (size_t i = 0; ok && i < damage->days.count; i++) {
        const int64_t from = damage->days.items[i], to = from + DAY_SECONDS;
        ok = from >= floors[TIER_MINUTE] ||
             (keep_day(versions, levels, from, err) &&
              unfold_edge_hours(versions, levels,
                                (struct span){from, min_i64(to, floors[TIER_MINUTE])}, err));
        for (enum tier tier = TIER_HOUR; ok && tier < TIER_COUNT; tier++)
            ok = unfold(versions, levels, tier, (struct span){max_i64(from, floors[tier - 1]), to},
                        err);
        for (enum tier tier = TIER_MINUTE; ok && tier < TIER_DAY; tier++) {
            struct compaction_search search = search_for_folds(tier, AT_ONCE, to);
            search.from = window_at(tier, from).partition;
            ok =
                compact_levels(&(struct compaction){.files = versions->files}, levels, search, err);
        }
    }
    return ok;
}

/* No other job runs during a repair. */
static void claim_all(const struct levels *levels) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        for (size_t i = 0; i < levels->tiers[tier]->count; i++)
            levels->tiers[tier]->items[i].segment->claimed_by = "a repair";
}

/* Those days then answer that their minutes have expired, rather than with too little. */
static bool drop_damaged_edges(const struct snapshot *snapshot, const struct damage *damage,
                               struct change *change, struct error *err) {
    for (size_t i = 0; i < damage->segments.count; i++) {
        const struct segment_info *info = &damage->segments.items[i]->info;
        if (repair_loses_edge(snapshot, info) &&
            !day_edges_add_hour(&change->dropped_edges,
                                window_start(TIER_MINUTE, info->partition, 0), err))
            return false;
    }
    return true;
}

bool repair_stream(struct versions *versions, const struct damage *damage, struct error *err) {
    struct snapshot *snapshot = versions_snapshot(versions);
    struct levels levels = levels_hold(&snapshot->stream);
    struct change change = {0};
    claim_all(&levels);
    const bool ok = rebuild(versions, &levels, snapshot->floors, damage, err) &&
                    levels_edit_between(&change.stream, &snapshot->stream, &levels, err) &&
                    span_set_add_all(&change.lost, &damage->lost, err) &&
                    drop_damaged_edges(snapshot, damage, &change, err) &&
                    versions_commit(versions, &change, NULL, err);
    change_free(&change);
    levels_release(&levels);
    snapshot_release(snapshot);
    return ok;
}

bool repair_merged_days(struct versions *versions, const struct damage *damage, struct error *err) {
    struct snapshot *snapshot = versions_snapshot(versions);
    struct change change = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < damage->days.count; i++) {
        const int64_t from = damage->days.items[i];
        ok = change_drop_merged_days(&change, snapshot, (struct span){from, from + DAY_SECONDS},
                                     err);
    }
    ok = ok && versions_commit(versions, &change, NULL, err);
    change_free(&change);
    snapshot_release(snapshot);
    return ok;
}

void repair_floors_of(const struct run *run, int64_t floors[TIER_COUNT]) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        floors[tier] = tier < run_tier(&run->spec) ? INT64_MAX : 0;
}

bool repair_loses_run(const struct run *run, const struct damage *damage) {
    for (size_t i = 0; i < damage->segments.count; i++)
        if (damage->segments.items[i]->info.tier == run_tier(&run->spec)) return true;
    return false;
}

bool repair_run(struct versions *versions, struct run *run, const struct damage *damage,
                struct error *err) {
    int64_t floors[TIER_COUNT];
    repair_floors_of(run, floors);
    const bool is_lost = repair_loses_run(run, damage);
    struct run *next = NULL;
    bool ok = run_copy(run, &next, err) &&
              (is_lost ? drop_damaged(versions, &next->levels, damage, err)
                       : rebuild(versions, &next->levels, floors, damage, err));
    if (ok && is_lost) run_drop_rows(next);
    ok = ok && versions_commit_run(versions, run, is_lost && run->state == RUN_STAGED ? NULL : next,
                                   NULL, err);
    run_release(next);
    return ok;
}
