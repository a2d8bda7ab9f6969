#include "storage/upkeep.h"

#include "storage/base/clock.h"
#include "storage/retention.h"
#include "storage/tidy.h"

/* Each write looks into every segment of its partition, so their number is kept below this. */
enum { MOST_SEGMENTS_IN_PARTITION = 128 };
enum { SHUN_MS = 600000, IDLE_MS = 2000 };

static bool run_job(struct store *store, const struct tidy_job *job, struct error *err) {
    struct change change = {0};
    const bool ok = tidy_run(job, store->ledger.files, &store->upkeep_chore.stopping, &change.stream, err) &&
                    ledger_commit(&store->ledger, &change, NULL, err);
    for (size_t i = 0; !ok && (err->code == ERR_CORRUPT || err->code == ERR_IO) && i < job->inputs.count; i++)
        job->inputs.items[i]->shunned_until_ms = clock_steady_ms() + SHUN_MS;
    change_free(&change);
    return ok;
}

static bool do_next(struct store *store, struct search *search, bool *worked, struct error *err) {
    struct snapshot *snapshot = ledger_snapshot(&store->ledger);
    struct tidy_job job = {0};
    bool ok = tidy_choose(snapshot->stream.tiers[search->tier], search, &job, err);
    snapshot_release(snapshot);
    *worked = job.inputs.count > 0;
    ok = ok && (!*worked || run_job(store, &job, err));
    segment_list_free(&job.inputs);
    return ok;
}

/* While history is being loaded, a window has ended only once the rows have moved past it. Folding it
 * sooner would be as exact, but more work. */
static int64_t ended_by(const struct store *store, const struct snapshot *snapshot) {
    const bool idle = clock_steady_ms() - store->writer.written_ms >= IDLE_MS;
    return idle ? clock_now() : min_i64(clock_now(), snapshot->newest_minute);
}

bool upkeep_step(void *context, bool *worked, struct error *err) {
    struct store *store = context;
    struct snapshot *snapshot = ledger_snapshot(&store->ledger);
    const int64_t ended = ended_by(store, snapshot);
    store->is_crowded = tidy_crowding(snapshot->stream.tiers[TIER_MINUTE]) > MOST_SEGMENTS_IN_PARTITION;
    snapshot_release(snapshot);
    /* The most pressing first. A tier is merged before it is folded, so that it folds in one go. */
    struct search searches[] = {
        {TIER_MINUTE, false, WHEN_CROWDED, INT64_MAX, 0},
        {TIER_HOUR, false, WHEN_CROWDED, INT64_MAX, 0},
        {TIER_DAY, false, WHEN_CROWDED, INT64_MAX, 0},
        {TIER_MINUTE, false, WHEN_QUIET, ended, 0},
        {TIER_MINUTE, true, WHEN_QUIET, ended, 0},
        {TIER_HOUR, false, WHEN_QUIET, ended, 0},
        {TIER_HOUR, true, WHEN_QUIET, ended, 0},
        {TIER_DAY, false, WHEN_QUIET, ended, 0},
    };
    /* Retention goes first, since it may be what frees the disk for the rest. */
    bool ok = retention_step(store, worked, err);
    for (size_t i = 0; ok && !*worked && i < COUNT_OF(searches); i++) ok = do_next(store, &searches[i], worked, err);
    return ok;
}

static bool do_all(struct store *store, struct search search, struct error *err) {
    for (bool worked = true; worked;)
        if (!do_next(store, &search, &worked, err)) return false;
    return true;
}

bool upkeep_finish(struct store *store, struct error *err) {
    chore_pause(&store->upkeep_chore);
    bool ok = true;
    for (enum tier tier = 0; ok && tier < TIER_COUNT; tier++)
        ok = (tier == TIER_DAY || do_all(store, (struct search){tier, true, AT_ONCE, clock_now(), 0}, err)) &&
             do_all(store, (struct search){tier, false, AT_ONCE, INT64_MAX, 0}, err);
    for (bool worked = true; ok && worked;) ok = retention_step(store, &worked, err);
    chore_resume(&store->upkeep_chore);
    return ok && retention_expire_runs(store, err);
}
