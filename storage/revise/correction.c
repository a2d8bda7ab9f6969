#include "storage/revise/correction.h"

#include "storage/base/time/instant.h"
#include "storage/compact/compaction.h"
#include "storage/segment/lookup.h"

#include <roaring/roaring.h>

/* One of the correction's segments, on its way to the stream. */
struct corrected {
    struct segment *segment;
    bool has_new_ads; /* which the stream has no owner for */
};

struct correction {
    struct versions *versions;
    struct compaction compaction;
    struct run *staged, *committed;
    LIST(struct corrected) segments;
    LIST(struct ad_key) new_ads; /* each once */
    roaring_bitmap_t *is_new;    /* of the same ads */
};

bool correction_check(const struct snapshot *snapshot, const struct run_spec *spec,
                      struct error *err) {
    return spec->range.from >= snapshot->floors[TIER_MINUTE] ||
           error_set(err, ERR_EXPIRED,
                     "the minutes before %s are gone, so they can't be corrected; a final run can "
                     "still cover them",
                     instant_utc(snapshot->floors[TIER_MINUTE]).text);
}

/* The correction's range, widened to whole windows of `tier`. */
static struct span range_in(const struct correction *correction, enum tier tier) {
    const struct span range = correction->staged->spec.range;
    const int64_t window = window_seconds(tier);
    return (struct span){round_down(range.from, window), round_up(range.to, window)};
}

static bool overlaps(void *context, struct segment *segment, bool *is_needed, struct error *err) {
    (void)err;
    const enum tier tier = segment->info.tier;
    const struct span range = range_in(context, tier);
    const int64_t start = window_start(tier, segment->info.partition, 0);
    *is_needed = start < range.to && start + partition_seconds(tier) > range.from;
    return true;
}

/* What is left of a day's hours is unfolded, since the day is dropped. */
static bool cut_out(void *context, struct level_entry *entry, struct error *err) {
    const struct correction *correction = context;
    entry->folded = false;
    return compaction_cut(&correction->compaction, entry->segment,
                          range_in(correction, entry->segment->info.tier), &entry->segment, err);
}

/* The ads of one segment whose owners aren't the stream's. */
struct owner_check {
    struct correction *correction;
    bool has_new_ads;
    LIST(struct key_change) moved;
};

static bool check_owner(void *context, struct ad_key key, struct error *err) {
    struct owner_check *check = context;
    struct correction *correction = check->correction;
    struct ad_key owner;
    const struct catalog *catalog = correction->versions->catalog;
    const bool has_owner = catalog_owner(catalog, key.ad, &owner);
    if (id_is_erased(catalog_id(catalog, ID_ACCOUNT, key.account)) ||
        (has_owner && id_is_erased(catalog_id(catalog, ID_ACCOUNT, owner.account))))
        return run_conflict(correction->staged, "but has an ad of an erased account; stage it anew",
                            err);
    if (has_owner)
        return ad_key_compare(key, owner) == 0 ||
               list_push(&check->moved, ((struct key_change){.from = key, .to = owner}), err);
    check->has_new_ads = true;
    return !roaring_bitmap_add_checked(correction->is_new, key.ad) ||
           list_push(&correction->new_ads, key, err);
}

/* An ad may have been moved since its rows were staged; they then go under its new owner. */
static bool follow_owners(struct correction *correction, struct corrected *corrected,
                          struct error *err) {
    struct owner_check check = {.correction = correction};
    bool ok = lookup_each_ad(corrected->segment, check_owner, &check, err);
    corrected->has_new_ads = check.has_new_ads;
    for (size_t i = 0; ok && i < check.moved.count; i++) {
        struct segment *input = corrected->segment, *output;
        const struct merge_options options = {.files = correction->versions->files,
                                              .inputs = &input,
                                              .count = 1,
                                              .jobs = correction->compaction.jobs,
                                              .key_change = &check.moved.items[i]};
        ok = segments_merge(&options, &output, err);
        if (!ok) break;
        corrected->segment = output;
        segment_release(input);
    }
    free(check.moved.items);
    return ok;
}

