#include "storage/durable/reject_log.h"

#include "storage/base/log.h"
#include "storage/base/time/clock.h"
#include "storage/durable/reject_screen.h"

#include <stdlib.h>

#define KIND "CRrj"

static struct path path_of(const struct reject_log *log, const char *suffix) {
    return path_format("%s/rejects%s", log->directory, suffix);
}

void reject_log_init(struct reject_log *log, struct fs *fs, const char *directory) {
    *log = (struct reject_log){.fs = fs, .directory = directory};
    pthread_mutex_init(&log->lock, NULL);
}

void reject_log_close(struct reject_log *log) { journal_close(&log->journal); }

static struct logged_reject decode(struct cursor *in) {
    struct logged_reject reject = {
        .time = (int64_t)cursor_varint(in), .account = TEXT(""), .ad = TEXT("")};
    if (!reject.time) {
        reject.account = cursor_sized(in);
        reject.ad = cursor_sized(in);
        reject.time = (int64_t)cursor_varint(in);
    }
    reject.origin = cursor_sized(in);
    reject.code = cursor_sized(in);
    reject.message = cursor_sized(in);
    reject.row = cursor_sized(in);
    return reject;
}

static void encode(const struct logged_reject *reject, struct buffer *out) {
    buffer_add_varint(out, 0);
    buffer_add_sized(out, reject->account);
    buffer_add_sized(out, reject->ad);
    buffer_add_varint(out, (uint64_t)reject->time);
    buffer_add_sized(out, reject->origin);
    buffer_add_sized(out, reject->code);
    buffer_add_sized(out, reject->message);
    buffer_add_sized(out, reject->row);
}

static void encode_new(const struct reject_log *log, const struct batch *batch,
                       const struct reject *reject, struct buffer *out) {
    const struct row_source *source = &reject->source;
    struct buffer origin = {0};
    if (batch->source) {
        batch->source->describe(batch->source, source->line, &origin);
    } else {
        buffer_printf(&origin, "%s, line %u", batch->origin ? batch->origin : "a write",
                      source->line);
    }
    char account[U64_DIGITS], ad[U64_DIGITS];
    struct logged_reject logged = {.time = clock_now(),
                                   .origin = buffer_text(&origin),
                                   .code = text_of(reject_code_name(reject->code)),
                                   .message = text_of(reject->message ? reject->message : ""),
                                   .row = {source->text, min_u32(source->size, LONGEST_LOGGED_ROW)},
                                   .account = id_text(reject->named.ids[ID_ACCOUNT], account),
                                   .ad = id_text(reject->named.ids[ID_AD], ad)};
    if (reject->code == REJECT_ERASED || reject_names_erased(log->catalog, &logged)) {
        logged.message =
            reject->code == REJECT_ERASED
                ? TEXT(ERASED_MESSAGE)
                : TEXT("the row is not kept, since it may name an erased account or ad");
        logged.row = logged.account = logged.ad = TEXT("");
    }
    encode(&logged, out);
    out->failed |= origin.failed;
    buffer_free(&origin);
}

static bool measure_record(void *context, struct cursor *record, struct error *err) {
    (void)err;
    struct reject_log *log = context;
    log->bytes += cursor_left(record);
    for (; cursor_left(record); log->rows++) decode(record);
    return true;
}

/* The present file, if there is one, becomes the old one. */
static bool start_anew(struct reject_log *log, bool has_file, struct error *err) {
    journal_close(&log->journal);
    log->rows = log->bytes = 0;
    return (!has_file ||
            fs_rename(log->fs, path_of(log, "").text, path_of(log, ".old").text, err)) &&
           journal_create(&log->journal, log->fs, path_of(log, "").text, KIND, TEXT(""), err);
}

/* Damage here loses no count, so it doesn't stop writes. */
static bool open_file(struct reject_log *log, struct error *err) {
    log->rows = log->bytes = 0;
    if (journal_open(&log->journal, log->fs, path_of(log, "").text, KIND,
                     &(struct journal_visitor){measure_record, log, 0}, err))
        return fs_sync_directory(log->fs, log->directory, err); /* that may be what failed before */
    if (err->code == ERR_CORRUPT) log_event(LOG_WARNING, "%s; starting another", err->message);
    return (err->code == ERR_CORRUPT || err->code == ERR_NOT_FOUND) &&
           start_anew(log, err->code == ERR_CORRUPT, err);
}

