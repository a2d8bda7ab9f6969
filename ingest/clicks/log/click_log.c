#include "ingest/clicks/log/log_state.h"
#include "storage/base/log.h"
#include "storage/base/numbers.h"
#include "storage/base/secrets.h"

#include <inttypes.h>

static bool with_hint(struct error *err) {
    const struct error plain = *err;
    return plain.code == ERR_CORRUPT &&
           error_set(err, ERR_CORRUPT, "%.400s; " REPAIR_HINT, plain.message);
}

static bool note_checkpoints(void *context, struct cursor *record, struct error *err) {
    struct click_log *log = context;
    const struct text checkpoints =
        trailer_of(cursor_text(record, cursor_left(record))).checkpoints;
    return !checkpoints.size || buffer_set(&log->checkpoints, checkpoints, err);
}

static bool recover_last_file(struct click_log *log, struct error *err) {
    struct log_file *last = &log->files.items[log->files.count - 1];
    struct journal journal;
    if (!journal_open(&journal, log->options.fs, log_file_path(log->directory.text, *last).text,
                      CLICK_LOG_KIND,
                      &(struct journal_visitor){.visit = note_checkpoints, .context = log}, err))
        return with_hint(err);
    last->bytes = journal.size;
    log->next_file.number = max_u64(log->next_file.number, last->number + 1);
    journal_close(&journal);
    return true;
}

/* Nobody was told that the clicks in these were saved. A killed process may also have left names
 * that aren't synced, which must not be built on. */
static bool remove_unfinished(struct click_log *log, struct error *err) {
    struct fs *fs = log->options.fs;
    struct names names = {0};
    bool ok = fs_names(fs, log->directory.text, &names, err);
    for (size_t i = 0; ok && i < names.list.count; i++) {
        const char *name = names.list.items[i].data;
        if (strstr(name, "draft-") == name || strstr(name, ".new"))
            ok = fs_remove(fs, path_format("%s/%s", log->directory.text, name).text, err);
    }
    ok = ok && (!names.list.count || fs_sync_directory(fs, log->directory.text, err));
    names_free(&names);
    return ok;
}

static bool recover(struct click_log *log, struct error *err) {
    struct fs *fs = log->options.fs;
    if (!remove_unfinished(log, err) || !log_files_list(fs, log->directory.text, &log->files, err))
        return false;
    if (!click_key_read(fs, log->directory.text, &log->key, &log->has_stored_key, err))
        return with_hint(err);
    if (!log->files.count) return true;
    if (!recover_last_file(log, err)) return false;
    if (log->has_stored_key) return true;
    log_event(
        LOG_ERROR,
        "%s/" CLICK_KEY_NAME
        " is missing, so the ids that were counted are forgotten, and a repeat of one counts again until a recount",
        log->directory.text);
    log->has_stored_key = click_key_write(fs, log->directory.text, &log->key, err);
    return log->has_stored_key;
}

bool click_log_open(const struct click_log_options *options, struct click_log **out,
                    struct error *err) {
    struct click_log *log = allocate(1, sizeof *log, err);
    if (!log) return false;
    log->options = *options;
    log->directory = path_format("%s", options->directory);
    log->next_file =
        (struct log_file){.number = max_u64(options->least_number, 1), .token = unguessable_u64()};
    log->queue_end = &log->queued;
    semaphore_init(&log->turn, 1);
    pthread_mutex_init(&log->lock, NULL);
    pthread_mutex_init(&log->queue_lock, NULL);
    if (!recover(log, err)) {
        click_log_close(log);
        return false;
    }
    *out = log;
    return true;
}

void click_log_close(struct click_log *log) {
    if (!log) return;
    journal_close(&log->journal);
    free(log->files.items);
    buffer_free(&log->checkpoints);
    free(log);
}

const struct click_key *click_log_key(const struct click_log *log) { return &log->key; }

bool click_log_checkpoints(struct click_log *log, struct buffer *out, struct error *err) {
    pthread_mutex_lock(&log->lock);
    const bool ok = buffer_set(out, buffer_text(&log->checkpoints), err);
    pthread_mutex_unlock(&log->lock);
    return ok;
}

/* Finds the first file whose number is at least `number`. */
static bool find_file(struct click_log *log, uint64_t number, struct log_file *file, bool *is_last,
                      bool *is_closed) {
    pthread_mutex_lock(&log->lock);
    size_t i = 0;
    while (i < log->files.count && log->files.items[i].number < number) i++;
    const bool found = i < log->files.count;
    *file = found ? log->files.items[i] : log->next_file;
    *is_last = i + 1 >= log->files.count;
    *is_closed = found && !(*is_last && log->is_open);
    pthread_mutex_unlock(&log->lock);
    return found;
}

