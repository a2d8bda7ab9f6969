#include "storage/store.h"

#include "storage/base/time/clock.h"
#include "storage/compact/compactor.h"
#include "storage/compact/flush.h"
#include "storage/compact/retention.h"
#include "storage/write/admit.h"

#include <errno.h>
#include <unistd.h>

enum { FLUSH_POLL_MS = 50, COMPACTOR_POLL_MS = 100, EXPIRY_POLL_MS = 60000 };
enum { ROOM_POLL_MS = 10, LONGEST_WAIT_FOR_ROOM_MS = 5000 };

/* Each write looks into every segment of its partition, so their number is kept below this. */
enum { MOST_SEGMENTS_IN_PARTITION = 128 };

/* A task of its own, since a commit holds the runs' lock while it waits for the compaction task. */
static bool expiry_step(void *store, bool *worked, struct error *err) {
    *worked = false;
    return retention_expire_runs(store, err) && retention_save_clock(store, err);
}

static void init_background(struct store *store) {
    store->flushed_ms = clock_steady_ms();
    pthread_mutex_init(&store->runs_lock, NULL);
    periodic_task_init(&store->flush_task, "flush", FLUSH_POLL_MS, flush_step, store);
    periodic_task_init(&store->compactor_task, "upkeep", COMPACTOR_POLL_MS, compactor_step, store);
    periodic_task_init(&store->expiry_task, "expiry", EXPIRY_POLL_MS, expiry_step, store);
}

static bool lock_directory(struct fs *fs, const char *directory, int *lock, struct error *err) {
    if (!fs_make_directories(fs, directory, err)) return false;
    int failure = fs->lock(fs, directory, lock);
    if (failure == EWOULDBLOCK)
        return error_set(err, ERR_IO, "the data directory %s is in use by another clickroll",
                         directory);
    return !failure || error_errno(err, failure, "open the data directory %s", directory);
}

static bool start(struct store *store, struct error *err) {
    struct snapshot *snapshot = store_snapshot(store);
    retention_start_clock(store, snapshot);
    const struct stream_time stored = {snapshot->newest_minute, snapshot->watermark};
    snapshot_release(snapshot);
    if (!versions_start(&store->versions, wal_position(&store->writer.wal), err)) return false;
    arrivals_init(&store->arrivals, &store->versions.control, stored);
    return true;
}

bool store_open(const struct store_options *options, struct store **out, struct error *err) {
    struct store *store = allocate(1, sizeof *store, err);
    if (!store) return false;
    store->fs = options->fs;
    store->retention = options->retention;
    store->goes_by_watermarks = options->goes_by_watermarks;
    store->directory = path_format("%s", options->directory);
    const char *directory = store->directory.text;
    if (!lock_directory(store->fs, directory, &store->lock, err)) {
        free(store);
        return false;
    }
    store->reserve = (struct reserve){store->fs, directory, PTHREAD_MUTEX_INITIALIZER, false};
    init_background(store);
    if (!versions_open(&store->versions, store->fs, directory, &options->schema, err) ||
        !writer_open(&store->writer, &store->versions, store->fs, directory, err)) {
        if (options->damaged_log && err->code == ERR_CORRUPT)
            *options->damaged_log = store->writer.wal.number;
        store_close(store);
        return false;
    }
    if (!options->only_reads && !start(store, err)) {
        store_close(store);
        return false;
    }
    *out = store;
    return true;
}

bool store_start_background(struct store *store, struct error *err) {
    return periodic_task_start(&store->flush_task, err) &&
           periodic_task_start(&store->compactor_task, err) &&
           periodic_task_start(&store->expiry_task, err);
}

void store_close(struct store *store) {
    if (!store) return;
    periodic_task_stop(&store->expiry_task);
    periodic_task_stop(&store->compactor_task);
    periodic_task_stop(&store->flush_task);
    writer_close(&store->writer);
    versions_close(&store->versions);
    store->fs->close(store->fs, store->lock);
    free(store);
}

const struct schema *store_schema(const struct store *store) { return &store->versions.schema; }
const struct catalog *store_catalog(const struct store *store) { return store->versions.catalog; }
struct snapshot *store_snapshot(struct store *store) { return versions_snapshot(&store->versions); }

static bool is_behind(struct store *store) {
    struct snapshot *snapshot = store_snapshot(store);
    bool behind = flush_is_behind(snapshot) ||
                  snapshot->stream.tiers[TIER_MINUTE]->crowding > MOST_SEGMENTS_IN_PARTITION;
    snapshot_release(snapshot);
    return behind;
}