/* With CLAIM_REVISION no ad can move, so only the new ads need another look in the writer's turn.
 */
static bool prepare_segments(struct correction *correction, struct job *job, struct error *err) {
    const struct level *level = correction->committed->levels.tiers[TIER_MINUTE];
    if (!list_reserve(&correction->segments, level->count, err)) return false;
    progress_begin(&job->progress, "checking owners", level->count, false);
    for (size_t i = 0; i < level->count; i++) {
        struct corrected *corrected = &correction->segments.items[correction->segments.count++];
        *corrected = (struct corrected){.segment = segment_hold(level->items[i].segment)};
        if (!follow_owners(correction, corrected, err) || !job_step(job, err)) return false;
        progress_add(&job->progress, 1);
    }
    return true;
}

/* Gives the new ads their owners. `is_contested` is set if a write has given one of them another
 * owner since we looked. */
static bool place_new_ads(const struct correction *correction, bool *is_contested,
                          struct error *err) {
    struct catalog *catalog = correction->versions->catalog;
    for (size_t i = 0; i < correction->new_ads.count; i++) {
        const struct ad_key key = correction->new_ads.items[i];
        struct ad_key owner;
        if (catalog_owner(catalog, key.ad, &owner))
            *is_contested |= ad_key_compare(key, owner) != 0;
        else if (!catalog_place(catalog, key, true, err))
            return false;
    }
    return true;
}

static bool give_rows_to_stream(void *context, struct change *change, struct error *err) {
    struct correction *correction = context;
    /* Retention raises the floor in the writer's turn too, so this check holds until the commit. */
    struct snapshot *snapshot = versions_snapshot(correction->versions);
    bool ok = correction_check(snapshot, &correction->staged->spec, err);
    snapshot_release(snapshot);
    bool is_contested = false;
    ok = ok && place_new_ads(correction, &is_contested, err);
    for (size_t i = 0; ok && i < correction->segments.count; i++) {
        struct corrected *corrected = &correction->segments.items[i];
        const bool may_be_misplaced = is_contested && corrected->has_new_ads;
        ok = (!may_be_misplaced || follow_owners(correction, corrected, err)) &&
             levels_edit_add(&change->stream, segment_hold(corrected->segment), false, err);
    }
    run_drop_rows(correction->committed);
    change->mended = correction->staged->spec.range;
    return ok && change_set_run(change, correction->staged, correction->committed, err);
}

bool correction_commit(struct flusher *flusher, struct run *staged, struct run *committed,
                       struct job *job, struct error *err) {
    if (staged->history.is_erased)
        return run_conflict(
            staged,
            "but an erasure has taken its rows of an ad that has another account now; stage it anew",
            err);
    progress_begin(&job->progress, "waiting", 0, false);
    if (!claim_wait(flusher->claims, CLAIM_REVISION, err)) return false;
    struct correction correction = {
        .versions = flusher->versions,
        .compaction = {.files = flusher->versions->files, .jobs = job->jobs},
        .staged = staged,
        .committed = committed,
        .is_new = roaring_bitmap_create()};
    const struct rewrite rewrite = {.needs = overlaps,
                                    .replace = cut_out,
                                    .finish = give_rows_to_stream,
                                    .context = &correction};
    const bool ok = (correction.is_new || error_nomem(err)) &&
                    prepare_segments(&correction, job, err) &&
                    rewrite_stream(flusher, &rewrite, job, err);
    for (size_t i = 0; i < correction.segments.count; i++)
        segment_release(correction.segments.items[i].segment);
    free(correction.segments.items);
    free(correction.new_ads.items);
    if (correction.is_new) roaring_bitmap_free(correction.is_new);
    claim_release(flusher->claims, CLAIM_REVISION);
    return ok;
}
