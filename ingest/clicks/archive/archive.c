#include "ingest/clicks/archive/archive.h"

#include "storage/base/interner.h"
#include "storage/base/log.h"
#include "storage/base/numbers.h"
#include "storage/base/time/calendar.h"
#include "storage/base/time/clock.h"
#include "storage/base/time/instant.h"

#include <errno.h>
#include <inttypes.h>

/* The clicks of one file of the log, by their own hour. */
struct sorting {
    struct log_reader reader;
    struct buffer *spare;
    struct interner hours;
    LIST(struct hour_lines {
        int64_t hour, first_arrival;
        struct buffer lines;
    })
    by_hour;
};

static void ignore_name(void *context, const char *name) { (void)context, (void)name; }

bool archive_open(struct archive *archive, struct error *err) {
    semaphore_init(&archive->turn, 1);
    pthread_mutex_init(&archive->lock, NULL);
    archive->caught_up_at = clock_now();
    if (archive->root.fs->list(archive->root.fs, archive->root.path.text, ignore_name, NULL) ==
        ENOTDIR)
        return error_set(err, ERR_INVALID, "the archive %s is not a directory",
                         archive->root.path.text);
    return archive_state_read(archive->root.fs, archive->state_directory, &archive->state, err);
}

void archive_close(struct archive *archive) {
    archive_state_free(&archive->state);
    buffer_free(&archive->spare);
}

static bool sort_record(struct sorting *sorting, struct text record, struct error *err) {
    for (struct click_entry entry; entry_next(&record, &entry);) {
        const uint32_t hour = (uint32_t)(entry.minute / HOUR_SECONDS);
        uint32_t number;
        if (!interner_add(&sorting->hours, (struct text){(const char *)&hour, sizeof hour}, &number,
                          err) ||
            (number == sorting->by_hour.count &&
             !list_push(&sorting->by_hour,
                        ((struct hour_lines){.hour = hour, .first_arrival = entry.arrival}), err)))
            return false;
        struct hour_lines *lines = &sorting->by_hour.items[number];
        if (!lines->lines.data) buffer_swap(&lines->lines, sorting->spare);
        lines->first_arrival = min_i64(lines->first_arrival, entry.arrival);
        buffer_add_text(&lines->lines, entry.line);
        buffer_add_char(&lines->lines, '\n');
    }
    return true;
}

static bool sort_file(struct sorting *sorting, struct error *err) {
    struct buffer record = {0};
    bool ok = true;
    while (ok && log_reader_has_more(&sorting->reader))
        ok = log_reader_next(&sorting->reader, &record, err) &&
             sort_record(sorting, buffer_text(&record), err);
    buffer_free(&record);
    return ok;
}

/* A folder that is there already may be one whose maker didn't live to sync its name. */
static bool make_folder(struct fs *fs, const char *path, struct error *err) {
    const int failure = fs->make_directory(fs, path);
    return (!failure || failure == EEXIST ||
            error_errno(err, failure, "make the directory %s", path)) &&
           fs_sync_directory(fs, path_parent(path).text, err);
}

/* A file that an earlier try has put in place is whole, and is left alone. That try may have stored
 * the state despite its error; a second draft that a crash cut short would then stay for ever. */
static bool write_once(struct fs *fs, const char *path, struct text lines, struct error *err) {
    struct text bytes;
    if (!fs_map(fs, path, &bytes, err))
        return err->code == ERR_NOT_FOUND && archive_file_write(fs, path, ".new", lines, err);
    fs->unmap(fs, bytes);
    return fs_sync_directory(fs, path_parent(path).text, err);
}

