#include "storage/compact/retention.h"

enum { CLAIM_RETRY_MS = 100 };

static bool expires_anything(const struct retention *retention) {
    return retention->policy.tier_seconds[TIER_MINUTE] || retention->policy.final_seconds;
}

/* For a store that has saved no time, as in format 1: the latest that it is known to have seen. It
 * is 0 for an empty store. */
static int64_t latest_time_seen(const struct snapshot *snapshot) {
    int64_t latest = snapshot->newest_minute;
    for (size_t i = 0; i < snapshot->runs->runs.count; i++)
        latest = max_i64(latest, snapshot->runs->runs.items[i]->staged_at);
    return latest;
}

/* An empty store has nothing to lose, and trusts the wall clock. The next commit saves the time. */
static struct retention_time read_clock(struct retention *retention, bool trusts_wall) {
    struct snapshot *snapshot = versions_snapshot(retention->versions);
    trusts_wall |= !snapshot->newest_minute && !snapshot->runs->runs.count;
    snapshot_release(snapshot);
    const struct retention_time time = retention_clock_read(&retention->clock, trusts_wall);
    retention->versions->retention_time = time.reached;
    return time;
}

void retention_init(struct retention *retention) {
    struct versions *versions = retention->versions;
    retention->reserve = (struct reserve){
        .fs = versions->fs, .directory = versions->directory, .lock = PTHREAD_MUTEX_INITIALIZER};
    const int64_t saved = retention->saved_time = versions->retention_time;
    retention_clock_init(&retention->clock,
                         saved >= EARLIEST_START ? saved : latest_time_seen(versions->snapshot),
                         !expires_anything(retention));
    read_clock(retention, false);
}

int64_t retention_lag(struct retention *retention) {
    return expires_anything(retention) ? read_clock(retention, false).lag : 0;
}

bool retention_accept_clock(struct retention *retention, struct error *err) {
    read_clock(retention, true);
    return versions_commit(retention->versions, &(struct change){0}, NULL, err);
}

bool retention_save_clock(struct retention *retention, struct error *err) {
    const int64_t reached = read_clock(retention, false).reached;
    if (labs(reached - retention->saved_time) < HOUR_SECONDS) return true;
    if (!versions_commit(retention->versions, &(struct change){0}, NULL, err)) return false;
    retention->saved_time = reached;
    return true;
}

/* What ends by this instant is too old; 0 if nothing is. */
static int64_t cutoff(struct retention *retention, const struct snapshot *snapshot,
                      int64_t kept_seconds) {
    if (!kept_seconds) return 0;
    /* A row that came while the clock was far ahead says nothing of how far the stream has got. */
    const int64_t newest =
        min_i64(snapshot->newest_minute,
                arrivals_read(retention->arrivals).newest_minute + LONGEST_LEAD_SECONDS);
    return max_i64(min_i64(read_clock(retention, false).now, newest) - kept_seconds, 0);
}

static int64_t first_start(const struct level *level, enum tier tier) {
    return level->count ? window_start(tier, level->items[0].partition, 0) : INT64_MAX;
}

/* How many of a tier's segments can go: those of partitions that are old, wholly folded, and have
 * nothing left in a finer tier that would still be folded into them. */
static size_t count_expired(struct retention *retention, const struct snapshot *snapshot,
                            enum tier tier) {
    const struct level *level = snapshot->stream.tiers[tier];
    int64_t limit = min_i64(cutoff(retention, snapshot, retention->policy.tier_seconds[tier]),
                            first_start(snapshot->fresh, TIER_MINUTE));
    for (enum tier finer = 0; finer < tier; finer++)
        limit = min_i64(limit, first_start(snapshot->stream.tiers[finer], finer));
    const size_t old = level_find(level, window_at(tier, limit).partition);
    for (size_t i = 0; tier != TIER_DAY && i < old; i++)
        if (!level->items[i].folded) return level_find(level, level->items[i].partition);
    return old;
}

static bool commit_even_if_full(struct retention *retention, struct change *change,
                                struct error *err) {
    return versions_commit(retention->versions, change, NULL, err) ||
           (reserve_give_up(&retention->reserve, err) &&
            versions_commit(retention->versions, change, NULL, err));
}

