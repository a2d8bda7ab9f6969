/* Writing to the click log. */
#include "ingest/clicks/log/log_state.h"
#include "storage/base/compress.h"
#include "storage/base/numbers.h"
#include "storage/base/secrets.h"
#include "storage/base/time/clock.h"
#include "storage/snapshot/snapshot.h"

enum {
    LARGEST_SHARED_BYTES = 64 << 10, /* of a saving that shares its record with others */
    LARGEST_RECORD_BYTES = 4 << 20,  /* past this, a saving gets a file of its own */
    DRAFT_RECORD_BYTES = 1 << 20,
    FULL_FILE_BYTES = 64 << 20, /* before compression; the archiver holds one file in memory */
};

static void note_growth(const struct click_log *log) {
    if (log->options.on_growth) log->options.on_growth(log->options.context);
}

/* Makes the journal of a new file, which starts with the checkpoints. */
static bool log_create_journal(struct click_log *log, struct journal *journal, const char *path,
                               struct error *err) {
    struct buffer checkpoints = {0}, record = {0};
    bool ok = click_log_checkpoints(log, &checkpoints, err);
    if (checkpoints.size)
        trailer_write(&record, (struct trailer){.checkpoints = buffer_text(&checkpoints)});
    ok = ok && buffer_check(&record, err) &&
         journal_create(journal, log->options.fs, path, CLICK_LOG_KIND, buffer_text(&record), err);
    buffer_free(&checkpoints);
    buffer_free(&record);
    return ok;
}

/* The key comes first, since what is hashed under it may follow. The caller has the turn. */
static bool prepare_directory(struct click_log *log, struct error *err) {
    if (!log->has_stored_key)
        log->has_stored_key = fs_make_directories(log->options.fs, log->directory.text, err) &&
                              click_key_write(log->options.fs, log->directory.text, &log->key, err);
    return log->has_stored_key;
}

/* A record whose append failed must be gone first, or it might be read after a restart and not
 * before. */
static bool close_file(struct click_log *log, struct error *err) {
    if (!journal_mend(&log->journal, err)) return false;
    journal_close(&log->journal);
    log->plain_bytes = 0;
    pthread_mutex_lock(&log->lock);
    log->is_open = false;
    const bool ok = list_reserve(&log->files, 1, err);
    pthread_mutex_unlock(&log->lock);
    return ok;
}

/* The next file keeps its name until this is called, so a second try replaces what the first left.
 */
static void add_next_file(struct click_log *log, uint64_t bytes, bool is_open) {
    pthread_mutex_lock(&log->lock);
    log->next_file.bytes = bytes;
    log->files.items[log->files.count++] = log->next_file;
    log->next_file =
        (struct log_file){.number = log->next_file.number + 1, .token = unguessable_u64()};
    log->is_open = is_open;
    pthread_mutex_unlock(&log->lock);
}

bool log_start_file(struct click_log *log, struct error *err) {
    struct journal journal;
    if (!prepare_directory(log, err) || !close_file(log, err) ||
        !log_create_journal(log, &journal, log_file_path(log->directory.text, log->next_file).text,
                            err))
        return false;
    log->journal = journal;
    add_next_file(log, journal.size, true);
    return true;
}

/* The caller has the turn. */
static bool append(struct click_log *log, struct text stored, size_t plain_bytes,
                   struct error *err) {
    if ((!log->is_open || log->plain_bytes >= FULL_FILE_BYTES) && !log_start_file(log, err))
        return false;
    if (!journal_mend(&log->journal, err) || !journal_append_compressed(&log->journal, stored, err))
        return false;
    if (!log->plain_bytes) log->first_record_ms = clock_steady_ms();
    log->plain_bytes += plain_bytes;
    pthread_mutex_lock(&log->lock);
    log->files.items[log->files.count - 1].bytes = log->journal.size;
    pthread_mutex_unlock(&log->lock);
    return true;
}

static bool append_group(struct click_log *log, const struct saving *group, struct error *err) {
    struct buffer record = {0}, stored = {0};
    for (; group; group = group->next) buffer_add_text(&record, buffer_text(&group->entries));
    compress_into(&stored, buffer_text(&record));
    const bool ok = buffer_check(&record, err) && buffer_check(&stored, err) &&
                    append(log, buffer_text(&stored), record.size, err);
    buffer_free(&record);
    buffer_free(&stored);
    return ok;
}

static struct saving *take_queue(struct click_log *log) {
    pthread_mutex_lock(&log->queue_lock);
    struct saving *group = log->queued;
    log->queued = NULL;
    log->queue_end = &log->queued;
    pthread_mutex_unlock(&log->queue_lock);
    return group;
}

/* Gives each caller that waits its outcome, and returns the savings that were submitted. */
static struct saving *release_waiters(struct saving *group, const struct error *failure) {
    struct saving *submitted = NULL, **end = &submitted;
    for (struct saving *next; group; group = next) {
        next = group->next;
        group->is_done = true;
        if (!group->outcome)
            end = &(*end = group)->next;
        else if (failure)
            *group->outcome = *failure;
    }
    *end = NULL;
    return submitted;
}

