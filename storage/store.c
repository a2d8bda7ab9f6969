#include "storage/base/log.h"
#include "storage/base/time/clock.h"
#include "storage/compact/old_digests.h"
#include "storage/durable/quarantine.h"
#include "storage/repair/backup.h"
#include "storage/revise/erasure.h"
#include "storage/revise/owner.h"
#include "storage/store_parts.h"

static void on_commit(void *context) {
    struct store *store = context;
    store->compactor.committed_ms = clock_steady_ms();
    periodic_task_wake(&store->compaction_task, 0);
}

static void connect_parts(struct store *store, const struct store_options *options) {
    jobs_init(&store->jobs, options->hook);
    reject_log_init(&store->rejects, store->fs, store->directory.text);
    store->claims = (struct claims){.versions = &store->versions, .jobs = &store->jobs};
    store->flusher = (struct flusher){.versions = &store->versions,
                                      .writer = &store->writer,
                                      .claims = &store->claims,
                                      .flushed_ms = clock_steady_ms()};
    store->retention = (struct retention){.policy = options->retention,
                                          .versions = &store->versions,
                                          .claims = &store->claims,
                                          .writer = &store->writer,
                                          .arrivals = &store->arrivals};
    store->compactor = (struct compactor){.versions = &store->versions,
                                          .claims = &store->claims,
                                          .retention = &store->retention,
                                          .writer = &store->writer};
    store->runs = (struct runs){.versions = &store->versions,
                                .claims = &store->claims,
                                .writer = &store->writer,
                                .flusher = &store->flusher,
                                .rejects = &store->rejects,
                                .dating = PTHREAD_MUTEX_INITIALIZER};
    store->versions = (struct versions){.on_commit = on_commit, .context = store};
    periodic_task_init(&store->flush_task, "flush", PRIORITY_FLUSH, flusher_step, &store->flusher);
    periodic_task_init(&store->compaction_task, "compaction", PRIORITY_COMPACTION, compactor_step,
                       &store->compactor);
}

static bool recover(struct store *store, const struct store_options *options, struct error *err) {
    struct versions *versions = &store->versions;
    /* Everything is read and checked before anything is changed. */
    if (!versions_open(versions, store->fs, store->directory.text, &options->schema, err) ||
        !writer_open(&store->writer, versions, options->pool, err))
        return false;
    if (options->many_tiny_files) segment_files_set_many(versions->files, options->many_tiny_files);
    /* The retention clock is set first, so that an upgrade of the format saves it. */
    retention_init(&store->retention);
    if (!versions_start(versions, wal_position(&store->writer.wal), err)) return false;

    struct snapshot *snapshot = versions->snapshot;
    snapshot->pool = options->pool;
    arrivals_init(&store->arrivals, &versions->control,
                  (struct stream_time){.newest_minute = snapshot->newest_minute,
                                       .watermark = snapshot->watermark});
    store->rejects.catalog = versions->catalog;
    /* Queries pass over what is left, so the store can be used even if this fails. */
    if (!erasure_resume(&store->runs, err)) log_event(LOG_ERROR, "%s", err->message);
    return versions_check(versions, err);
}

bool store_open(const struct store_options *options, struct store **out, struct error *err) {
    struct store *store = allocate(1, sizeof *store, err);
    if (!store) return false;
    store->fs = options->fs;
    store->goes_by_watermarks = options->goes_by_watermarks;
    store->directory = path_format("%s", options->directory);
    if (!lock_data_directory(store->fs, store->directory.text, &store->lock, err)) {
        free(store);
        return false;
    }
    connect_parts(store, options);
    if (!recover(store, options, err)) {
        store_close(store);
        return false;
    }
    if (options->pool) {
        periodic_task_start(&store->flush_task, options->pool);
        periodic_task_start(&store->compaction_task, options->pool);
    }
    *out = store;
    return true;
}

void store_begin_query(struct store *store) { store->jobs.queries++; }

void store_end_query(struct store *store) { store->jobs.queries--; }

struct jobs *store_jobs(struct store *store) { return &store->jobs; }

/* A job may have made so many files that removing them all would hold up the exit. */
void store_cancel_jobs(struct store *store) {
    enum { TIDYING_MS = 4000 };
    if (store->versions.files)
        segment_files_stop_removing_at(store->versions.files, clock_steady_ms() + TIDYING_MS);
    jobs_cancel(&store->jobs);
}

void store_stop(struct store *store) {
    store_cancel_jobs(store);
    periodic_task_stop(&store->compaction_task);
    periodic_task_stop(&store->flush_task);
}

void store_close(struct store *store) {
    if (!store) return;
    store_stop(store);
    reject_log_close(&store->rejects);
    writer_close(&store->writer);
    versions_close(&store->versions);
    store->fs->close(store->fs, store->lock);
    free(store);
}

const struct schema *store_schema(const struct store *store) { return &store->versions.schema; }
const struct catalog *store_catalog(const struct store *store) { return store->versions.catalog; }
struct snapshot *store_snapshot(struct store *store) { return versions_snapshot(&store->versions); }

int64_t store_minute_floor(struct store *store) {
    struct snapshot *snapshot = store_snapshot(store);
    const int64_t floor = snapshot->floors[TIER_MINUTE];
    snapshot_release(snapshot);
    return floor;
}

int64_t store_as_of(const struct store *store, const struct snapshot *snapshot) {
    const int64_t counted =
        store->goes_by_watermarks
            ? min_i64(snapshot->watermark, clock_now())
            : min_i64(snapshot->newest_minute, round_down(clock_now(), MINUTE_SECONDS));
    const int64_t held_at =
        min_i64(snapshot->held_at[HOLDER_TOPIC], snapshot->held_at[HOLDER_COUNTER]);
    return held_at == HELD_AT_NOTHING ? 0 : min_i64(counted, held_at);
}

