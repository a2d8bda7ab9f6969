#include "ingest/clicks/archive/upkeep.h"
#include "ingest/clicks/pipeline_parts.h"
#include "storage/base/time/clock.h"

#include <unistd.h>

enum {
    GATHER_MS = 40,        /* each commit costs a sync and a segment, so clicks wait for company */
    OPEN_FILE_MS = 180000, /* a file of the log is archived when it is this old, or full */
    IDLE_MS = 1000,
    UPKEEP_MS = 600000,
    LONGEST_LOG_BYTES = 1 << 30,
    LONGEST_WAIT_FOR_ROOM_MS = 5000,
    ROOM_CHECK_MS = 50,
    LARGE_BACKLOG_BYTES = 256 << 10,
    SWAMPING_BYTES = 8 << 20,
    LONGEST_ARCHIVER_WAIT_SECONDS = 30,
};

const struct outlet *pipeline_outlet(const struct pipeline *pipeline) { return &pipeline->outlet; }
struct click_log *pipeline_log(const struct pipeline *pipeline) { return pipeline->log; }
struct archive *pipeline_archive(struct pipeline *pipeline) { return &pipeline->archive; }

struct rules *pipeline_rules(struct pipeline *pipeline) {
    pthread_mutex_lock(&pipeline->rules_lock);
    struct rules *rules = rules_hold(pipeline->rules);
    pthread_mutex_unlock(&pipeline->rules_lock);
    return rules;
}

bool pipeline_reload_rules(struct pipeline *pipeline, struct error *err) {
    struct rules *next;
    if (!rules_load(&pipeline->options.settings.rules, store_schema(pipeline->store), &next, err))
        return false;
    pthread_mutex_lock(&pipeline->rules_lock);
    struct rules *old = pipeline->rules;
    pipeline->rules = next;
    pthread_mutex_unlock(&pipeline->rules_lock);
    rules_release(old);
    return true;
}

/* The first file of the log that the counter or the archiver still needs. */
static uint64_t first_needed(struct pipeline *pipeline) {
    return min_u64(counter_status(pipeline->counter).saved.last + 1,
                   archive_status(&pipeline->archive).next_log_file);
}

static bool trim(struct pipeline *pipeline, struct error *err) {
    pthread_mutex_lock(&pipeline->trimming);
    const bool ok =
        pipeline->is_pinned || (click_log_drop_before(pipeline->log, first_needed(pipeline), err) &&
                                counter_drop_forgotten(pipeline->counter, err));
    pthread_mutex_unlock(&pipeline->trimming);
    return ok;
}

bool pipeline_count(struct pipeline *pipeline, bool *has_more, struct error *err) {
    struct rules *rules = pipeline_rules(pipeline);
    const bool ok = jobs_check(store_jobs(pipeline->store), err) &&
                    counter_step(pipeline->counter, rules, has_more, err);
    rules_release(rules);
    return ok;
}

static bool is_counter_behind(struct pipeline *pipeline) {
    return counter_status(pipeline->counter).backlog_bytes >= LARGE_BACKLOG_BYTES;
}

static bool counter_task_step(void *context, int *rest_ms, struct error *err) {
    struct pipeline *pipeline = context;
    bool has_more;
    if (!pipeline_count(pipeline, &has_more, err)) return err->code == ERR_BUSY;
    *rest_ms = !has_more ? IDLE_MS : is_counter_behind(pipeline) ? 0 : GATHER_MS / 4;
    return true;
}

/* In a burst the counter gets the cores first, since someone is waiting for its figures. */
static bool can_archiver_wait(struct pipeline *pipeline) {
    return is_counter_behind(pipeline) &&
           archive_status(&pipeline->archive).lag_seconds < LONGEST_ARCHIVER_WAIT_SECONDS &&
           click_log_extent(pipeline->log, (struct log_place){0}).bytes < LONGEST_LOG_BYTES / 4 * 3;
}

/* The log is rolled last, since that fails on a full disk, when the closed files must still be
 * archived and removed. */
static bool archiver_task_step(void *context, int *rest_ms, struct error *err) {
    struct pipeline *pipeline = context;
    bool has_more = false;
    if (!trim(pipeline, err) ||
        !(can_archiver_wait(pipeline) || archive_step(&pipeline->archive, &has_more, err)))
        return false;
    *rest_ms = has_more ? 0 : IDLE_MS;
    return click_log_roll(pipeline->log, OPEN_FILE_MS, err);
}

bool pipeline_flush(struct pipeline *pipeline, struct error *err) {
    if (!click_log_roll(pipeline->log, 0, err)) return false;
    const struct log_extent extent = click_log_extent(pipeline->log, (struct log_place){0});
    for (bool has_more = extent.has_files;
         has_more && counter_status(pipeline->counter).saved.last + 1 < extent.open_file;)
        if (!pipeline_count(pipeline, &has_more, err)) return error_wrap(err, "the counter");
    for (bool has_more = true;
         has_more && archive_status(&pipeline->archive).next_log_file < extent.open_file;)
        if (!archive_step(&pipeline->archive, &has_more, err))
            return error_wrap(err, "the archiver");
    return trim(pipeline, err);
}

