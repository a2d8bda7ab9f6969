#include "storage/compact/compactor.h"

#include "storage/base/time/clock.h"
#include "storage/compact/compaction.h"
#include "storage/compact/retention.h"

enum { IDLE_MS = 250 };

static bool do_next(struct store *store, struct compaction_search *search, bool *worked,
                    struct error *err) {
    const struct compaction_options options = {store->versions.files, false,
                                               &store->compactor_task.stopping};
    struct snapshot *snapshot = versions_snapshot(&store->versions);
    struct level *level = level_hold(snapshot->stream.tiers[search->tier]);
    snapshot_release(snapshot); /* so that a long merge doesn't keep fresh segments in memory */
    struct change change = {0};
    bool ok = compact_some(level, search, &options, &change.stream, err);
    *worked = !levels_edit_is_empty(&change.stream);
    ok = ok && (!*worked || versions_commit(&store->versions, &change, NULL, err));
    change_free(&change);
    level_release(level);
    return ok;
}

/* While history is being loaded, a window has ended only once the rows have moved past it. Folding
 * it sooner would be as exact, but more work. */
static int64_t ended_by(const struct store *store, const struct snapshot *snapshot) {
    const bool idle = clock_steady_ms() - store->writer.written_ms >= IDLE_MS;
    return idle ? clock_now() : min_i64(clock_now(), snapshot->newest_minute);
}

bool compactor_step(void *context, bool *worked, struct error *err) {
    struct store *store = context;
    if (!versions_check(&store->versions, err)) return false;
    struct snapshot *snapshot = versions_snapshot(&store->versions);
    const int64_t ended = ended_by(store, snapshot);
    snapshot_release(snapshot);
    /* The most pressing first. A tier is merged before it is folded, so that it folds in one go. */
    struct compaction_search searches[] = {
        search_for_merges(TIER_MINUTE, WHEN_CROWDED, INT64_MAX),
        search_for_merges(TIER_HOUR, WHEN_CROWDED, INT64_MAX),
        search_for_merges(TIER_DAY, WHEN_CROWDED, INT64_MAX),
        search_for_merges(TIER_MINUTE, WHEN_QUIET, ended),
        search_for_folds(TIER_MINUTE, WHEN_QUIET, ended),
        search_for_merges(TIER_HOUR, WHEN_QUIET, ended),
        search_for_folds(TIER_HOUR, WHEN_QUIET, ended),
        search_for_merges(TIER_DAY, WHEN_QUIET, ended),
    };
    /* Retention goes first, since it may be what frees the disk for the rest. */
    bool ok = retention_step(store, worked, err);
    for (size_t i = 0; ok && !*worked && i < COUNT_OF(searches); i++)
        ok = do_next(store, &searches[i], worked, err);
    return ok;
}

static bool do_all(struct store *store, struct compaction_search search, struct error *err) {
    for (bool worked = true; worked;)
        if (!do_next(store, &search, &worked, err)) return false;
    return true;
}

bool compactor_finish(struct store *store, struct error *err) {
    periodic_task_pause(&store->compactor_task);
    bool ok = true;
    for (enum tier tier = 0; ok && tier < TIER_COUNT; tier++)
        ok = (tier == TIER_DAY ||
              do_all(store, search_for_folds(tier, AT_ONCE, clock_now()), err)) &&
             do_all(store, search_for_merges(tier, AT_ONCE, INT64_MAX), err);
    for (bool worked = true; ok && worked;) ok = retention_step(store, &worked, err);
    periodic_task_resume(&store->compactor_task);
    return ok && retention_expire_runs(store, err);
}