static bool write_hours(struct archive *archive, struct sorting *sorting, struct error *err) {
    struct fs *fs = archive->root.fs;
    list_sort(&sorting->by_hour, compare_u64_at);
    if (sorting->by_hour.count && !fs_make_directories(fs, archive->root.path.text, err))
        return false;
    for (size_t i = 0; i < sorting->by_hour.count; i++) {
        const struct hour_lines *lines = &sorting->by_hour.items[i];
        const struct path path =
                              archive_file_path(&archive->root, lines->hour, lines->first_arrival,
                                                sorting->reader.file.token),
                          folder = path_parent(path.text);
        const bool starts_day = !i || lines[-1].hour / 24 != lines->hour / 24;
        archive->earliest_added = min_i64(archive->earliest_added, lines->first_arrival);
        if (!buffer_check(&lines->lines, err) || !jobs_check(archive->jobs, err) ||
            (starts_day && !make_folder(fs, path_parent(folder.text).text, err)) ||
            !make_folder(fs, folder.text, err) ||
            !write_once(fs, path.text, buffer_text(&lines->lines), err))
            return false;
    }
    return true;
}

static void note_arrival(struct archived_day *day, int64_t arrival) {
    day->unshortened_since =
        day->unshortened_since ? min_i64(day->unshortened_since, arrival) : arrival;
}

static bool note_files(struct archive_state *state, const void *context, struct error *err) {
    const struct sorting *sorting = context;
    state->last_log_file = sorting->reader.file.number;
    for (size_t i = 0; i < sorting->by_hour.count; i++) {
        const struct hour_lines *lines = &sorting->by_hour.items[i];
        struct archived_day *day = archive_state_add(state, lines->hour / 24, err);
        if (!day) return false;
        day->files++;
        note_arrival(day, lines->first_arrival);
    }
    return true;
}

/* The caller has the turn. */
static bool change_state(struct archive *archive, archive_change *change, const void *context,
                         struct error *err) {
    struct archive_state next;
    const bool ok = archive_state_copy(&next, &archive->state, err) &&
                    change(&next, context, err) &&
                    archive_state_write(archive->root.fs, archive->state_directory, &next, err);
    if (ok) {
        pthread_mutex_lock(&archive->lock);
        const struct archive_state old = archive->state;
        archive->state = next;
        next = old;
        pthread_mutex_unlock(&archive->lock);
    }
    archive_state_free(&next);
    return ok;
}

bool archive_change_state(struct archive *archive, archive_change *change, const void *context,
                          struct error *err) {
    semaphore_enter(&archive->turn, 1);
    const bool ok = fs_make_directories(archive->root.fs, archive->state_directory, err) &&
                    change_state(archive, change, context, err);
    semaphore_leave(&archive->turn, 1);
    return ok;
}

static bool note_found_file(void *day, const struct archived_file *file, struct error *err) {
    (void)err;
    if (file->arrival) note_arrival(day, file->arrival);
    return true;
}

/* If the state was lost, the files' names still say which may have whole addresses. */
static bool find_unshortened(struct archive_state *state, const void *root, struct error *err) {
    struct day_list days = {0};
    bool ok = archive_list_days(root, &days, err);
    if (days.count)
        log_event(
            LOG_ERROR,
            "the file \"" ARCHIVE_STATE_NAME
            "\" beside the click log is missing, so a missing file of the archive goes unnoticed, and its days are made final only if they gain clicks");
    for (size_t i = 0; ok && i < days.count; i++) {
        struct archived_day *day = archive_state_add(state, days.items[i], err);
        ok = day && archive_visit_day(root, day->day, note_found_file, day, err);
    }
    free(days.items);
    return ok;
}

static bool archive_file(struct archive *archive, uint64_t number, struct error *err) {
    if (number > 1 && !archive->state.last_log_file &&
        !change_state(archive, find_unshortened, &archive->root, err))
        return false;
    struct sorting sorting = {.spare = &archive->spare};
    bool ok =
        log_reader_open(&sorting.reader, archive->log, (struct log_place){.file = number}, err) &&
        sort_file(&sorting, err);
    /* The files first: once the state says that they are written, the log's file may go. */
    ok = ok && write_hours(archive, &sorting, err) &&
         change_state(archive, note_files, &sorting, err);
    for (size_t i = 0; i < sorting.by_hour.count; i++) {
        struct buffer *lines = &sorting.by_hour.items[i].lines;
        lines->size = 0;
        if (ok && lines->capacity > archive->spare.capacity) buffer_swap(lines, &archive->spare);
        buffer_free(lines);
    }
    free(sorting.by_hour.items);
    interner_free(&sorting.hours);
    log_reader_close(&sorting.reader);
    return ok;
}

