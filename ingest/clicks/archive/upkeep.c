#include "ingest/clicks/archive/upkeep.h"

#include "ingest/clicks/line.h"
#include "ingest/parse/json_object.h"
#include "storage/base/text/json_writer.h"

#define DRAFT_SUFFIX ".rewritten"

/* One pass over some of the archive's files. */
struct rewriting {
    struct archive *archive;
    struct job job;
    /* Appends what becomes of a file's lines. */
    bool (*edit)(struct rewriting *rewriting, struct text lines, struct buffer *out,
                 struct error *err);
    const struct click_format *format;
    struct error damage; /* the first; ERR_NONE if there is none */
};

/* `is_done` is left false if the file is damaged. */
static bool rewrite_file(struct rewriting *rewriting, const char *path, bool *is_done,
                         struct error *err) {
    struct fs *fs = rewriting->archive->root.fs;
    struct buffer before = {0}, after = {0};
    *is_done = archive_file_read(fs, path, &before, err) &&
               rewriting->edit(rewriting, buffer_text(&before), &after, err) &&
               buffer_check(&after, err) &&
               (text_equal(buffer_text(&before), buffer_text(&after)) ||
                archive_file_write(fs, path, DRAFT_SUFFIX, buffer_text(&after), err));
    buffer_free(&before);
    buffer_free(&after);
    if (!*is_done && err->code != ERR_CORRUPT) return false;
    if (!*is_done && !rewriting->damage.code) rewriting->damage = *err;
    progress_add(&rewriting->job.progress, 1);
    return job_step(&rewriting->job, err);
}

static void begin_pass(struct rewriting *rewriting, const char *name) {
    job_begin(&rewriting->job, rewriting->archive->jobs, name);
    progress_begin(&rewriting->job.progress, "rewriting the archive", 0, false);
}

static bool end_pass(struct rewriting *rewriting, bool ok, struct error *err) {
    job_end(&rewriting->job);
    if (ok && rewriting->damage.code) *err = rewriting->damage;
    return ok && !rewriting->damage.code;
}

/* Shortening */

struct shortening {
    struct rewriting rewriting;
    const struct rules *rules;
    int64_t day;
    struct span due;    /* by a file's first arrival */
    int64_t first_left; /* the first arrival of the day's files that still have whole addresses */
};

static bool is_address_name(struct text name) {
    text_skip(&name, IGNORED_PREFIX);
    return names_match(name, TEXT("ip"));
}

/* `member` has the comma before it. An address is never the first, since the id is. */
static void shorten_member(struct text member, struct text name, const struct cell *value,
                           struct buffer *out) {
    ip_address address;
    if (!is_address_name(name)) {
        buffer_add_text(out, member);
    } else if (value->kind == CELL_TEXT && ip_parse(text_trim(value->text), &address)) {
        json_key(out, NULL);
        json_write_text(out, name);
        buffer_printf(out, ":\"%s\"", ip_format(ip_shorten(address)).text);
    }
}

static void shorten_line(const struct shortening *shortening, struct text line,
                         struct buffer *out) {
    const char *verdict_name =
        shortening->rewriting.format->traits[INPUT_IN_DATA_CENTRE - FIRST_TRAIT].free_name;
    struct json json = {.at = line.data, .end = line.data + line.size};
    bool has_address = false, has_verdict = !verdict_name || !shortening->rules->settings.networks;
    ip_address address = 0;
    const char *lead = json.at;
    struct text name;
    for (struct cell value; json_take(&json, lead == line.data ? '{' : ',') &&
                            json_name(&json, &name) && json_any_value(&json, &value);
         lead = json.at) {
        shorten_member(text_between(lead, json.at), name, &value, out);
        if (text_is(name, "ip")) has_address = ip_parse(value.text, &address);
        has_verdict = has_verdict || text_is(name, verdict_name);
    }
    if (has_address && !has_verdict)
        json_add_truth(out, verdict_name, networks_hold(&shortening->rules->networks, address));
    buffer_add_text(out, text_between(lead, json.end));
    out->failed |= json.out_of_memory;
    arena_free(&json.strings);
}