static bool erase_clicks(struct pipeline *pipeline, struct error *err) {
    collector_await_in_flight(pipeline->options.collector);
    return pipeline_flush(pipeline, err) &&
           archive_erase(&pipeline->archive, store_catalog(pipeline->store),
                         pipeline->options.collector->format, err);
}

/* The first flush lets the store know all of the subject's ads. */
bool pipeline_erase(struct pipeline *pipeline, struct subject subject, bool force,
                    struct error *err) {
    semaphore_enter(&pipeline->upkeep, 1);
    const bool ok = pipeline_flush(pipeline, err) &&
                    store_erase(pipeline->store, subject, force, err) &&
                    erase_clicks(pipeline, err);
    semaphore_leave(&pipeline->upkeep, 1);
    return ok;
}

static bool finish_erasure(struct pipeline *pipeline, struct error *err) {
    struct archive_state state;
    const bool ok = archive_copy_state(&pipeline->archive, &state, err) &&
                    (state.erasures == erasure_count(store_catalog(pipeline->store)) ||
                     erase_clicks(pipeline, err));
    archive_state_free(&state);
    return ok;
}

/* As for the tiers, age counts from the retention clock or the newest stored minute, whichever is
 * earlier. */
static bool apply_retention(struct pipeline *pipeline, struct error *err) {
    const int64_t age = pipeline->options.settings.retention_seconds;
    struct snapshot *snapshot = store_snapshot(pipeline->store);
    const int64_t now =
        min_i64(clock_now() - store_retention_lag(pipeline->store), snapshot->newest_minute);
    snapshot_release(snapshot);
    return !age || archive_drop_days(&pipeline->archive, now - age, err);
}

static bool shorten(struct pipeline *pipeline, struct error *err) {
    const int64_t age = pipeline->options.settings.shorten_seconds;
    struct rules *rules = pipeline_rules(pipeline);
    const bool ok = !age || archive_shorten(&pipeline->archive, clock_now() - age,
                                            pipeline->options.collector->format, rules, err);
    rules_release(rules);
    return ok;
}

/* One that fails, on a damaged file say, must not keep the others from their work. */
bool pipeline_keep_up(struct pipeline *pipeline, struct error *err) {
    bool (*const duties[])(struct pipeline *, struct error *) = {apply_retention, finish_erasure,
                                                                 shorten};
    struct error later;
    bool ok = true;
    semaphore_enter(&pipeline->upkeep, 1);
    for (size_t i = 0; i < COUNT_OF(duties); i++) ok &= duties[i](pipeline, ok ? err : &later);
    semaphore_leave(&pipeline->upkeep, 1);
    return ok;
}

static bool upkeep_task_step(void *pipeline, int *rest_ms, struct error *err) {
    *rest_ms = UPKEEP_MS;
    return pipeline_keep_up(pipeline, err);
}

bool pipeline_has_room(struct pipeline *pipeline) {
    return click_log_extent(pipeline->log, (struct log_place){.file = first_needed(pipeline)})
               .bytes <= LONGEST_LOG_BYTES;
}

bool pipeline_await_room(struct pipeline *pipeline, struct error *err) {
    struct jobs *jobs = store_jobs(pipeline->store);
    for (const int64_t deadline_ms = clock_steady_ms() + LONGEST_WAIT_FOR_ROOM_MS;
         !pipeline_has_room(pipeline);) {
        if (clock_steady_ms() >= deadline_ms)
            return error_set(
                err, ERR_BUSY,
                "the counter or the archiver has fallen behind; send the clicks again shortly");
        if (!jobs_wait(jobs, jobs_changes(jobs), ROOM_CHECK_MS, err)) return false;
    }
    return true;
}

bool pipeline_is_swamped(struct pipeline *pipeline) {
    return counter_status(pipeline->counter).unread_bytes > SWAMPING_BYTES;
}

void pipeline_pace(struct pipeline *pipeline) {
    enum { LONGEST_PAUSE_MS = 100, PAUSE_MS = 2 };
    for (int ms = 0; ms < LONGEST_PAUSE_MS && pipeline_is_swamped(pipeline); ms += PAUSE_MS)
        usleep(1000 * PAUSE_MS);
}

static bool save(void *context, struct saving *saving, struct error *err) {
    struct pipeline *pipeline = context;
    return pipeline_await_room(pipeline, err) && click_log_save(pipeline->log, saving, err);
}

static void submit(void *context, struct saving *saving) {
    click_log_submit(((struct pipeline *)context)->log, saving);
}

static void on_growth(void *context) {
    periodic_task_wake(&((struct pipeline *)context)->counter_task, GATHER_MS);
}

/* The log's next file must come after any that the store or the archive has heard of, even if those
 * are gone. */
