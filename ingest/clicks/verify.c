#include "ingest/clicks/verify.h"

#include "ingest/clicks/pipeline.h"

static bool read_through(struct fs *fs, const char *path, const char *kind, struct error *err) {
    struct journal_reader reader;
    struct buffer record = {0};
    bool ok = journal_reader_open(&reader, fs, path, kind, (struct journal_range){0}, err);
    while (ok && reader.offset < reader.end) ok = journal_reader_next(&reader, &record, err);
    journal_reader_close(&reader);
    buffer_free(&record);
    return ok;
}

static bool skip_record(void *context, struct cursor *record, struct error *err) {
    (void)context, (void)err;
    cursor_take(record, cursor_left(record));
    return true;
}

/* A file to check, and what its damage means. */
struct checked_journal {
    struct path path;
    const char *kind, *loss;
    bool may_be_torn; /* it may have been appended to when the server stopped */
};

static bool check_journal(struct click_check *check, const struct checked_journal *journal,
                          struct error *err) {
    const char *path = journal->path.text;
    if (journal->may_be_torn ? journal_read(check->fs, path, journal->kind,
                                            &(struct journal_visitor){.visit = skip_record}, err)
                             : read_through(check->fs, path, journal->kind, err))
        return true;
    if (err->code != ERR_CORRUPT && err->code != ERR_NOT_FOUND) return false;
    check->faults++;
    check->report(check->context, "damaged", err->message);
    if (!check->set_aside) return true;
    check->report(check->context, "lost", journal->loss);
    return check->set_aside(check->fs, check->directory, path, err) &&
           journal_patch(check->fs, path, journal->kind, err);
}

/* From the file `first` on, or from the first that is there if that is 0. */
static bool check_log(struct click_check *check, const char *directory, uint64_t first,
                      struct error *err) {
    struct log_files files = {0};
    bool ok = log_files_list(check->fs, directory, &files, err);
    uint64_t number = first || !files.count ? first : files.items[0].number;
    for (size_t i = 0; ok && i < files.count; number++) {
        while (i + 1 < files.count && files.items[i].number < number) i++;
        const struct log_file file = files.items[i].number <= number
                                         ? files.items[i++]
                                         : (struct log_file){.number = number};
        ok = check_journal(
            check,
            &(struct checked_journal){
                .path = log_file_path(directory, file),
                .kind = CLICK_LOG_KIND,
                .may_be_torn = i == files.count,
                .loss =
                    "the clicks in that part of the file, unless they were passed on already; send them again, since a repeated id counts once"},
            err);
    }
    free(files.items);
    return ok;
}

static bool check_if_there(struct click_check *check, const struct checked_journal *journal,
                           struct error *err) {
    struct text bytes;
    if (!fs_map(check->fs, journal->path.text, &bytes, err)) return err->code == ERR_NOT_FOUND;
    check->fs->unmap(check->fs, bytes);
    return check_journal(check, journal, err);
}

#define FORGOTTEN_IDS "some ids that were counted, so a repeat of one counts again until a recount"

static bool check_key(struct click_check *check, const char *directory, struct error *err) {
    return check_if_there(
        check,
        &(struct checked_journal){.path = path_format("%s/" CLICK_KEY_NAME, directory),
                                  .kind = CLICK_KEY_KIND,
                                  .loss = FORGOTTEN_IDS},
        err);
}

static bool check_history(struct click_check *check, const char *directory,
                          struct saved_range *saved, struct error *err) {
    bool ok = history_find_saved(check->fs, directory, saved, err);
    for (uint64_t number = saved->first; ok && number && number <= saved->last; number++)
        ok = check_journal(check,
                           &(struct checked_journal){.path = history_path(directory, number),
                                                     .kind = SEEN_KIND,
                                                     .loss = FORGOTTEN_IDS},
                           err);
    return ok;
}

static bool note_archive_fault(struct click_check *check, const struct error *err) {
    if (err->code != ERR_CORRUPT) return false;
    check->in_archive++;
    check->report(check->context, "damaged", err->message);
    return true;
}

static bool check_archived_file(void *context, const struct archived_file *file,
                                struct error *err) {
    struct click_check *check = context;
    struct buffer lines = {0};
    const bool ok = !file->is_data || archive_file_read(check->fs, file->path, &lines, err) ||
                    note_archive_fault(check, err);
    buffer_free(&lines);
    return ok;
}

static bool check_archive(struct click_check *check, const struct archive_state *state,
                          struct error *err) {
    const struct archive_root root = {
        .fs = check->fs, .path = path_format("%s/" ARCHIVE_DIRECTORY, check->directory)};
    struct day_list days = {0};
    bool ok = archive_list_days(&root, &days, err);
    for (size_t i = 0; ok && i < days.count; i++)
        ok = archive_visit_day(&root, days.items[i], check_archived_file, check, err);
    for (size_t i = 0; ok && days.count && i < state->days.count; i++)
        ok = archive_check_day(&root, &state->days.items[i], err) || note_archive_fault(check, err);
    free(days.items);
    return ok;
}

static bool check_pipeline(struct click_check *check, struct error *err) {
    const struct path directory = path_format("%s/" CLICKS_DIRECTORY, check->directory);
    const struct checked_journal archived = {
        .path = path_format("%s/" ARCHIVE_STATE_NAME, directory.text),
        .kind = ARCHIVE_STATE_KIND,
        .loss =
            "the list of the archive's days, so those are no longer shortened, or made final, by themselves"};
    struct saved_range saved = {0};
    struct archive_state state = {0};
    const bool ok =
        check_key(check, directory.text, err) &&
        check_history(check, directory.text, &saved, err) &&
        check_if_there(check, &archived, err) &&
        (archive_state_read(check->fs, directory.text, &state, err) || err->code == ERR_CORRUPT) &&
        check_log(check, directory.text,
                  saved.last && state.last_log_file ? min_u64(saved.last, state.last_log_file) + 1
                                                    : 0,
                  err) &&
        check_archive(check, &state, err);
    archive_state_free(&state);
    return ok;
}

/* After a repair, the spool is sent from its start. */
static bool check_spool(struct click_check *check, struct error *err) {
    const struct path directory = path_format("%s/" SPOOL_DIRECTORY, check->directory);
    return check_key(check, directory.text, err) && check_log(check, directory.text, 0, err) &&
           (!check->set_aside ||
            fs_remove(check->fs, path_format("%s/" SPOOL_SENT_NAME, directory.text).text, err));
}

bool clicks_verify(struct click_check *check, struct error *err) {
    return check_pipeline(check, err) && check_spool(check, err);
}