int64_t store_as_of_age(struct store *store, const struct snapshot *snapshot) {
    const int64_t as_of = store_as_of(store, snapshot);
    if (!as_of) return -1;
    const struct stream_time time = arrivals_read(&store->arrivals);
    const int64_t arrived = store->goes_by_watermarks ? time.watermark : time.newest_minute;
    return clock_now() - (arrived ? min_i64(as_of, arrived) : as_of);
}

bool store_read_checkpoint(struct store *store, struct text name, struct buffer *value,
                           struct error *err) {
    writer_take_turn(&store->writer);
    const bool ok =
        buffer_set(value, checkpoints_find(buffer_text(&store->writer.wal.checkpoints), name), err);
    writer_end_turn(&store->writer);
    return ok;
}

bool store_hold_as_of(struct store *store, enum holder holder, int64_t held_at, struct error *err) {
    struct change change = {0};
    change.held_at[holder] = held_at;
    return versions_publish(&store->versions, &change, err);
}

bool store_move_ad(struct store *store, struct owner_move *move, struct error *err) {
    return owner_move(&store->flusher, move, err);
}

bool store_find_run(struct store *store, struct text id, struct run **out, struct error *err) {
    struct snapshot *snapshot = store_snapshot(store);
    const bool found = run_list_find(snapshot->runs, id, out, err);
    if (found) run_hold(*out);
    snapshot_release(snapshot);
    return found;
}

bool store_stage_run(struct store *store, const struct run_spec *spec, bool *created,
                     struct run **out, struct error *err) {
    return runs_stage(&store->runs, spec, created, out, err);
}

bool store_add_to_run(struct store *store, const struct run_spec *spec, struct batch *batch,
                      struct error *err) {
    return runs_add(&store->runs, spec, batch, err);
}

bool store_commit_run(struct store *store, struct text id, const struct run_guard *guard,
                      struct run **out, struct error *err) {
    return runs_commit(&store->runs, id, guard, out, err);
}

bool store_withdraw_run(struct store *store, struct text id, struct run **out, struct error *err) {
    return runs_withdraw(&store->runs, id, out, err);
}

void store_await_dated_runs(struct store *store) { runs_await_dated(&store->runs); }

bool store_carry_to_run(struct store *store, struct text id, const struct run_feed *feed,
                        struct run **out, struct error *err) {
    return runs_carry(&store->runs, id, feed, out, err);
}

bool store_sync_run(struct store *store, struct text id, const struct run_history *history,
                    struct run **out, struct error *err) {
    return store_complete_digests(store, err) && runs_sync(&store->runs, id, history, out, err);
}

bool store_lacks_digests(struct store *store) { return any_run_lacks_digest(&store->versions); }

bool store_complete_digests(struct store *store, struct error *err) {
    if (!store_lacks_digests(store)) return true;
    if (!claim_wait(&store->claims, CLAIM_RUNS, err)) return false;
    const bool ok = digest_all_runs(&store->claims, err);
    claim_release(&store->claims, CLAIM_RUNS);
    return ok;
}

bool store_drop_run(struct store *store, struct text id, struct error *err) {
    return runs_drop(&store->runs, id, err);
}

bool store_flush(struct store *store, struct error *err) {
    struct job job;
    job_begin(&job, &store->jobs, "flush");
    const bool ok = flusher_flush(&store->flusher, &job, err);
    job_end(&job);
    return ok;
}

bool store_compact(struct store *store, struct error *err) {
    struct job job;
    job_begin(&job, &store->jobs, "compact");
    const bool ok = flusher_flush(&store->flusher, &job, err) &&
                    store_complete_digests(store, err) &&
                    compactor_finish(&store->compactor, &job, err);
    job_end(&job);
    return ok;
}

bool store_back_up(struct store *store, const char *parent, struct text name,
                   const struct backup_extra *extra, uint64_t *bytes, struct error *err) {
    return backup_make(&store->flusher, parent, name, extra, bytes, err);
}

bool store_erase(struct store *store, struct subject subject, bool force, struct error *err) {
    return erasure_run(&store->runs, subject, force, err);
}

bool store_has_segments_aside(struct store *store) {
    struct error ignored;
    bool found;
    return quarantine_has(store->fs, store->directory.text, "*.seg*", &found, &ignored) && found;
}

bool store_clear_lost(struct store *store, struct span range, struct error *err) {
    range.from = max_i64(range.from, 0);
    return versions_commit(&store->versions, &(struct change){.mended = range}, NULL, err);
}

bool store_accept_clock(struct store *store, struct error *err) {
    return retention_accept_clock(&store->retention, err);
}

bool store_read_rejects(struct store *store, size_t count, struct logged_rejects *out,
                        struct error *err) {
    return reject_log_read(&store->rejects, count, out, err);
}

void store_each_job(struct store *store, void (*visit)(void *context, const struct job *job),
                    void *context) {
    jobs_each(&store->jobs, visit, context);
}

int64_t store_retention_lag(struct store *store) { return retention_lag(&store->retention); }

const struct write_counts *store_write_counts(const struct store *store) {
    return &store->write_counts;
}

bool store_check_health(struct store *store, struct error *err) {
    return versions_check(&store->versions, err) && periodic_task_check(&store->flush_task, err) &&
           periodic_task_check(&store->compaction_task, err) &&
           (!store->last_write_failed || error_set(err, ERR_IO, "the last write failed"));
}

bool store_is_halted(struct store *store) {
    writer_take_turn(&store->writer);
    const bool is_halted = store->versions.halted || store->writer.wal.journal.broken;
    writer_end_turn(&store->writer);
    return is_halted;
}