/* Lowers `*count` to the segments of the whole partitions that could be claimed. */
static bool claim_oldest(struct claimed_segments *claimed, const struct level *level, size_t *count,
                         struct error *err) {
    for (size_t i = 0; i < *count; i++) {
        struct level_entry entry = level->items[i];
        enum claim_result result;
        if (!claim_segment(claimed, &entry, &result, err)) return false;
        if (result != SEGMENT_CLAIMED) *count = level_find(level, entry.partition);
    }
    return true;
}

/* The floor rises in the commit that drops the data, and in the writer's turn. So no row can be
 * settled against what is going, or slip in under the floor. */
static bool drop_partitions(struct retention *retention, enum tier tier, struct change *change,
                            bool *dropped, struct error *err) {
    struct claimed_segments claimed = {.claims = retention->claims};
    writer_take_turn(retention->writer);
    struct snapshot *snapshot = versions_snapshot(retention->versions);
    const struct level *level = snapshot->stream.tiers[tier];
    size_t count = count_expired(retention, snapshot, tier);
    bool ok = claim_oldest(&claimed, level, &count, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = levels_edit_remove(&change->stream, level->items[i].segment, err);
    for (enum tier raised = 0; count && raised <= tier; raised++)
        change->floors[raised] = window_start(tier, level->items[count - 1].partition + 1, 0);
    change->mended.to = change->floors[TIER_DAY]; /* nothing of the stream can be read there */
    ok = ok && (!count || commit_even_if_full(retention, change, err));
    writer_end_turn(retention->writer);
    *dropped = count > 0;
    claimed_segments_release(&claimed);
    snapshot_release(snapshot);
    return ok;
}

static struct run *first_expired_run(struct retention *retention, const struct snapshot *snapshot) {
    const int64_t limit = cutoff(retention, snapshot, retention->policy.final_seconds);
    for (size_t i = 0; limit && i < snapshot->runs->runs.count; i++) {
        struct run *run = snapshot->runs->runs.items[i];
        if (run->state != RUN_STAGED && !run->rows_gone && run->spec.range.to <= limit) return run;
    }
    return NULL;
}

/* The run's record stays. */
static bool drop_run_rows(struct retention *retention, struct change *change, bool *dropped,
                          struct error *err) {
    if (!claim_try(retention->claims, CLAIM_RUNS)) return true;
    struct snapshot *snapshot = versions_snapshot(retention->versions);
    struct run *run = first_expired_run(retention, snapshot), *record = NULL;
    bool ok = !run || run_copy(run, &record, err);
    if (record) {
        run_drop_rows(record);
        ok =
            change_set_run(change, run, record, err) && commit_even_if_full(retention, change, err);
    }
    *dropped = record != NULL;
    run_release(record);
    snapshot_release(snapshot);
    claim_release(retention->claims, CLAIM_RUNS);
    return ok;
}

static bool drop_next(struct retention *retention, bool *is_due, bool *dropped, struct error *err) {
    struct snapshot *snapshot = versions_snapshot(retention->versions);
    enum tier tier = 0;
    while (tier < TIER_COUNT && !count_expired(retention, snapshot, tier)) tier++;
    *is_due = tier < TIER_COUNT || first_expired_run(retention, snapshot);
    snapshot_release(snapshot);
    *dropped = false;
    if (!*is_due) {
        if (expires_anything(retention)) reserve_lay(&retention->reserve);
        return true;
    }
    struct change change = {0};
    const bool ok = tier < TIER_COUNT ? drop_partitions(retention, tier, &change, dropped, err)
                                      : drop_run_rows(retention, &change, dropped, err);
    change_free(&change); /* which removes the files, outside the writer's turn */
    return ok;
}

bool retention_step(struct retention *retention, bool *dropped, struct error *err) {
    return drop_next(retention, &(bool){0}, dropped, err);
}

bool retention_finish(struct retention *retention, struct job *job, struct error *err) {
    progress_begin(&job->progress, "expiring", 0, false);
    for (;;) {
        const uint64_t changes = jobs_changes(job->jobs);
        bool is_due, dropped;
        if (!drop_next(retention, &is_due, &dropped, err)) return false;
        if (!is_due) return true;
        if (!(dropped ? job_step(job, err) : jobs_wait(job->jobs, changes, CLAIM_RETRY_MS, err)))
            return false;
    }
}
