/* The clicks' part of a backup. The copy must be able to go on from the store's checkpoint.
 *
 * First the log's files are pinned, and it is noted how far the counter's history and the archive
 * go. Then the store is copied, so its checkpoint is at or past that history. Last come the log,
 * which is then at or past the checkpoint, and the history and the archive's state as they were
 * noted. The archive may have gained files since, which the copy's archiver will write again. */
#include "ingest/clicks/pipeline_parts.h"

struct click_backup {
    struct pipeline *pipeline;
    struct saved_range history;
    struct archive_state state;
    struct path archive; /* the copy's */
    struct job job;
    uint64_t bytes;
};

static void set_pinned(struct pipeline *pipeline, bool is_pinned) {
    pthread_mutex_lock(&pipeline->trimming);
    pipeline->is_pinned = is_pinned;
    pthread_mutex_unlock(&pipeline->trimming);
}

static bool copy_history(struct click_backup *backup, const char *directory, struct error *err) {
    struct fs *fs = backup->pipeline->options.fs;
    struct buffer record = {0};
    bool ok = true;
    for (uint64_t number = backup->history.first; ok && number && number <= backup->history.last;
         number++) {
        if (journal_read_whole(fs, history_path(backup->pipeline->log_directory.text, number).text,
                               SEEN_KIND, &record, err))
            ok = journal_write_whole(fs, history_path(directory, number).text, SEEN_KIND,
                                     buffer_text(&record), err) &&
                 job_step(&backup->job, err);
        else
            ok = err->code == ERR_NOT_FOUND; /* which the counter has logged */
        backup->bytes += record.size;
    }
    buffer_free(&record);
    return ok;
}

static bool copy_log(struct click_backup *backup, const char *directory, struct error *err) {
    struct pipeline *pipeline = backup->pipeline;
    struct fs *fs = pipeline->options.fs;
    const struct path copy = path_format("%s/" CLICKS_DIRECTORY, directory);
    if (!click_log_extent(pipeline->log, (struct log_place){0}).has_files) return true;
    return fs_make_directories(fs, copy.text, err) &&
           click_log_copy(pipeline->log, copy.text, &backup->bytes, err) &&
           copy_history(backup, copy.text, err) &&
           archive_state_write(fs, copy.text, &backup->state, err);
}

/* A damaged file is copied as it is: one old file must not keep the store from being backed up. */
static bool copy_archived_file(void *context, const struct archived_file *file, struct error *err) {
    struct click_backup *backup = context;
    const struct archive_root *root = &backup->pipeline->archive.root;
    if (!file->is_data) return true;
    const struct path path = path_format("%s%s", backup->archive.text,
                                         file->path + strlen(root->path.text)),
                      folder = path_parent(path.text);
    const bool ok = fs_make_directories(root->fs, folder.text, err) &&
                    fs_copy_file(root->fs, file->path, path.text, &backup->bytes, err) &&
                    fs_sync_directory(root->fs, folder.text, err);

    progress_add(&backup->job.progress, 1);
    return ok && job_step(&backup->job, err);
}

/* The archive's path from the data directory, or NULL if it lies elsewhere. */
static const char *archive_within(const struct pipeline_options *options, char room[PATH_MAX]) {
    char directory[PATH_MAX];
    if (!options->settings.archive) return ARCHIVE_DIRECTORY;
    if (!realpath(options->settings.archive, room) || !realpath(options->directory, directory))
        return NULL;
    struct text rest = text_of(room);
    return text_skip(&rest, directory) && text_skip(&rest, "/") ? rest.data : NULL;
}

static bool copy_archive(struct click_backup *backup, const char *directory, struct error *err) {
    const struct archive_root *root = &backup->pipeline->archive.root;
    char room[PATH_MAX];
    const char *within = archive_within(&backup->pipeline->options, room);
    if (!within) return true;
    backup->archive = path_format("%s/%s", directory, within);
    struct day_list days = {0};
    bool ok = archive_list_days(root, &days, err);
    for (size_t i = 0; ok && i < days.count; i++)
        ok = archive_visit_day(root, days.items[i], copy_archived_file, backup, err);
    free(days.items);
    return ok;
}

static bool copy_clicks(void *context, const char *directory, uint64_t *bytes, struct error *err) {
    struct click_backup *backup = context;
    job_begin(&backup->job, store_jobs(backup->pipeline->store), "backup");
    progress_begin(&backup->job.progress, "copying clicks", 0, false);
    bool ok = copy_log(backup, directory, err);
    set_pinned(backup->pipeline, false);
    ok = ok && copy_archive(backup, directory, err);
    job_end(&backup->job);
    *bytes += backup->bytes;
    return ok;
}

bool pipeline_back_up(struct pipeline *pipeline, const char *parent, struct text name,
                      uint64_t *bytes, struct error *err) {
    semaphore_enter(&pipeline->upkeep, 1);
    set_pinned(pipeline, true);
    struct click_backup backup = {.pipeline = pipeline,
                                  .history = counter_status(pipeline->counter).saved};
    const bool ok = archive_copy_state(&pipeline->archive, &backup.state, err) &&
                    store_back_up(pipeline->store, parent, name,
                                  &(struct backup_extra){copy_clicks, &backup}, bytes, err);
    archive_state_free(&backup.state);
    set_pinned(pipeline, false);
    semaphore_leave(&pipeline->upkeep, 1);
    return ok;
}
