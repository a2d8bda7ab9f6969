#include "storage/write/writer.h"

#include "storage/base/time/clock.h"
#include "storage/write/admit.h"
#include "storage/write/profile_write.h"
#include "storage/write/settle.h"

enum { BACKED_UP_BULK_BATCHES = 2 };

struct pending_write {
    struct batch *batch;
    struct error *err;
    bool ok, done;
    struct pending_write *next;
};

bool writer_open(struct writer *writer, struct versions *versions, struct pool *pool,
                 struct error *err) {
    writer->versions = versions;
    writer->pool = pool;
    writer->wal = (struct wal){.fs = versions->fs,
                               .directory = versions->directory,
                               .catalog = versions->catalog,
                               .control = &versions->control};
    writer->small.last = &writer->small.first;
    writer->bulk.last = &writer->bulk.first;
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->turn_ended, NULL);
    struct change logged = {.profiles = profiles_hold(versions->catalog_file.profiles)};
    const bool ok =
        buffer_set(&writer->wal.checkpoints, buffer_text(&versions->checkpoints), err) &&
        wal_open(&writer->wal, versions->log_start.number, versions->found.log, versions->files,
                 &logged, err) &&
        versions_publish(versions, &logged, err);
    change_free(&logged);
    return ok;
}

void writer_close(struct writer *writer) { wal_close(&writer->wal); }

/* The batches that share one sync. */
struct group {
    struct snapshot *before;
    struct catalog_mark catalog_before;
    struct level *risen; /* by the batches settled so far */
    int64_t newest_minute, watermark, held_at[HOLDERS];
    struct buffer checkpoints;
};

VECTORISED static int64_t newest_minute(const struct rows *rows) {
    const uint32_t *partitions = rows->key[KEY_PARTITION], *slots = rows->key[KEY_SLOT];
    uint32_t newest = 0;
    for (size_t i = 0; i < rows->count; i++)
        newest = max_u32(newest, partitions[i] * partition_slots(TIER_MINUTE) + slots[i]);
    return (int64_t)newest * MINUTE_SECONDS;
}

/* A failure leaves the group as it was. */
static bool join_group(struct writer *writer, struct group *group, struct batch *batch,
                       struct error *err) {
    struct versions *versions = writer->versions;
    struct level *const stored[] = {group->before->stream.tiers[TIER_MINUTE], group->before->fresh,
                                    group->risen};
    const struct settle_options options = {.files = versions->files,
                                           .helpers = writer->pool,
                                           .stored = stored,
                                           .level_count = COUNT_OF(stored)};
    const struct catalog_mark mark = catalog_mark(versions->catalog);
    struct level_edit rises = {0};
    struct buffer checkpoints = {0};

    bool ok = admit_stream_rows(versions->catalog, group->before, batch, writer->pool, err);
    if (ok) batch->newest_minute = newest_minute(&batch->rows);
    ok = ok && settle_batch(&options, batch, &rises, err);
    const bool has_checkpoint = ok && batch_stores_checkpoint(batch);
    if (has_checkpoint)
        ok = buffer_set(&checkpoints, buffer_text(&group->checkpoints), err) &&
             checkpoints_put(&checkpoints, batch->checkpoint, err);
    /* The last step that can fail, and the first that changes the group. */
    ok = ok && level_apply(&group->risen, &rises, err);

    if (ok) {
        group->newest_minute = max_i64(group->newest_minute, batch->newest_minute);
        group->watermark = max_i64(group->watermark, batch->watermark);
        if (has_checkpoint) buffer_swap(&group->checkpoints, &checkpoints);
        for (enum holder holder = 0; has_checkpoint && holder < HOLDERS; holder++)
            if (batch->held_at[holder]) group->held_at[holder] = batch->held_at[holder];
    } else {
        catalog_disown(versions->catalog, mark);
    }
    buffer_free(&checkpoints);
    level_edit_free(&rises);
    return ok;
}

static bool changes_anything(const struct group *group, const struct catalog *catalog) {
    return group->risen->count || group->checkpoints.size ||
           group->newest_minute > group->before->newest_minute ||
           group->watermark > group->before->watermark ||
           catalog_mark_is_past(catalog_mark(catalog), group->catalog_before);
}

static bool commit_group(struct writer *writer, const struct group *group, struct change *change,
                         struct error *err) {
    struct versions *versions = writer->versions;
    /* The append is the commit point. Until it succeeds, the group's new ads have no owners. */
    if (!versions_check(versions, err) ||
        !level_edit_between(&change->fresh, &(struct level){0}, group->risen, err) ||
        !wal_append(&writer->wal, change, buffer_text(&group->checkpoints), err)) {
        catalog_disown(versions->catalog, group->catalog_before);
        return false;
    }
    if (group->risen->count) writer->written_ms = clock_steady_ms();
    /* If memory can't follow the log, the next write would be settled against too little. */
    if (versions_publish(versions, change, err)) return true;
    versions->halted = true;
    return false;
}

