#include "storage/repair/backup.h"

#include <errno.h>

/* No backup can have this name, since a name starts with a letter or a digit. */
#define UNFINISHED "_unfinished"

struct listing {
    const struct versions *versions;
    const char *directory;
};

static bool check_free(struct fs *fs, const char *parent, struct text name, struct error *err) {
    bool found;
    return fs_has(fs, parent, name, &found, err) &&
           (!found ||
            error_set(err, ERR_CONFLICT, "there is a backup named %.*s already", TEXT_SHOWN(name)));
}

static void remove_copy(const struct versions *versions, const char *path);

static void remove_entry(void *context, const char *name) {
    const struct listing *listing = context;
    if (segment_files_may_remove(listing->versions->files))
        remove_copy(listing->versions, path_format("%s/%s", listing->directory, name).text);
}

/* What a server that is stopping has no time for is removed before the next backup. */
static void remove_copy(const struct versions *versions, const char *path) {
    struct fs *fs = versions->fs;
    if (fs->remove(fs, path) == 0) return;
    fs->list(fs, path, remove_entry, &(struct listing){.versions = versions, .directory = path});
    fs->remove(fs, path);
}

static uint64_t bytes_of(const struct levels *levels) {
    uint64_t bytes = 0;
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) bytes += levels->tiers[tier]->bytes;
    return bytes;
}

static bool copy_levels(const struct levels *levels, const char *directory, struct job *job,
                        struct error *err) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        const struct level *level = levels->tiers[tier];
        for (size_t i = 0; i < level->count; i++) {
            if (!segment_copy(level->items[i].segment, directory, err) || !job_step(job, err))
                return false;
            progress_add(&job->progress, level->items[i].segment->info.bytes);
        }
    }
    return true;
}

/* The snapshot keeps its files from being removed meanwhile. */
static bool copy_segments(const struct snapshot *snapshot, const char *directory, struct job *job,
                          struct error *err) {
    const struct run_list *list = snapshot->runs;
    uint64_t bytes = bytes_of(&snapshot->stream);
    for (size_t i = 0; i < list->runs.count; i++) bytes += bytes_of(&list->runs.items[i]->levels);
    progress_begin(&job->progress, "copying", bytes, true);
    bool ok = copy_levels(&snapshot->stream, directory, job, err);
    for (size_t i = 0; ok && i < list->runs.count; i++)
        ok = copy_levels(&list->runs.items[i]->levels, directory, job, err);
    return ok;
}

/* The flush comes first, since the log isn't copied. */
static bool copy_store(struct flusher *flusher, const char *directory, uint64_t *bytes,
                       struct error *err) {
    struct fs *fs = flusher->versions->fs;
    const struct path segments = path_format("%s/" SEGMENT_DIRECTORY, directory);
    struct snapshot *snapshot = NULL;
    struct job job;
    job_begin(&job, flusher->claims->jobs, "backup");
    const bool ok = fs_make_directories(fs, segments.text, err) &&
                    flusher_flush(flusher, &job, err) &&
                    versions_copy(flusher->versions, directory, &snapshot, err) &&
                    copy_segments(snapshot, segments.text, &job, err) &&
                    fs_sync_directory(fs, segments.text, err);
    *bytes = job.progress.done;
    job_end(&job);
    snapshot_release(snapshot);
    return ok;
}

bool backup_make(struct flusher *flusher, const char *parent, struct text name,
                 const struct backup_extra *extra, uint64_t *bytes, struct error *err) {
    struct fs *fs = flusher->versions->fs;
    if (!is_run_id(name))
        return error_set(
            err, ERR_INVALID,
            "\"%.*s\" is not a backup's name: use 1 to %d of A-Za-z0-9._-, a letter or digit first",
            TEXT_SHOWN(name), LONGEST_RUN_ID);
    const struct path unfinished = path_format("%s/" UNFINISHED, parent),
                      finished = path_format("%s/%.*s", parent, TEXT_SHOWN(name));
    int lock;
    if (!fs_make_directories(fs, parent, err)) return false;
    const int failure = fs->lock(fs, parent, &lock);
    if (failure == EWOULDBLOCK)
        return error_set(err, ERR_BUSY, "another server is making a backup in %s", parent);
    if (failure) return error_errno(err, failure, "lock %s", parent);
    remove_copy(flusher->versions, unfinished.text);
    const bool ok = jobs_check(flusher->claims->jobs, err) && check_free(fs, parent, name, err) &&
                    copy_store(flusher, unfinished.text, bytes, err) &&
                    (!extra || extra->copy(extra->context, unfinished.text, bytes, err)) &&
                    fs_rename(fs, unfinished.text, finished.text, err) &&
                    fs_sync_directory(fs, parent, err);
    if (!ok) remove_copy(flusher->versions, unfinished.text);
    fs->close(fs, lock);
    return ok;
}
