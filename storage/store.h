/* A data directory, open for reading and writing. This is the one door to storage for the layers
 * above, which also use the plain types in model/ and snapshot/. Safe from any thread.
 *
 * A call that starts a long job, such as a commit, a move, a backup or a compact, returns when the
 * job has ended. It fails with ERR_CANCELLED after store_cancel_jobs, and has then changed nothing.
 */
#pragma once

#include "storage/base/threads/jobs.h"
#include "storage/catalog/catalog.h"
#include "storage/model/backup_extra.h"
#include "storage/model/batch.h"
#include "storage/snapshot/snapshot.h"

struct store;

struct store_options {
    struct fs *fs;
    const char *directory; /* made if need be */
    struct schema_wish schema;
    struct retention_policy retention;
    bool goes_by_watermarks; /* for asOf */
    /* Flushes, compaction and retention run here. With NULL, they happen only when they are asked
     * for. */
    struct pool *pool;
    /* For tests. */
    struct step_hook hook;
    size_t many_tiny_files; /* see segment.h; 0 for the usual number */
};

/* Locks the directory, and recovers what a crash left. */
bool store_open(const struct store_options *options, struct store **out, struct error *err);
/* Between these two calls, background merges give way to the caller's query. */
void store_begin_query(struct store *store);
void store_end_query(struct store *store);

/* For long jobs of the layers above, which are then listed and cancelled with the store's own. */
struct jobs *store_jobs(struct store *store);
/* Ends the long jobs at their next step, for good. Never waits. */
void store_cancel_jobs(struct store *store);
/* Cancels the jobs, and waits for those in the background. The pool may then be stopped. */
void store_stop(struct store *store);
/* Stops it, if need be. No call may be under way, and no snapshot held. Accepts NULL. */
void store_close(struct store *store);

/* Reading */

const struct schema *store_schema(const struct store *store);
const struct catalog *store_catalog(const struct store *store);
/* The caller releases it. */
struct snapshot *store_snapshot(struct store *store);
/* Retention has dropped the stream's minutes before this instant. */
int64_t store_minute_floor(struct store *store);
/* How far the stream has counted in `snapshot`; 0 if not at all. */
int64_t store_as_of(const struct store *store, const struct snapshot *snapshot);

/* The stream */

/* A batch past either of these is bulk: it takes the writer long enough for others to notice, so it
 * gives way to small ones. */
enum { SMALL_WRITE_ROWS = 64 << 10, SMALL_WRITE_PARTITIONS = 256 };

/* Stores the rows, and returns once they are durable and visible. The batch then says what was
 * accepted, raised and rejected. On failure all or none of it is stored; ERR_BUSY means that
 * compaction is too far behind. */
bool store_write(struct store *store, struct batch *batch, struct error *err);
/* Fails with ERR_WOULD_BLOCK if the batch is a large one that store_write would keep waiting. */
bool store_check_room(struct store *store, const struct batch *batch, struct error *err);
/* Rejects the rows that store_write would, but stores and logs nothing. */
bool store_check(struct store *store, struct batch *batch, struct error *err);
/* Copies the value of the last checkpoint of that name that was stored, which may be empty. */
bool store_read_checkpoint(struct store *store, struct text name, struct buffer *value,
                           struct error *err);
/* Sets how far asOf may go, as a batch's `held_at` does. It isn't stored. */
bool store_hold_as_of(struct store *store, enum holder holder, int64_t held_at, struct error *err);
/* Moves all of an ad's stream figures to another owner. ERR_NOT_FOUND if it has none. */
bool store_move_ad(struct store *store, struct owner_move *move, struct error *err);

/* Profiles. A snapshot has them. These two take a batch of them, as store_write and store_check do
 * one of totals. */

bool store_write_profiles(struct store *store, struct batch *batch, struct error *err);
bool store_check_profiles(struct store *store, struct batch *batch, struct error *err);

/* Runs. An unknown id is ERR_NOT_FOUND, and a step that the run's state forbids is ERR_CONFLICT.
 * Unless `out` is NULL, it is set to the run as it then is, which the caller releases. */

