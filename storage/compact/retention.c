#include "storage/compact/retention.h"

static bool expires_anything(const struct retention *retention) {
    return retention->tier_seconds[TIER_MINUTE] || retention->final_seconds;
}

/* The next commit saves the reading. */
static struct retention_time read_clock(struct store *store, bool trusts_wall) {
    const struct retention_time time = retention_clock_read(&store->retention_clock, trusts_wall);
    store->versions.retention_time = time.reached;
    return time;
}

static bool has_nothing_to_lose(const struct snapshot *snapshot) {
    return !snapshot->newest_minute && !snapshot->runs->runs.count;
}

/* For a store that has saved no time, as in format 1: the latest that it is known to have seen. */
static int64_t latest_time_seen(const struct snapshot *snapshot) {
    int64_t latest = snapshot->newest_minute;
    for (size_t i = 0; i < snapshot->runs->runs.count; i++)
        latest = max_i64(latest, snapshot->runs->runs.items[i]->staged_at);
    return latest;
}

void retention_start_clock(struct store *store, const struct snapshot *snapshot) {
    const int64_t saved = store->saved_retention_time = store->versions.retention_time;
    retention_clock_init(&store->retention_clock,
                         saved >= EARLIEST_START ? saved : latest_time_seen(snapshot),
                         !expires_anything(&store->retention));
    read_clock(store, has_nothing_to_lose(snapshot));
}

int64_t retention_lag(struct store *store, const struct snapshot *snapshot) {
    const int64_t lag = read_clock(store, has_nothing_to_lose(snapshot)).lag;
    return expires_anything(&store->retention) ? lag : 0;
}

bool retention_accept_clock(struct store *store, struct error *err) {
    read_clock(store, true);
    return versions_commit(&store->versions, &(struct change){0}, NULL, err);
}

bool retention_save_clock(struct store *store, struct error *err) {
    struct snapshot *snapshot = versions_snapshot(&store->versions);
    const int64_t reached = read_clock(store, has_nothing_to_lose(snapshot)).reached;
    snapshot_release(snapshot);
    if (labs(reached - store->saved_retention_time) < HOUR_SECONDS) return true;
    if (!versions_commit(&store->versions, &(struct change){0}, NULL, err)) return false;
    store->saved_retention_time = reached;
    return true;
}

/* What ends by this instant is too old; 0 if nothing is. */
static int64_t cutoff(struct store *store, const struct snapshot *snapshot, int64_t kept_seconds) {
    if (!kept_seconds) return 0;
    const int64_t now = read_clock(store, has_nothing_to_lose(snapshot)).now;
    /* A row that came while the clock was far ahead says nothing of how far the stream has got. */
    const int64_t newest =
        min_i64(snapshot->newest_minute,
                arrivals_read(&store->arrivals).newest_minute + LONGEST_LEAD_SECONDS);
    return max_i64(min_i64(now, newest) - kept_seconds, 0);
}

static int64_t first_start(const struct level *level, enum tier tier) {
    return level->count ? window_start(tier, level->items[0].partition, 0) : INT64_MAX;
}

/* How many of a tier's segments can go: those of partitions that are old, wholly folded, and have
 * nothing left in a finer tier that would still be folded into them. */
static size_t count_expired(struct store *store, const struct snapshot *snapshot, enum tier tier) {
    const struct level *level = snapshot->stream.tiers[tier];
    int64_t limit = min_i64(cutoff(store, snapshot, store->retention.tier_seconds[tier]),
                            first_start(snapshot->fresh, TIER_MINUTE));
    for (enum tier finer = 0; finer < tier; finer++)
        limit = min_i64(limit, first_start(snapshot->stream.tiers[finer], finer));
    const size_t old = level_find(level, window_at(tier, limit).partition);
    for (size_t i = 0; tier != TIER_DAY && i < old; i++)
        if (!level->items[i].folded) return level_find(level, level->items[i].partition);
    return old;
}

static bool commit_even_if_full(struct store *store, struct change *change, struct error *err) {
    return versions_commit(&store->versions, change, NULL, err) ||
           (reserve_give_up(&store->reserve, err) &&
            versions_commit(&store->versions, change, NULL, err));
}

/* With the writer paused, no row can be settled against what is going, or slip in under the
 * floor. */
static bool drop_due(struct store *store, enum tier tier, struct error *err) {
    writer_pause(&store->writer);
    struct snapshot *snapshot = versions_snapshot(&store->versions);
    const struct level *level = snapshot->stream.tiers[tier];
    const size_t count = count_expired(store, snapshot, tier);
    struct change change = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = levels_edit_remove(&change.stream, level->items[i].segment, err);
    for (enum tier raised = 0; count && raised <= tier; raised++)
        change.floors[raised] = window_start(tier, level->items[count - 1].partition + 1, 0);
    change.mended.to = change.floors[TIER_DAY]; /* nothing of the stream can be read there */
    ok = ok && (!count || commit_even_if_full(store, &change, err));
    writer_resume(&store->writer);
    change_free(&change);
    snapshot_release(snapshot);
    return ok;
}

bool retention_step(struct store *store, bool *worked, struct error *err) {
    struct snapshot *snapshot = versions_snapshot(&store->versions);
    enum tier tier = 0;
    while (tier < TIER_COUNT && !count_expired(store, snapshot, tier)) tier++;
    snapshot_release(snapshot);
    *worked = tier < TIER_COUNT;
    if (!*worked && expires_anything(&store->retention)) reserve_lay(&store->reserve);
    return !*worked || drop_due(store, tier, err);
}

static bool expire(struct store *store, struct run *run, struct error *err) {
    struct run *record;
    if (!run_copy(run, &record, err)) return false;
    run_drop_rows(record);
    const bool ok = versions_commit_run(&store->versions, run, record, NULL, err) ||
                    (reserve_give_up(&store->reserve, err) &&
                     versions_commit_run(&store->versions, run, record, NULL, err));
    run_release(record);
    return ok;
}

bool retention_expire_runs(struct store *store, struct error *err) {
    if (!store->retention.final_seconds) return true;
    pthread_mutex_lock(&store->runs_lock);
    struct snapshot *snapshot = versions_snapshot(&store->versions);
    const int64_t limit = cutoff(store, snapshot, store->retention.final_seconds);
    bool ok = true;
    for (size_t i = 0; ok && i < snapshot->runs->runs.count && !store->expiry_task.stopping; i++) {
        struct run *run = snapshot->runs->runs.items[i];
        if (run->state != RUN_STAGED && !run->rows_gone && run->spec.range.to <= limit)
            ok = expire(store, run, err);
    }
    snapshot_release(snapshot);
    pthread_mutex_unlock(&store->runs_lock);
    return ok;
}