static struct text take_line(struct text *lines) {
    const char *end = memchr(lines->data, '\n', lines->size);
    const struct text line = end ? text_between(lines->data, end + 1) : *lines;
    *lines = text_after(*lines, line.size);
    return line;
}

static bool shorten_lines(struct rewriting *rewriting, struct text lines, struct buffer *out,
                          struct error *err) {
    while (lines.size) shorten_line((struct shortening *)rewriting, take_line(&lines), out);
    return buffer_check(out, err);
}

static bool shorten_file(void *context, const struct archived_file *file, struct error *err) {
    struct shortening *shortening = context;
    bool is_done = file->arrival < shortening->due.from;
    if (!is_done && file->arrival < shortening->due.to &&
        !rewrite_file(&shortening->rewriting, file->path, &is_done, err))
        return false;
    if (!is_done) shortening->first_left = min_i64(shortening->first_left, file->arrival);
    return true;
}

/* The archiver may have added files that the pass didn't see. */
static bool note_shortened(struct archive_state *state, const void *context, struct error *err) {
    (void)err;
    const struct shortening *shortening = context;
    const int64_t first =
        min_i64(shortening->first_left, shortening->rewriting.archive->earliest_added);
    archive_state_find(state, shortening->day)->unshortened_since = first == INT64_MAX ? 0 : first;
    return true;
}

/* The state is read in the archiver's turn, so that each file is either in it or in
 * `earliest_added`. */
static bool shorten_day(struct shortening *shortening, int64_t day, struct error *err) {
    struct archive *archive = shortening->rewriting.archive;
    shortening->day = day;
    semaphore_enter(&archive->turn, 1);
    shortening->due.from = archive_state_find(&archive->state, day)->unshortened_since;
    shortening->first_left = archive->earliest_added = INT64_MAX;
    semaphore_leave(&archive->turn, 1);
    return archive_visit_day(&archive->root, day, shorten_file, shortening, err) &&
           archive_change_state(archive, note_shortened, shortening, err);
}

bool archive_shorten(struct archive *archive, int64_t arrived_by, const struct click_format *format,
                     const struct rules *rules, struct error *err) {
    struct shortening shortening = {
        .rewriting = {.archive = archive, .edit = shorten_lines, .format = format},
        .rules = rules,
        .due.to = arrived_by + 1};
    struct archive_state state;
    begin_pass(&shortening.rewriting, "shorten addresses");
    bool ok = archive_copy_state(archive, &state, err);
    for (size_t i = 0; ok && i < state.days.count; i++) {
        const struct archived_day *day = &state.days.items[i];
        if (day->unshortened_since && day->unshortened_since <= arrived_by)
            ok = shorten_day(&shortening, day->day, err);
    }
    archive_state_free(&state);
    return end_pass(&shortening.rewriting, ok, err);
}

/* Erasure */

struct erasing {
    struct rewriting rewriting;
    const struct catalog *catalog;
};

uint64_t erasure_count(const struct catalog *catalog) {
    return (uint64_t)catalog_erased_count(catalog, ID_ACCOUNT) +
           catalog_erased_count(catalog, ID_AD);
}

bool click_is_erased(const struct catalog *catalog, struct text account, struct text ad,
                     bool trusts_owner) {
    if (!catalog_has_erasures(catalog)) return false;
    _Alignas(2) uint8_t rooms[2][2 + LONGEST_VALUE];
    const struct row_ids row = {
        .ids = {[ID_ACCOUNT] = id_in_room(account, rooms[0]), [ID_AD] = id_in_room(ad, rooms[1])}};
    return catalog_bars(catalog, &row, trusts_owner);
}

static struct text id_in(const struct record *record, enum id_kind kind) {
    const struct cell *cell = record_cell(record, kind);
    struct text id;
    return cell && !cell_as_id(cell, &id) ? id : TEXT("");
}