bool store_find_run(struct store *store, struct text id, struct run **out, struct error *err);
/* `created` is false if the same run was there already. */
bool store_stage_run(struct store *store, const struct run_spec *spec, bool *created,
                     struct run **out, struct error *err);
/* Stores a batch that was read for a run with this spec, as store_write does for the stream. */
bool store_add_to_run(struct store *store, const struct run_spec *spec, struct batch *batch,
                      struct error *err);
/* A run that is committed already stays as it is. ERR_EXPIRED for a correction of dropped minutes.
 * `guard` may be NULL. */
bool store_commit_run(struct store *store, struct text id, const struct run_guard *guard,
                      struct run **out, struct error *err);
bool store_withdraw_run(struct store *store, struct text id, struct run **out, struct error *err);
/* Returns once snapshots have every commit and withdrawal whose time is before now. */
void store_await_dated_runs(struct store *store);
/* Adds all that `feed` gives to a staged run, in one step, unless it has carried those measures
 * already. */
bool store_carry_to_run(struct store *store, struct text id, const struct run_feed *feed,
                        struct run **out, struct error *err);
/* Makes a final run what it is on another node: commits or withdraws it, with that node's times.
 * ERR_MISMATCH if it has another digest; a staged run that `is_erased` can't be checked. */
bool store_sync_run(struct store *store, struct text id, const struct run_history *history,
                    struct run **out, struct error *err);
bool store_lacks_digests(struct store *store);
/* Gives the runs of format 1 their digests, which reads all their rows. */
bool store_complete_digests(struct store *store, struct error *err);
bool store_drop_run(struct store *store, struct text id, struct error *err);

/* For operators */

/* Moves all that has been written so far from the log to files. It is for tests. */
bool store_flush(struct store *store, struct error *err);
/* Does now all that the background would. */
bool store_compact(struct store *store, struct error *err);
/* Makes the data directory `parent`/`name`, with all that was acknowledged before the call but the
 * reject log, and says how many bytes it has. It appears whole or not at all. ERR_CONFLICT if it is
 * there already; ERR_CORRUPT rather than copy damage. One call at a time. `extra` may be NULL. */
bool store_back_up(struct store *store, const char *parent, struct text name,
                   const struct backup_extra *extra, uint64_t *bytes, struct error *err);
/* Removes the subject's rows, its profiles, its rejects and its id, and rejects its later rows.
 * Unless `force`, ERR_CONFLICT if a committed final run has any of its rows. An erasure that fails
 * after it has taken effect is finished by the next one, or at the next start. */
bool store_erase(struct store *store, struct subject subject, bool force, struct error *err);
/* Whether any segment has been set aside. An erasure leaves those as they are. */
bool store_has_segments_aside(struct store *store);

/* Takes `range` out of the lost ranges, on the operator's word that its rows are whole again. */
bool store_clear_lost(struct store *store, struct span range, struct error *err);
/* Lets retention go by the wall clock at once, on the operator's word that it is right. */
bool store_accept_clock(struct store *store, struct error *err);

/* Reads at least the newest `count` rejects, if there are so many. The caller frees `out`, even
 * after a failure. */
bool store_read_rejects(struct store *store, size_t count, struct logged_rejects *out,
                        struct error *err);
/* Visits each long job that is under way. `visit` must not call the store. */
void store_each_job(struct store *store, void (*visit)(void *context, const struct job *job),
                    void *context);
/* How many seconds ago asOf was, or -1 if it is 0. A row that was dated ahead of the clock counts
 * as of when it arrived, so that it can't hide a stream that has stopped since. */
int64_t store_as_of_age(struct store *store, const struct snapshot *snapshot);
/* How many seconds the time that retention goes by is behind the wall clock. */
int64_t store_retention_lag(struct store *store);

/* What has become of the stream's rows since the store was opened. */
struct write_counts {
    _Atomic uint64_t accepted, raised, rejected[REJECT_CODES];
};

const struct write_counts *store_write_counts(const struct store *store);
/* Fails if writes have stopped, or the last write or background step has failed. */
bool store_check_health(struct store *store, struct error *err);
/* Whether a failure has left it unknown what the disk holds, so that writes have stopped for good.
 * It is for tests. */
bool store_is_halted(struct store *store);