static uint64_t next_log_file(const struct archive *archive, struct log_extent extent) {
    return archive->state.last_log_file ? archive->state.last_log_file + 1 : extent.first_file;
}

bool archive_step(struct archive *archive, bool *has_more, struct error *err) {
    semaphore_enter(&archive->turn, 1);
    const struct log_extent extent = click_log_extent(archive->log, (struct log_place){0});
    const uint64_t number = next_log_file(archive, extent);
    const bool ok = number >= extent.open_file || archive_file(archive, number, err);
    *has_more = next_log_file(archive, extent) < extent.open_file;
    if (!*has_more) buffer_free(&archive->spare);
    pthread_mutex_lock(&archive->lock);
    if (!*has_more) archive->caught_up_at = clock_now();
    pthread_mutex_unlock(&archive->lock);
    semaphore_leave(&archive->turn, 1);
    return ok;
}

struct archive_status archive_status(struct archive *archive) {
    const struct log_extent extent = click_log_extent(archive->log, (struct log_place){0});
    pthread_mutex_lock(&archive->lock);
    struct archive_status status = {.next_log_file = next_log_file(archive, extent)};
    if (status.next_log_file < extent.open_file)
        status.lag_seconds = max_i64(clock_now() - archive->caught_up_at, 0);
    pthread_mutex_unlock(&archive->lock);
    return status;
}

bool archive_copy_state(struct archive *archive, struct archive_state *out, struct error *err) {
    pthread_mutex_lock(&archive->lock);
    const bool ok = archive_state_copy(out, &archive->state, err);
    pthread_mutex_unlock(&archive->lock);
    return ok;
}

int64_t archive_begin_shortening(struct archive *archive, int64_t day) {
    semaphore_enter(&archive->turn, 1);
    const int64_t since = archive_state_find(&archive->state, day)->unshortened_since;
    archive->earliest_added = INT64_MAX;
    semaphore_leave(&archive->turn, 1);
    return since;
}

static bool note_shortened(struct archive_state *state, const void *context, struct error *err) {
    (void)err;
    const struct archived_day *shortened = context;
    archive_state_find(state, shortened->day)->unshortened_since = shortened->unshortened_since;
    return true;
}

bool archive_end_shortening(struct archive *archive, int64_t day, int64_t first_left,
                            struct error *err) {
    semaphore_enter(&archive->turn, 1);
    const int64_t first = min_i64(first_left, archive->earliest_added);
    const bool ok = change_state(
        archive, note_shortened,
        &(struct archived_day){.day = day, .unshortened_since = first == INT64_MAX ? 0 : first},
        err);
    semaphore_leave(&archive->turn, 1);
    return ok;
}

bool archive_drop_day(struct archive *archive, int64_t day, struct error *err) {
    semaphore_enter(&archive->turn, 1);
    const bool ok = archive_remove_day(&archive->root, day, err);
    semaphore_leave(&archive->turn, 1);
    return ok;
}

static bool count_file(void *count, const struct archived_file *file, struct error *err) {
    (void)err;
    *(int64_t *)count += file->arrival != 0;
    return true;
}

bool archive_check_day(const struct archive_root *root, const struct archived_day *day,
                       struct error *err) {
    int64_t found = 0;
    return archive_visit_day(root, day->day, count_file, &found, err) &&
           (found >= day->files ||
            error_set(err, ERR_CORRUPT,
                      "%s lacks %" PRId64 " of the %" PRId64 " files that were archived there",
                      archive_day_path(root, day->day).text, day->files - found, day->files));
}