static bool has_room(size_t rows, size_t bytes) {
    return rows < MOST_LOGGED_REJECTS && bytes < REJECT_FILE_BYTES;
}

/* Adds rejects from `*next` on, as many as the file has room for. */
static bool add_some(struct reject_log *log, const struct batch *batch, size_t *next,
                     struct error *err) {
    if (!log->journal.file.fs && !open_file(log, err)) {
        journal_close(&log->journal);
        return false;
    }
    if (!has_room(log->rows, log->bytes) && !start_anew(log, true, err)) return false;
    struct buffer record = {0};
    for (; *next < batch->rejects.count && has_room(log->rows, log->bytes + record.size);
         log->rows++)
        encode_new(log, batch, &batch->rejects.items[(*next)++], &record);
    log->bytes += record.size;
    const bool ok =
        buffer_check(&record, err) && journal_append(&log->journal, buffer_text(&record), err);
    if (!ok) journal_close(&log->journal);
    buffer_free(&record);
    return ok;
}

bool reject_log_add(struct reject_log *log, struct batch *batch, struct error *err) {
    if (!batch->rejected) return true;
    batch_sort_rejects(batch);
    bool ok = true;
    pthread_mutex_lock(&log->lock);
    for (size_t next = 0; ok && next < batch->rejects.count;) ok = add_some(log, batch, &next, err);
    pthread_mutex_unlock(&log->lock);
    return ok;
}

bool reject_log_check_file(struct fs *fs, const char *path, struct error *err) {
    return journal_read(
        fs, path, KIND,
        &(struct journal_visitor){.visit = measure_record, .context = &(struct reject_log){0}},
        err);
}

static bool keep_record(void *context, struct cursor *record, struct error *err) {
    struct logged_rejects *out = context;
    struct text bytes = cursor_text(record, cursor_left(record));
    if (!text_copy(&out->texts, &bytes, err)) return false;
    struct cursor in = cursor_over(bytes);
    while (cursor_left(&in))
        if (!list_push(&out->list, decode(&in), err)) return false;
    record->failed |= in.failed;
    return true;
}

static bool read_file(struct reject_log *log, const char *suffix, struct logged_rejects *out,
                      struct error *err) {
    return journal_read(log->fs, path_of(log, suffix).text, KIND,
                        &(struct journal_visitor){keep_record, out, 0}, err) ||
           err->code == ERR_NOT_FOUND;
}

bool reject_log_read(struct reject_log *log, size_t count, struct logged_rejects *out,
                     struct error *err) {
    pthread_mutex_lock(&log->lock);
    bool ok = read_file(log, "", out, err);
    if (ok && out->list.count < count) {
        logged_rejects_free(out);
        if (!read_file(log, ".old", out, err)) log_event(LOG_WARNING, "%s", err->message);
        ok = read_file(log, "", out, err);
    }
    pthread_mutex_unlock(&log->lock);
    return ok;
}

/* Even a file with nothing to take out is written anew, since a torn end may hold the id. One that
 * is damaged keeps the rejects that come before the damage. */
static bool erase_from(struct reject_log *log, const char *suffix, struct error *err) {
    const struct path path = path_of(log, suffix);
    struct logged_rejects rejects = {0};
    struct buffer record = {0};
    struct journal journal = {0};
    bool ok = read_file(log, suffix, &rejects, err) || err->code == ERR_CORRUPT;
    for (size_t i = 0; i < rejects.list.count; i++)
        if (!reject_names_erased(log->catalog, &rejects.list.items[i]))
            encode(&rejects.list.items[i], &record);
    ok = ok && buffer_check(&record, err) &&
         journal_create(&journal, log->fs, path.text, KIND, buffer_text(&record), err);
    journal_close(&journal);
    buffer_free(&record);
    logged_rejects_free(&rejects);
    return ok;
}

bool reject_log_erase(struct reject_log *log, struct error *err) {
    pthread_mutex_lock(&log->lock);
    journal_close(&log->journal);
    const bool ok = erase_from(log, ".old", err) && erase_from(log, "", err);
    pthread_mutex_unlock(&log->lock);
    return ok;
}
