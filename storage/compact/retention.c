#include "storage/compact/retention.h"

#include "storage/base/log.h"
#include "storage/snapshot/day_edges.h"

enum { CLAIM_RETRY_MS = 100 };

static bool expires_anything(const struct retention *retention) {
    return retention->policy.tier_seconds[TIER_MINUTE] || retention->policy.final_seconds ||
           retention->policy.expires_elsewhere;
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

/* Segments that lie below a tier's floor are those of kept day edges. */
static size_t first_above_floor(const struct snapshot *snapshot, enum tier tier) {
    return level_find(snapshot->stream.tiers[tier],
                      window_at(tier, snapshot->floors[tier]).partition);
}

static int64_t start_of_item(const struct level *level, enum tier tier, size_t index) {
    return index < level->count ? window_start(tier, level->items[index].partition, 0) : INT64_MAX;
}

/* Where a tier's floor can rise to, or 0. It passes the partitions that are old, wholly folded, and
 * have nothing left in a finer tier that would still be folded into them. */
static int64_t next_floor(struct retention *retention, const struct snapshot *snapshot,
                          enum tier tier) {
    const struct level *level = snapshot->stream.tiers[tier];
    int64_t limit = min_i64(cutoff(retention, snapshot, retention->policy.tier_seconds[tier]),
                            start_of_item(snapshot->fresh, TIER_MINUTE, 0));
    for (enum tier finer = 0; finer < tier; finer++)
        limit = min_i64(limit, start_of_item(snapshot->stream.tiers[finer], finer,
                                             first_above_floor(snapshot, finer)));
    const size_t first = first_above_floor(snapshot, tier);
    size_t end = level_find(level, window_at(tier, limit).partition);
    for (size_t i = first; tier != TIER_DAY && i < end; i++)
        if (!level->items[i].folded) end = level_find(level, level->items[i].partition);
    return end > first ? window_start(tier, level->items[end - 1].partition + 1, 0) : 0;
}

static bool commit_even_if_full(struct retention *retention, struct change *change,
                                struct error *err) {
    return versions_commit(retention->versions, change, NULL, err) ||
           (reserve_give_up(&retention->reserve, err) &&
            versions_commit(retention->versions, change, NULL, err));
}

/* The segments that one rise of a floor drops. */
struct expiry {
    const struct snapshot *snapshot;
    struct claimed_segments claimed;
    struct change *change;
    int64_t floor;
};

/* An hour that has a day's edge in it stays until the hours go. */
static bool is_kept(const struct expiry *expiry, enum tier raised, int64_t start) {
    return raised == TIER_MINUTE && day_edges_in_hour(&expiry->change->kept_edges, start);
}

/* The first segment of `tier`, from `index` on, that goes when the floor of `raised` rises. */
static bool find_expiring(const struct expiry *expiry, enum tier raised, enum tier tier,
                          size_t *index) {
    const struct level *level = expiry->snapshot->stream.tiers[tier];
    if (*index == 0 && raised == tier) *index = first_above_floor(expiry->snapshot, tier);
    for (; start_of_item(level, tier, *index) < expiry->floor; ++*index)
        if (!is_kept(expiry, raised, start_of_item(level, tier, *index))) return true;
    return false;
}

/* A segment that another job has lowers the new floor. */
static bool claim_expiring(struct expiry *expiry, enum tier raised, struct error *err) {
    for (enum tier tier = 0; tier <= raised; tier++) {
        const struct level *level = expiry->snapshot->stream.tiers[tier];
        for (size_t i = 0; find_expiring(expiry, raised, tier, &i); i++) {
            struct level_entry entry = level->items[i];
            enum claim_result result;
            if (!claim_segment(&expiry->claimed, &entry, &result, err)) return false;
            if (result != SEGMENT_CLAIMED)
                expiry->floor =
                    round_down(start_of_item(level, tier, i), partition_seconds(raised));
        }
    }
    return true;
}

static bool remove_expiring(struct expiry *expiry, enum tier raised, struct error *err) {
    for (enum tier tier = 0; tier <= raised; tier++) {
        const struct level *level = expiry->snapshot->stream.tiers[tier];
        for (size_t i = 0; find_expiring(expiry, raised, tier, &i); i++)
            if (!levels_edit_remove(&expiry->change->stream, level->items[i].segment, err))
                return false;
    }
    return true;
}

/* A zone that this machine lacks must not hold up retention, and with it all merging. */
static bool add_named_edges(struct text name, struct span range, struct span_set *edges,
                            struct error *err) {
    const struct zone *zone;
    if (zone_find(name, &zone, err)) return day_edges_add_zone(edges, zone, range, err);
    if (err->code != ERR_INVALID) return false;
    log_event(LOG_ERROR, "an account's days will expire with their minutes: %s", err->message);
    return true;
}

/* Those of the accounts' zones, each zone once. */
static bool add_account_edges(const struct profiles *profiles, struct span range,
                              struct span_set *edges, struct error *err) {
    struct interner names = {0};
    struct profile_scan scan = profiles_scan_accounts(profiles, ID_ACCOUNT, 0, UINT32_MAX);
    bool ok = true;
    for (struct profile_entry entry; ok && profile_scan_next(&scan, &entry);) {
        struct profile profile;
        if (profile_decode(entry.bytes, &profile) && profile_has(&profile, PROFILE_ZONE))
            ok = interner_add(&names, profile_text(&profile, PROFILE_ZONE), &(uint32_t){0}, err);
    }
    for (size_t i = 0; ok && i < names.texts.count; i++)
        ok = add_named_edges(names.texts.items[i], range, edges, err);
    interner_free(&names);
    return ok;
}

static bool list_day_edges(const struct retention_policy *policy, struct expiry *expiry,
                           struct error *err) {
    const struct span range = {expiry->snapshot->floors[TIER_MINUTE], expiry->floor};
    expiry->change->kept_edges.count = 0;
    for (size_t i = 0; i < policy->zone_count; i++)
        if (!day_edges_add_zone(&expiry->change->kept_edges, zone_latest(policy->zones[i]), range,
                                err))
            return false;
    return add_account_edges(expiry->snapshot->profiles, range, &expiry->change->kept_edges, err);
}

static bool plan_expiry(const struct retention_policy *policy, struct expiry *expiry,
                        enum tier raised, struct error *err) {
    const bool keeps_edges = raised == TIER_MINUTE;
    /* 1. Claim what would go. That settles the floor. */
    if ((keeps_edges && !list_day_edges(policy, expiry, err)) ||
        !claim_expiring(expiry, raised, err))
        return false;
    /* 2. Remove what lies below that floor. */
    if ((keeps_edges && !list_day_edges(policy, expiry, err)) ||
        !remove_expiring(expiry, raised, err))
        return false;
    for (enum tier tier = 0; tier <= raised; tier++) expiry->change->floors[tier] = expiry->floor;
    /* Nothing of the stream can be read below the floor of days. */
    expiry->change->mended.to = expiry->change->floors[TIER_DAY];
    return true;
}

/* The floor rises in the commit that drops the data, and in the writer's turn. So no row can be
 * settled against what is going, or slip in under the floor. */
static bool drop_partitions(struct retention *retention, enum tier tier, struct change *change,
                            bool *dropped, struct error *err) {
    writer_take_turn(retention->writer);
    struct snapshot *snapshot = versions_snapshot(retention->versions);
    struct expiry expiry = {.snapshot = snapshot,
                            .claimed = {.claims = retention->claims},
                            .change = change,
                            .floor = next_floor(retention, snapshot, tier)};
    bool ok = plan_expiry(&retention->policy, &expiry, tier, err);
    *dropped = expiry.floor >
               start_of_item(snapshot->stream.tiers[tier], tier, first_above_floor(snapshot, tier));
    ok = ok && (!*dropped || commit_even_if_full(retention, change, err));
    writer_end_turn(retention->writer);
    claimed_segments_release(&expiry.claimed);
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
    while (tier < TIER_COUNT && !next_floor(retention, snapshot, tier)) tier++;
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