/* The Flink job archives a click as it came, so the config's fields apply. */
static bool erase_lines(struct rewriting *rewriting, struct text lines, struct buffer *out,
                        struct error *err) {
    struct recorder recorder;
    struct object_reader reader = {.recorder = &recorder};
    recorder_init(&recorder, &rewriting->format->rules, NULL, 0, NULL);
    while (lines.size) {
        const struct text line = take_line(&lines);
        object_reader_start(&reader, line);
        record_clear(&reader.record);
        if (json_take(&reader.json, '{')) object_read(&reader);
        const struct text account = id_in(&reader.record, ID_ACCOUNT);
        if (!click_is_erased(((struct erasing *)rewriting)->catalog, account,
                             id_in(&reader.record, ID_AD), account.size))
            buffer_add_text(out, line);
    }
    recorder_free(&recorder);
    return object_reader_finish(&reader, err);
}

/* A draft that a crash left may have erased clicks too. */
static bool erase_from_file(void *context, const struct archived_file *file, struct error *err) {
    struct rewriting *rewriting = context;
    struct fs *fs = rewriting->archive->root.fs;
    if (file->is_data) return rewrite_file(rewriting, file->path, &(bool){0}, err);
    return !strstr(file->name, DRAFT_SUFFIX) ||
           (fs_remove(fs, file->path, err) &&
            fs_sync_directory(fs, path_parent(file->path).text, err));
}

static bool note_erasures(struct archive_state *state, const void *count, struct error *err) {
    (void)err;
    state->erasures = *(const uint64_t *)count;
    return true;
}

bool archive_erase(struct archive *archive, const struct catalog *catalog,
                   const struct click_format *format, struct error *err) {
    struct erasing erasing = {
        .rewriting = {.archive = archive, .edit = erase_lines, .format = format},
        .catalog = catalog};
    const uint64_t count = erasure_count(catalog);
    struct day_list days = {0};
    begin_pass(&erasing.rewriting, "erase");
    bool ok = archive_list_days(&archive->root, &days, err);
    for (size_t i = 0; ok && i < days.count; i++)
        ok = archive_visit_day(&archive->root, days.items[i], erase_from_file, &erasing, err);
    free(days.items);
    /* A store that has never had a click gets no files for them. */
    const bool has_clicks =
        days.count || click_log_extent(archive->log, (struct log_place){0}).has_files;
    return end_pass(&erasing.rewriting, ok, err) &&
           (!has_clicks || archive_change_state(archive, note_erasures, &count, err));
}

/* Retention */

static bool forget_days(struct archive_state *state, const void *first_kept, struct error *err) {
    (void)err;
    size_t kept = 0;
    for (size_t i = 0; i < state->days.count; i++)
        if (state->days.items[i].day >= *(const int64_t *)first_kept)
            state->days.items[kept++] = state->days.items[i];
    state->days.count = kept;
    return true;
}

/* The files go first, so that a day of which a crash leaves a part is known to be incomplete. */
bool archive_drop_days(struct archive *archive, int64_t ended_by, struct error *err) {
    const int64_t first_kept = divide_down(ended_by, DAY_SECONDS);
    struct day_list days = {0};
    bool ok = archive_list_days(&archive->root, &days, err);
    for (size_t i = 0; ok && i < days.count && days.items[i] < first_kept; i++) {
        semaphore_enter(&archive->turn, 1);
        ok = jobs_check(archive->jobs, err) &&
             archive_remove_day(&archive->root, days.items[i], err);
        semaphore_leave(&archive->turn, 1);
    }
    free(days.items);
    pthread_mutex_lock(&archive->lock);
    const bool has_old_day =
        archive->state.days.count && archive->state.days.items[0].day < first_kept;
    pthread_mutex_unlock(&archive->lock);
    return ok && (!has_old_day || archive_change_state(archive, forget_days, &first_kept, err));
}