/* Writes all that is queued as one record, unless another thread has written `own` meanwhile. */
static void write_queue(struct click_log *log, const struct saving *own) {
    struct error err;
    semaphore_enter(&log->turn, 1);
    struct saving *group = own && own->is_done ? NULL : take_queue(log);
    const struct error *failure = !group || append_group(log, group, &err) ? NULL : &err;
    struct saving *submitted = release_waiters(group, failure);
    semaphore_leave(&log->turn, 1);
    if (group) note_growth(log);
    for (struct saving *next; submitted; submitted = next) {
        next = submitted->next;
        submitted->on_done(submitted, failure);
    }
}

static void write_submitted(void *context) {
    struct click_log *log = context;
    for (bool has_more = true; has_more;) {
        write_queue(log, NULL);
        pthread_mutex_lock(&log->queue_lock);
        has_more = log->is_scheduled = log->queued != NULL;
        pthread_mutex_unlock(&log->queue_lock);
    }
}

/* `outcome` is NULL if the caller won't wait, and a worker must write. */
static void enqueue(struct click_log *log, struct saving *saving, struct error *outcome) {
    saving->next = NULL;
    saving->outcome = outcome;
    saving->is_done = false;
    pthread_mutex_lock(&log->queue_lock);
    *log->queue_end = saving;
    log->queue_end = &saving->next;
    const bool needs_worker = !outcome && !log->is_scheduled;
    log->is_scheduled |= needs_worker;
    pthread_mutex_unlock(&log->queue_lock);
    if (!needs_worker) return;
    log->item =
        (struct work_item){.run = write_submitted, .context = log, .priority = PRIORITY_CLICK_LOG};
    pool_submit(log->options.pool, &log->item);
}

void click_log_submit(struct click_log *log, struct saving *saving) { enqueue(log, saving, NULL); }

/* It is compressed before the turn is taken. `checkpoints` is NULL, or is swapped with the log's.
 */
static bool save_record(struct click_log *log, struct text record, struct buffer *checkpoints,
                        struct error *err) {
    struct buffer stored = {0};
    compress_quickly_into(&stored, record);
    semaphore_enter(&log->turn, 1);
    const bool ok =
        buffer_check(&stored, err) && append(log, buffer_text(&stored), record.size, err);
    pthread_mutex_lock(&log->lock);
    if (ok && checkpoints) buffer_swap(&log->checkpoints, checkpoints);
    pthread_mutex_unlock(&log->lock);
    semaphore_leave(&log->turn, 1);
    buffer_free(&stored);
    note_growth(log);
    return ok;
}

static bool write_draft(struct journal *draft, struct text entries, struct error *err) {
    while (entries.size) {
        const char *const begin = entries.data;
        while (entries.data - begin < DRAFT_RECORD_BYTES &&
               entry_next(&entries, &(struct click_entry){0}))
            continue;
        if (!journal_append(draft, text_between(begin, entries.data), err)) return false;
    }
    return true;
}

/* The caller has the turn. The rename is the commit point. */
static bool adopt_draft(struct click_log *log, struct journal *draft, struct error *err) {
    if (!close_file(log, err) ||
        !file_rename(&draft->file, log_file_path(log->directory.text, log->next_file).text, err) ||
        !fs_sync_directory(log->options.fs, log->directory.text, err))
        return false;
    add_next_file(log, draft->size, false);
    return true;
}

/* Writing so much would hold up the redirects, so it is written beside the log, and then joins it
 * whole. */
static bool save_as_file(struct click_log *log, struct text entries, struct error *err) {
    semaphore_enter(&log->turn, 1);
    bool ok = prepare_directory(log, err);
    semaphore_leave(&log->turn, 1);
    struct journal draft = {0};
    ok = ok &&
         log_create_journal(log, &draft,
                            path_format("%s/draft-%u", log->directory.text, log->drafts++).text,
                            err) &&
         write_draft(&draft, entries, err);
    semaphore_enter(&log->turn, 1);
    ok = ok && adopt_draft(log, &draft, err);
    (ok ? file_close : file_discard)(&draft.file);
    semaphore_leave(&log->turn, 1);
    note_growth(log);
    return ok;
}

bool click_log_save(struct click_log *log, struct saving *saving, struct error *err) {
    const struct text entries = buffer_text(&saving->entries);
    if (entries.size > LARGEST_RECORD_BYTES) return save_as_file(log, entries, err);
    if (entries.size > LARGEST_SHARED_BYTES) return save_record(log, entries, NULL, err);
    err->code = ERR_NONE;
    enqueue(log, saving, err);
    write_queue(log, saving);
    return err->code == ERR_NONE;
}

bool click_log_save_with_trailer(struct click_log *log, struct saving *saving,
                                 struct trailer trailer, struct error *err) {
    struct buffer checkpoints = {0};
    trailer_write(&saving->entries, trailer);
    const bool ok = buffer_check(&saving->entries, err) &&
                    buffer_set(&checkpoints, trailer.checkpoints, err) &&
                    save_record(log, buffer_text(&saving->entries), &checkpoints, err);
    buffer_free(&checkpoints);
    return ok;
}

bool click_log_roll(struct click_log *log, int64_t age_ms, struct error *err) {
    semaphore_enter(&log->turn, 1);
    const bool is_due = log->is_open
                            ? log->plain_bytes && clock_steady_ms() - log->first_record_ms >= age_ms
                            : click_log_extent(log, (struct log_place){0}).has_files;
    const bool ok = !is_due || log_start_file(log, err);
    semaphore_leave(&log->turn, 1);
    if (is_due) note_growth(log);
    return ok;
}
