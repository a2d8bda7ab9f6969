#include "storage/write/writer.h"

#include "storage/base/time/clock.h"
#include "storage/write/admit.h"
#include "storage/write/settle.h"

struct pending_write {
    struct batch *batch;
    struct error *err;
    bool ok, done;
    struct pending_write *next;
};

bool writer_open(struct writer *writer, struct versions *versions, struct fs *fs,
                 const char *directory, struct error *err) {
    writer->versions = versions;
    writer->wal = (struct wal){.fs = fs,
                               .directory = directory,
                               .catalog = versions->catalog,
                               .control = &versions->control};
    reject_log_init(&writer->rejects, fs, directory);
    writer->last = &writer->first;
    pthread_mutex_init(&writer->lock, NULL);
    pthread_cond_init(&writer->turn_ended, NULL);
    struct change logged = {0};
    bool ok = buffer_set(&writer->wal.offsets, buffer_text(&versions->offsets), err) &&
              pool_start("settle", core_count() - 1, &writer->helpers, err) &&
              wal_open(&writer->wal, versions->checkpoint.first_log, versions->found.log,
                       versions->files, &logged, err) &&
              versions_publish(versions, &logged, err);
    change_free(&logged);
    return ok;
}

void writer_close(struct writer *writer) {
    pool_stop(writer->helpers);
    reject_log_close(&writer->rejects);
    wal_close(&writer->wal);
}

/* The batches that share one sync. */
struct group {
    struct snapshot *before;
    struct catalog_mark catalog_before;
    struct level *risen; /* by the batches settled so far */
    int64_t newest_minute, watermark, held_at;
    struct text offsets;
};

static int64_t newest_minute(const struct batch *batch) {
    int64_t newest = 0;
    for (size_t i = 0; i < batch->rows.count; i++) newest = max_i64(newest, batch_start(batch, i));
    return newest;
}

/* A failure leaves the group as it was. Rejects are logged before the offsets record moves past
 * them. */
static bool join_group(struct writer *writer, struct group *group, struct batch *batch,
                       struct error *err) {
    struct versions *versions = writer->versions;
    struct level *const stored[] = {group->before->stream.tiers[TIER_MINUTE], group->before->fresh,
                                    group->risen};
    const struct settle_options options = {versions->files, writer->helpers, stored,
                                           COUNT_OF(stored), .to_files = false};
    const struct catalog_mark mark = catalog_mark(versions->catalog);
    struct level_edit rises = {0};
    bool ok = admit_stream_rows(versions->catalog, group->before, batch, writer->helpers, err);
    if (ok) batch->newest_minute = newest_minute(batch);
    ok = ok && settle_batch(&options, batch, &rises, err) &&
         reject_log_add(&writer->rejects, batch, err) && level_apply(&group->risen, &rises, err);
    level_edit_free(&rises);
    if (!ok) {
        catalog_disown(versions->catalog, mark);
        return false;
    }
    group->newest_minute = max_i64(group->newest_minute, batch->newest_minute);
    group->watermark = max_i64(group->watermark, batch->watermark);
    if (batch->consignment && !batch->rejected) {
        group->offsets = batch->consignment->offsets;
        group->held_at = batch->consignment->held_at;
    }
    return true;
}

static bool commit_group(struct writer *writer, const struct group *group, struct error *err) {
    struct versions *versions = writer->versions;
    if (!group->risen->count && !group->offsets.size &&
        group->newest_minute <= group->before->newest_minute &&
        group->watermark <= group->before->watermark &&
        !catalog_mark_is_past(catalog_mark(versions->catalog), group->catalog_before))
        return true;
    struct change change = {.newest_minute = group->newest_minute,
                            .watermark = group->watermark,
                            .held_at = group->held_at};
    const bool logged = versions_check(versions, err) &&
                        level_edit_between(&change.fresh, &(struct level){0}, group->risen, err) &&
                        wal_append(&writer->wal, &change, group->offsets, err);
    const bool ok = logged && versions_publish(versions, &change, err);
    if (!logged) catalog_disown(versions->catalog, group->catalog_before);
    if (ok != logged) versions->halted = true;
    if (group->risen->count) writer->written_ms = clock_steady_ms();
    change_free(&change);
    return ok;
}

static void write_group(struct writer *writer, struct pending_write *writes) {
    struct group group = {.before = versions_snapshot(writer->versions),
                          .catalog_before = catalog_mark(writer->versions->catalog),
                          .risen = level_empty()};
    for (struct pending_write *write = writes; write; write = write->next)
        write->ok = join_group(writer, &group, write->batch, write->err);
    struct error err;
    if (!commit_group(writer, &group, &err)) {
        for (struct pending_write *write = writes; write; write = write->next) {
            write->ok = false;
            *write->err = err;
        }
    }
    level_release(group.risen);
    snapshot_release(group.before);
}

/* Called, and returns, with the lock held. */
static void lead(struct writer *writer) {
    struct pending_write *writes = writer->first;
    writer->first = NULL;
    writer->last = &writer->first;
    writer->busy = true;
    pthread_mutex_unlock(&writer->lock);
    write_group(writer, writes);
    pthread_mutex_lock(&writer->lock);
    for (; writes; writes = writes->next) writes->done = true;
    writer->busy = false;
    pthread_cond_broadcast(&writer->turn_ended);
}

bool writer_write(struct writer *writer, struct batch *batch, struct error *err) {
    struct pending_write write = {.batch = batch, .err = err};
    pthread_mutex_lock(&writer->lock);
    *writer->last = &write;
    writer->last = &write.next;
    while (!write.done && (writer->busy || writer->pausing))
        pthread_cond_wait(&writer->turn_ended, &writer->lock);
    if (!write.done) lead(writer);
    pthread_mutex_unlock(&writer->lock);
    return write.ok;
}

void writer_pause(struct writer *writer) {
    pthread_mutex_lock(&writer->lock);
    writer->pausing++;
    while (writer->busy) pthread_cond_wait(&writer->turn_ended, &writer->lock);
    writer->pausing--;
    writer->busy = true;
    pthread_mutex_unlock(&writer->lock);
}

void writer_resume(struct writer *writer) {
    pthread_mutex_lock(&writer->lock);
    writer->busy = false;
    pthread_cond_broadcast(&writer->turn_ended);
    pthread_mutex_unlock(&writer->lock);
}