static bool write_when_there_is_room(struct store *store, struct batch *batch, struct error *err) {
    if (!batch->rows.count && !batch->watermark &&
        !(batch->consignment && batch->consignment->offsets.size))
        return reject_log_add(&store->writer.rejects, batch, err);
    for (int waited_ms = 0; batch->rows.count && is_behind(store); waited_ms += ROOM_POLL_MS) {
        if (!periodic_task_check(&store->flush_task, err) ||
            !periodic_task_check(&store->compactor_task, err))
            return false;
        if (waited_ms >= LONGEST_WAIT_FOR_ROOM_MS)
            return error_set(err, ERR_BUSY,
                             "merging has fallen behind; send the rows again shortly");
        usleep(1000 * ROOM_POLL_MS);
    }
    return writer_write(&store->writer, batch, err);
}

/* The rows may never come again, so those minutes are too low even if the file is put back. */
static bool record_unreadable(struct store *store, const struct batch *batch, struct error *err) {
    struct snapshot *snapshot = store_snapshot(store);
    bool is_known = true;
    for (size_t i = 0; i < batch->unreadable.count; i++) {
        const struct span span = batch->unreadable.items[i],
                          *lost = span_set_overlap(&snapshot->lost, span);
        is_known &= lost && lost->from <= span.from && lost->to >= span.to;
    }
    snapshot_release(snapshot);
    return is_known || versions_commit(&store->versions,
                                       &(struct change){.lost = batch->unreadable}, NULL, err);
}

bool store_write(struct store *store, struct batch *batch, struct error *err) {
    const bool has_rows = batch->rows.count, ok = write_when_there_is_room(store, batch, err) &&
                                                  record_unreadable(store, batch, err);
    if (has_rows) store->last_write_failed = !ok && err->code != ERR_BUSY;
    if (!ok) return false;
    arrivals_note(&store->arrivals, (struct stream_time){batch->newest_minute, batch->watermark});
    store->write_counts.accepted += batch->accepted;
    store->write_counts.raised += batch->raised;
    for (enum reject_code code = 0; code < REJECT_CODES; code++)
        store->write_counts.rejected[code] += batch->rejected_by_code[code];
    return true;
}

const struct write_counts *store_write_counts(const struct store *store) {
    return &store->write_counts;
}

bool store_check_health(struct store *store, struct error *err) {
    return versions_check(&store->versions, err) && periodic_task_check(&store->flush_task, err) &&
           periodic_task_check(&store->compactor_task, err) &&
           periodic_task_check(&store->expiry_task, err) &&
           (!store->last_write_failed || error_set(err, ERR_IO, "the last write failed"));
}

bool store_check(struct store *store, struct batch *batch, struct error *err) {
    struct snapshot *snapshot = store_snapshot(store);
    const bool ok = admit_on_trial(store->versions.catalog, snapshot, batch, err);
    snapshot_release(snapshot);
    return ok;
}

struct reject_log *store_rejects(struct store *store) { return &store->writer.rejects; }

int64_t store_as_of(const struct store *store, const struct snapshot *snapshot) {
    const int64_t counted =
        store->goes_by_watermarks
            ? min_i64(snapshot->watermark, clock_now())
            : min_i64(snapshot->newest_minute, round_down(clock_now(), MINUTE_SECONDS));
    return snapshot->held_at == HELD_AT_NOTHING ? 0 : min_i64(counted, snapshot->held_at);
}

int64_t store_as_of_age(struct store *store, const struct snapshot *snapshot) {
    const struct stream_time arrived = arrivals_read(&store->arrivals);
    const int64_t as_of = store_as_of(store, snapshot), on_arrival = store->goes_by_watermarks
                                                                         ? arrived.watermark
                                                                         : arrived.newest_minute;
    return as_of ? clock_now() - (on_arrival ? min_i64(as_of, on_arrival) : as_of) : -1;
}

int64_t store_retention_lag(struct store *store, const struct snapshot *snapshot) {
    return retention_lag(store, snapshot);
}

bool store_accept_clock(struct store *store, struct error *err) {
    return retention_accept_clock(store, err);
}

bool store_clear_lost(struct store *store, struct span range, struct error *err) {
    range.from = max_i64(range.from, 0);
    return versions_commit(&store->versions, &(struct change){.mended = range}, NULL, err);
}

struct text store_offsets(const struct store *store) {
    return buffer_text(&store->writer.wal.offsets);
}

bool store_hold_as_of(struct store *store, int64_t held_at, struct error *err) {
    return versions_publish(&store->versions, &(struct change){.held_at = held_at}, err);
}

bool store_compact(struct store *store, struct error *err) {
    return flush_all(store, err) && compactor_finish(store, err);
}
