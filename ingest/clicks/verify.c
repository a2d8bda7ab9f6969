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

static bool check_log_file(struct click_check *check, const char *directory, struct log_file file,
                           bool is_last, struct error *err) {
    return check_journal(
        check,
        &(struct checked_journal){
            .path = log_file_path(directory, file),
            .kind = CLICK_LOG_KIND,
            .may_be_torn = is_last,
            .loss =
                "the clicks in that part of the file. The stream may have counted them, but the archive may lack them; send them again if you can, and then recount their days, which counts each once"},
        err);
}

/* There must be no gap from the file `first` on, or from the first that is there if that is 0. */
static bool check_log(struct click_check *check, const char *directory,
                      const struct log_files *files, uint64_t first, struct error *err) {
    if (!files->count)
        return !first ||
               check_log_file(check, directory, (struct log_file){.number = first}, true, err);
    uint64_t number = first ? first : files->items[0].number;
    for (size_t i = 0; i < files->count; number++) {
        while (i + 1 < files->count && files->items[i].number < number) i++;
        const struct log_file file = files->items[i].number <= number
                                         ? files->items[i++]
                                         : (struct log_file){.number = number};
        if (!check_log_file(check, directory, file, i == files->count, err)) return false;
    }
    return true;
}

static bool check_if_there(struct click_check *check, const struct checked_journal *journal,
                           struct error *err) {
    struct text bytes;
    if (!fs_map(check->fs, journal->path.text, &bytes, err)) return err->code == ERR_NOT_FOUND;
    check->fs->unmap(check->fs, bytes);
    return check_journal(check, journal, err);
}

#define FORGOTTEN_IDS "some ids that were counted, so a repeat of one counts again until a recount"

static bool check_key(struct click_check *check, const char *directory, bool is_needed,
                      struct error *err) {
    const struct checked_journal key = {.path = path_format("%s/" CLICK_KEY_NAME, directory),
                                        .kind = CLICK_KEY_KIND,
                                        .loss = is_needed ? FORGOTTEN_IDS : "nothing"};
    return (is_needed ? check_journal : check_if_there)(check, &key, err);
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
    if (ok && !days.count && state->days.count)
        check->report(
            check->context, "not checked",
            "the archive is not in the data directory; unless clicks.archive names another place, it is missing");
    free(days.items);
    return ok;
}

/* A file of the log goes only once the archive's state says that it is archived. */
static bool check_archive_state(struct click_check *check, const char *directory,
                                const struct log_files *files, struct archive_state *state,
                                struct error *err) {
    const struct checked_journal journal = {
        .path = path_format("%s/" ARCHIVE_STATE_NAME, directory),
        .kind = ARCHIVE_STATE_KIND,
        .loss =
            "the count of the archive's files, so a missing one goes unnoticed, and its days are made final only if they gain clicks"};
    const bool is_needed = files->count && files->items[0].number > 1;
    return (is_needed ? check_journal : check_if_there)(check, &journal, err) &&
           (archive_state_read(check->fs, directory, state, err) || err->code == ERR_CORRUPT);
}

/* The first file that the log must have, or 0 if nothing says. */
static uint64_t first_needed(const struct log_files *files, struct saved_range saved,
                             const struct archive_state *state) {
    if (saved.last && state->last_log_file) return min_u64(saved.last, state->last_log_file) + 1;
    return !files->count && (saved.last || state->last_log_file)
               ? max_u64(saved.last, state->last_log_file) + 1
               : 0;
}

static bool check_pipeline(struct click_check *check, struct error *err) {
    const struct path directory = path_format("%s/" CLICKS_DIRECTORY, check->directory);
    struct log_files files = {0};
    struct saved_range saved = {0};
    struct archive_state state = {0};
    const bool ok =
        log_files_list(check->fs, directory.text, &files, err) &&
        check_key(check, directory.text, files.count, err) &&
        check_history(check, directory.text, &saved, err) &&
        check_archive_state(check, directory.text, &files, &state, err) &&
        check_log(check, directory.text, &files, first_needed(&files, saved, &state), err) &&
        check_archive(check, &state, err);
    archive_state_free(&state);
    free(files.items);
    return ok;
}

/* A repaired file may end before the place that was sent, so such a spool is sent from its start.
 */
static bool check_spool(struct click_check *check, struct error *err) {
    const struct path directory = path_format("%s/" SPOOL_DIRECTORY, check->directory);
    struct log_files files = {0};
    bool ok = check_key(check, directory.text, false, err) &&
              log_files_list(check->fs, directory.text, &files, err);
    const unsigned faults_before = check->faults;
    ok = ok && check_log(check, directory.text, &files, 0, err);
    free(files.items);
    return ok &&
           (!check->set_aside || check->faults == faults_before ||
            fs_remove(check->fs, path_format("%s/" SPOOL_SENT_NAME, directory.text).text, err));
}

bool clicks_verify(struct click_check *check, struct error *err) {
    return check_pipeline(check, err) && check_spool(check, err);
}