static bool has_profiles(const struct pending_write *write) { return write->batch->profiles.count; }

/* Each batch of profiles has a record and a sync of its own, before those of the rows. */
static void write_group(struct writer *writer, struct pending_write *writes, bool is_bulk) {
    for (struct pending_write *write = writes; write; write = write->next)
        if (has_profiles(write))
            write->ok = profile_write(writer->versions, &writer->wal, write->batch, write->err);
    struct group group = {.before = versions_snapshot(writer->versions),
                          .catalog_before = catalog_mark(writer->versions->catalog),
                          .risen = level_empty()};
    for (struct pending_write *write = writes; write; write = write->next)
        if (!has_profiles(write)) write->ok = join_group(writer, &group, write->batch, write->err);
    struct change change = {.newest_minute = group.newest_minute, .watermark = group.watermark};
    memcpy(change.held_at, group.held_at, sizeof change.held_at);
    struct error err;
    if (changes_anything(&group, writer->versions->catalog) &&
        !commit_group(writer, &group, &change, &err)) {
        for (struct pending_write *write = writes; write; write = write->next) {
            if (has_profiles(write)) continue;
            write->ok = false;
            *write->err = err;
        }
    }
    if (is_bulk) load_front_note(&writer->load, group.risen);
    change_free(&change);
    buffer_free(&group.checkpoints);
    level_release(group.risen);
    snapshot_release(group.before);
}

/* The queue whose turn it is, or NULL if no batch may start. The caller holds the lock. */
static struct write_queue *next_queue(struct writer *writer) {
    if (writer->is_taken || writer->jobs_waiting) return NULL;
    const bool bulk_is_ready = writer->bulk.first && !writer->bulk_is_held;
    if (writer->small.first && (writer->bulk_was_last || !bulk_is_ready)) return &writer->small;
    return bulk_is_ready ? &writer->bulk : NULL;
}

/* Writes all the small batches, or the first bulk one. Called, and returns, with the lock held. */
static void lead(struct writer *writer, struct write_queue *queue) {
    struct pending_write *writes = queue->first;
    writer->bulk_was_last = queue == &writer->bulk;
    queue->first = writer->bulk_was_last ? writes->next : NULL;
    if (writer->bulk_was_last) writes->next = NULL;
    if (!queue->first) queue->last = &queue->first;
    writer->is_taken = true;

    pthread_mutex_unlock(&writer->lock);
    write_group(writer, writes, queue == &writer->bulk);
    pthread_mutex_lock(&writer->lock);

    for (; writes; writes = writes->next, queue->count--) writes->done = true;
    writer->is_taken = false;
    pthread_cond_broadcast(&writer->turn_ended);
}

/* The first caller in a queue leads its turn, so nobody waits on after their own batch is done. */
bool writer_write(struct writer *writer, struct batch *batch, bool is_bulk, struct error *err) {
    struct pending_write write = {.batch = batch, .err = err};
    struct write_queue *queue = is_bulk ? &writer->bulk : &writer->small;
    pthread_mutex_lock(&writer->lock);
    *queue->last = &write;
    queue->last = &write.next;
    queue->count++;
    while (!write.done && (next_queue(writer) != queue || queue->first != &write))
        pthread_cond_wait(&writer->turn_ended, &writer->lock);
    if (!write.done) lead(writer, queue);
    pthread_mutex_unlock(&writer->lock);
    return write.ok;
}

bool writer_bulk_is_backed_up(struct writer *writer) {
    pthread_mutex_lock(&writer->lock);
    const bool is_backed_up = writer->bulk_is_held || writer->bulk.count > BACKED_UP_BULK_BATCHES;
    pthread_mutex_unlock(&writer->lock);
    return is_backed_up;
}

void writer_take_turn(struct writer *writer) {
    pthread_mutex_lock(&writer->lock);
    writer->jobs_waiting++;
    while (writer->is_taken) pthread_cond_wait(&writer->turn_ended, &writer->lock);
    writer->jobs_waiting--;
    writer->is_taken = true;
    pthread_mutex_unlock(&writer->lock);
}

void writer_end_turn(struct writer *writer) {
    pthread_mutex_lock(&writer->lock);
    writer->is_taken = false;
    pthread_cond_broadcast(&writer->turn_ended);
    pthread_mutex_unlock(&writer->lock);
}

void writer_hold_bulk(struct writer *writer, bool is_held) {
    pthread_mutex_lock(&writer->lock);
    writer->bulk_is_held = is_held;
    pthread_cond_broadcast(&writer->turn_ended);
    pthread_mutex_unlock(&writer->lock);
}