bool click_log_drop_before(struct click_log *log, uint64_t number, struct error *err) {
    struct log_file file;
    bool is_last, has_dropped = false;
    while (find_file(log, 0, &file, &is_last, &(bool){0}) && !is_last && file.number < number) {
        if (!fs_remove(log->options.fs, log_file_path(log->directory.text, file).text, err))
            return false;
        pthread_mutex_lock(&log->lock);
        if (log->files.items[0].number == file.number)
            memmove(log->files.items, log->files.items + 1, --log->files.count * sizeof file);
        pthread_mutex_unlock(&log->lock);
        has_dropped = true;
    }
    return !has_dropped || fs_sync_directory(log->options.fs, log->directory.text, err);
}

static bool copy_file(struct click_log *log, uint64_t number, const char *directory,
                      uint64_t *bytes, struct error *err) {
    struct log_reader reader;
    struct buffer record = {0};
    bool ok = log_reader_open(&reader, log, (struct log_place){.file = number}, err);
    while (ok && log_reader_has_more(&reader)) ok = log_reader_next(&reader, &record, err);
    ok = ok && fs_write_file(log->options.fs, log_file_path(directory, reader.file).text,
                             reader.journal.bytes, err);
    *bytes += reader.journal.bytes.size;
    log_reader_close(&reader);
    buffer_free(&record);
    return ok;
}

/* The open file is closed even if it has no click, since it may be the only one with the
 * checkpoints. */
bool click_log_copy(struct click_log *log, const char *directory, uint64_t *bytes,
                    struct error *err) {
    semaphore_enter(&log->turn, 1);
    const bool is_closed = log_start_file(log, err);
    semaphore_leave(&log->turn, 1);
    if (!is_closed) return false;
    const struct log_extent extent = click_log_extent(log, (struct log_place){0});
    if (!click_key_write(log->options.fs, directory, &log->key, err)) return false;
    for (uint64_t number = extent.first_file; number < extent.open_file; number++)
        if (!copy_file(log, number, directory, bytes, err)) return false;
    return true;
}

struct log_extent click_log_extent(struct click_log *log, struct log_place from) {
    pthread_mutex_lock(&log->lock);
    const struct log_files *files = &log->files;
    struct log_extent extent = {.first_file =
                                    files->count ? files->items[0].number : log->next_file.number,
                                .open_file = log->next_file.number - log->is_open,
                                .has_files = files->count > 0};
    for (size_t i = files->count; i-- > 0 && files->items[i].number >= from.file;) {
        const uint64_t skipped =
            max_u64(files->items[i].number == from.file ? from.offset : 0, JOURNAL_HEADER_BYTES);
        extent.bytes += max_u64(files->items[i].bytes, skipped) - skipped;
    }
    pthread_mutex_unlock(&log->lock);
    return extent;
}

bool log_reader_open(struct log_reader *reader, struct click_log *log, struct log_place from,
                     struct error *err) {
    *reader = (struct log_reader){0};
    const bool found = find_file(log, from.file, &reader->file, &(bool){0}, &reader->is_closed);
    if (reader->file.number > from.file)
        return error_set(err, ERR_CORRUPT, "%s/log-%010" PRIu64 "-* is missing; " REPAIR_HINT,
                         log->directory.text, from.file);
    reader->file.number = from.file;
    reader->journal.offset = reader->journal.end = from.offset;
    if (!found ||
        (!reader->is_closed && reader->file.bytes <= max_u64(from.offset, JOURNAL_HEADER_BYTES)))
        return true;
    const struct journal_range range = {.from = from.offset,
                                        .to = reader->is_closed ? 0 : reader->file.bytes};
    if (journal_reader_open(&reader->journal, log->options.fs,
                            log_file_path(log->directory.text, reader->file).text, CLICK_LOG_KIND,
                            range, err))
        return true;
    if (err->code == ERR_NOT_FOUND) err->code = ERR_CORRUPT;
    return with_hint(err);
}

void log_reader_close(struct log_reader *reader) { journal_reader_close(&reader->journal); }

bool log_reader_next(struct log_reader *reader, struct buffer *record, struct error *err) {
    return journal_reader_next(&reader->journal, record, err) || with_hint(err);
}

struct log_place log_reader_place(const struct log_reader *reader) {
    return reader->is_closed && !log_reader_has_more(reader)
               ? (struct log_place){.file = reader->file.number + 1}
               : (struct log_place){reader->file.number, reader->journal.offset};
}