static bool open_log(struct pipeline *pipeline, struct error *err) {
    struct log_place counted;
    if (!counter_read_place(pipeline->store, &counted, err)) return false;
    const struct click_log_options options = {
        .fs = pipeline->options.fs,
        .directory = pipeline->log_directory.text,
        .least_number = max_u64(counted.file + (counted.offset != 0),
                                pipeline->archive.state.last_log_file + 1),
        .pool = pipeline->options.pool,
        .on_growth = on_growth,
        .context = pipeline};
    if (!click_log_open(&options, &pipeline->log, err)) return false;
    const struct click_key *key = click_log_key(pipeline->log);
    pipeline->archive.log = pipeline->log;
    pipeline->viewer_key =
        hmac_key_of((struct text){key->viewer_secret, sizeof key->viewer_secret});
    pipeline->outlet = (struct outlet){
        .save = save, .submit = submit, .context = pipeline, .viewer_key = &pipeline->viewer_key};
    return true;
}

static bool open_archive(struct pipeline *pipeline, struct error *err) {
    const struct pipeline_options *options = &pipeline->options;
    pipeline->archive = (struct archive){
        .root = {.fs = options->fs,
                 .path = options->settings.archive
                             ? path_format("%s", options->settings.archive)
                             : path_format("%s/" ARCHIVE_DIRECTORY, options->directory)},
        .state_directory = pipeline->log_directory.text,
        .jobs = store_jobs(pipeline->store)};
    return archive_open(&pipeline->archive, err);
}

static bool open_counter(struct pipeline *pipeline, struct error *err) {
    const struct pipeline_options *options = &pipeline->options;
    const struct counter_options counter = {
        .store = pipeline->store,
        .log = pipeline->log,
        .format = options->collector->format,
        .history = {.fs = options->fs,
                    .directory = pipeline->log_directory.text,
                    .key = click_log_key(pipeline->log),
                    .seconds = options->settings.dedup_seconds,
                    .bytes = options->settings.dedup_bytes,
                    .per_minute = options->settings.rules.per_minute},
        .reads_topics = options->reads_topics,
        .counts = &options->collector->counts,
        .pool = options->pool};
    return counter_open(&counter, &pipeline->counter, err);
}

bool pipeline_open(const struct pipeline_options *options, struct pipeline **out,
                   struct error *err) {
    struct pipeline *pipeline = allocate(1, sizeof *pipeline, err);
    if (!pipeline) return false;
    pipeline->options = *options;
    pipeline->store = options->collector->store;
    pipeline->log_directory = path_format("%s/" CLICKS_DIRECTORY, options->directory);
    pthread_mutex_init(&pipeline->rules_lock, NULL);
    pthread_mutex_init(&pipeline->trimming, NULL);
    semaphore_init(&pipeline->upkeep, 1);
    periodic_task_init(&pipeline->counter_task, "counting", PRIORITY_COUNTER, counter_task_step,
                       pipeline);
    periodic_task_init(&pipeline->archiver_task, "archiving", PRIORITY_ARCHIVER, archiver_task_step,
                       pipeline);
    periodic_task_init(&pipeline->upkeep_task, "upkeep of the archive", PRIORITY_ADMIN,
                       upkeep_task_step, pipeline);
    pipeline->upkeep_task.retry_ms = UPKEEP_MS;
    /* The pool adds a thread for each task that runs at once, so these start one after another. */
    pipeline->archiver_task.first_rest_ms = IDLE_MS / 2;
    pipeline->upkeep_task.first_rest_ms = IDLE_MS / 4;
    if (!pipeline_reload_rules(pipeline, err) || !open_archive(pipeline, err) ||
        !open_log(pipeline, err) || !open_counter(pipeline, err)) {
        pipeline_close(pipeline);
        return false;
    }
    if (options->pool) {
        periodic_task_start(&pipeline->counter_task, options->pool);
        periodic_task_start(&pipeline->archiver_task, options->pool);
        periodic_task_start(&pipeline->upkeep_task, options->pool);
    }
    *out = pipeline;
    return true;
}

void pipeline_stop(struct pipeline *pipeline) {
    if (!pipeline) return;
    periodic_task_stop(&pipeline->upkeep_task);
    periodic_task_stop(&pipeline->archiver_task);
    periodic_task_stop(&pipeline->counter_task);
}

void pipeline_close(struct pipeline *pipeline) {
    if (!pipeline) return;
    pipeline_stop(pipeline);
    counter_close(pipeline->counter);
    archive_close(&pipeline->archive);
    click_log_close(pipeline->log);
    rules_release(pipeline->rules);
    free(pipeline);
}

struct pipeline_status pipeline_status(struct pipeline *pipeline) {
    struct pipeline_status status = {
        .counter = counter_status(pipeline->counter),
        .archive = archive_status(&pipeline->archive),
        .log_bytes = click_log_extent(pipeline->log, (struct log_place){0}).bytes};
    struct periodic_task *const tasks[] = {&pipeline->counter_task, &pipeline->archiver_task,
                                           &pipeline->upkeep_task};
    for (size_t i = 0; i < COUNT_OF(tasks) && periodic_task_check(tasks[i], &status.trouble);) i++;
    return status;
}
