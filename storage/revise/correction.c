#include "storage/revise/correction.h"

#include "storage/base/time/instant.h"
#include "storage/compact/compaction.h"
#include "storage/compact/flush.h"
#include "storage/segment/lookup.h"
#include "storage/segment/merge.h"

bool correction_check(const struct snapshot *snapshot, const struct run_spec *spec,
                      struct error *err) {
    return spec->range.from >= snapshot->floors[TIER_MINUTE] ||
           error_set(err, ERR_EXPIRED,
                     "the minutes before %s are gone, so they can't be corrected; a final run can "
                     "still cover them",
                     instant_utc(snapshot->floors[TIER_MINUTE]).text);
}

static bool cut_stream(struct store *store, enum tier tier, struct span range,
                       struct levels_edit *edit, struct error *err) {
    struct snapshot *snapshot = store_snapshot(store);
    const bool ok =
        cut_range(store->versions.files, snapshot->stream.tiers[tier], tier, range, edit, err);
    snapshot_release(snapshot);
    return ok;
}

/* The range's days are dropped whole, and are folded again later from the hours that remain. */
static bool clear_hours_and_days(struct store *store, const struct run_spec *spec,
                                 struct levels_edit *edit, struct error *err) {
    const struct span days = {round_down(spec->range.from, DAY_SECONDS),
                              round_up(spec->range.to, DAY_SECONDS)};
    struct snapshot *snapshot = store_snapshot(store);
    const bool is_kept = correction_check(snapshot, spec, err);
    snapshot_release(snapshot);
    return is_kept && cut_stream(store, TIER_DAY, days, edit, err) &&
           cut_stream(store, TIER_HOUR, spec->range, edit, err);
}

/* A correction's ad may be new to the stream, or have been moved since its rows were staged. */
struct adoption {
    struct catalog *catalog;
    LIST(struct key_change) moved;
};

static bool adopt(void *context, struct ad_key key, struct error *err) {
    struct adoption *adoption = context;
    struct ad_key owner;
    if (!catalog_owner(adoption->catalog, key.ad, &owner))
        return catalog_place(adoption->catalog, key, true, err);
    return ad_key_compare(key, owner) == 0 ||
           list_push(&adoption->moved, ((struct key_change){key, owner}), err);
}

static bool give_to_stream(struct store *store, struct segment *segment, struct levels_edit *edit,
                           struct error *err) {
    struct adoption adoption = {.catalog = store->versions.catalog};
    bool ok = lookup_each_ad(segment_hold(segment), adopt, &adoption, err);
    for (size_t i = 0; ok && i < adoption.moved.count; i++) {
        struct segment *input = segment;
        const struct merge_options options = {.files = store->versions.files,
                                              .inputs = &input,
                                              .count = 1,
                                              .key_change = &adoption.moved.items[i]};
        ok = segments_merge(&options, &segment, err);
        if (ok) segment_release(input);
    }
    free(adoption.moved.items);
    if (ok) return levels_edit_add(edit, segment, false, err);
    segment_release(segment);
    return false;
}

/* With the stream frozen. */
static bool replace_minutes(struct store *store, struct run *staged, struct run *committed,
                            struct change *change, struct error *err) {
    struct catalog *catalog = store->versions.catalog;
    const struct catalog_mark before = catalog_mark(catalog);
    const struct level *corrected = committed->levels.tiers[TIER_MINUTE];
    bool ok = cut_stream(store, TIER_MINUTE, staged->spec.range, &change->stream, err);
    for (size_t i = 0; ok && i < corrected->count; i++)
        ok = give_to_stream(store, corrected->items[i].segment, &change->stream, err);
    run_drop_rows(committed);
    ok = ok && change_set_run(change, staged, committed, err) &&
         versions_commit(&store->versions, change,
                         &(struct commit_point){.catalog = catalog_mark(catalog)}, err);
    if (!ok) catalog_disown(catalog, before);
    return ok;
}

/* Only compaction changes hours and days, so writes go on while those are rewritten. */
bool correction_commit(struct store *store, struct run *staged, struct run *committed,
                       struct error *err) {
    struct change change = {.mended = staged->spec.range};
    periodic_task_pause(&store->compactor_task);
    bool ok = clear_hours_and_days(store, &staged->spec, &change.stream, err);
    if (ok) {
        ok = flush_freeze(store, err) && replace_minutes(store, staged, committed, &change, err);
        flush_thaw(store);
    }
    periodic_task_resume(&store->compactor_task);
    change_free(&change);
    return ok;
}
