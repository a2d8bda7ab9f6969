#include "ingest/clicks/counter/counter.h"

#include "ingest/clicks/counter/stretch.h"
#include "storage/base/log.h"
#include "storage/base/threads/semaphore.h"
#include "storage/base/time/clock.h"

#include <inttypes.h>

#define CHECKPOINT_NAME "clicks"

/* A stretch stays a small write, so that the counter doesn't wait behind a bulk load. */
enum { STRETCH_CLICKS = SMALL_WRITE_ROWS / 2, STRETCH_BYTES = 16 << 20 };

/* The counter's checkpoint is these fields as varints, and then the topics' checkpoints after their
 * varint size. */
struct progress_mark {
    struct log_place place;
    int64_t last_arrival; /* among the clicks before it */
    int64_t topic_hold;   /* as in the last trailer before it, or 0 */
    int64_t forgotten_to; /* the last arrival whose id was forgotten early, or 0 */
};

struct counter {
    struct counter_options options;
    struct click_format format; /* with the standard names */

    struct semaphore turn; /* for a step, and what follows */
    bool is_loaded;
    struct history history;
    /* The history may be ahead of the store, after a write that failed. These are its decisions
     * on the clicks from the mark up to `decided_to`, an offset in the mark's file. */
    struct buffer decisions;
    uint64_t decided_to;
    struct judge judges[MOST_SHARES];
    int64_t held_at;
    struct buffer topics; /* the latest checkpoints in a trailer before the mark */

    pthread_mutex_t lock; /* guards what follows; a step may read what only steps change */
    struct progress_mark mark;
    struct log_place read_to; /* the mark that the latest commit set, or is about to */
    struct saved_range saved;
    uint64_t first_needed, ids;
    int64_t caught_up_at;
};

/* `topics` may be NULL. */
static bool read_mark(struct store *store, struct progress_mark *mark, struct buffer *topics,
                      struct error *err) {
    struct buffer stored = {0};
    bool ok = store_read_checkpoint(store, TEXT(CHECKPOINT_NAME), &stored, err);
    struct cursor in = cursor_over(buffer_text(&stored));
    mark->place.file = cursor_varint(&in);
    mark->place.offset = cursor_varint(&in);
    mark->last_arrival = (int64_t)cursor_varint(&in);
    mark->topic_hold = (int64_t)cursor_varint(&in);
    mark->forgotten_to = (int64_t)cursor_varint(&in);
    ok = ok && (!topics || buffer_set(topics, cursor_sized(&in), err));
    buffer_free(&stored);
    return ok;
}

static void write_mark(const struct progress_mark *mark, struct text topics, struct buffer *out) {
    const uint64_t fields[] = {mark->place.file, mark->place.offset, (uint64_t)mark->last_arrival,
                               (uint64_t)mark->topic_hold, (uint64_t)mark->forgotten_to};
    for (size_t i = 0; i < COUNT_OF(fields); i++) buffer_add_varint(out, fields[i]);
    buffer_add_sized(out, topics);
}

bool counter_read_place(struct store *store, struct log_place *place, struct error *err) {
    struct progress_mark mark;
    const bool ok = read_mark(store, &mark, NULL, err);
    *place = mark.place;
    return ok;
}

bool counter_read_topics(struct store *store, struct buffer *checkpoints, struct error *err) {
    return read_mark(store, &(struct progress_mark){0}, checkpoints, err);
}

static bool has_backlog(const struct counter *counter, const struct progress_mark *mark) {
    return click_log_extent(counter->options.log, mark->place).bytes > 0;
}

static int64_t hold_for(const struct counter *counter, const struct progress_mark *mark) {
    const int64_t own =
        has_backlog(counter, mark) ? round_down(mark->last_arrival, MINUTE_SECONDS) : NOT_HELD;
    const int64_t topics =
        counter->options.reads_topics && mark->topic_hold ? mark->topic_hold : NOT_HELD;
    return max_i64(min_i64(own, topics), HELD_AT_NOTHING);
}

static bool update_hold(struct counter *counter, struct error *err) {
    const int64_t held_at = hold_for(counter, &counter->mark);
    if (held_at != counter->held_at &&
        !store_hold_as_of(counter->options.store, HOLDER_COUNTER, held_at, err))
        return false;
    counter->held_at = held_at;
    return true;
}

/* The first file of the log that the history lacks. */
static uint64_t first_unsaved(const struct counter *counter) {
    return counter->saved.last
               ? counter->saved.last + 1
               : click_log_extent(counter->options.log, (struct log_place){0}).first_file;
}

/* Only an operator's hand, or a repair of the store, leaves the checkpoint before what the log
 * still has. */
static void skip_lost_files(struct counter *counter) {
    const struct log_place start = {.file = first_unsaved(counter)};
    if (counter->mark.place.file >= start.file) return;
    if (start.file > 1)
        log_event(LOG_ERROR,
                  "the store has counted the click log up to file %" PRIu64
                  ", but %s has none of it before file %" PRIu64
                  ". The stream may lack clicks; recount their days from the archive",
                  counter->mark.place.file, counter->options.history.directory, start.file);
    counter->mark.place = start;
}

bool counter_open(const struct counter_options *options, struct counter **out, struct error *err) {
    struct counter *counter = allocate(1, sizeof *counter, err);
    if (!counter) return false;
    counter->options = *options;
    counter->format = *options->format;
    counter->format.rules = input_rules_standard(options->format->rules);
    counter->format.rules.is_standard_form = true;
    counter->held_at = NOT_HELD;
    semaphore_init(&counter->turn, 1);
    pthread_mutex_init(&counter->lock, NULL);
    history_init(&counter->history, &options->history);
    bool ok =
        read_mark(options->store, &counter->mark, &counter->topics, err) &&
        history_find_saved(options->history.fs, options->history.directory, &counter->saved, err);
    if (ok) skip_lost_files(counter);
    if (!ok || !update_hold(counter, err)) {
        counter_close(counter);
        return false;
    }
    *out = counter;
    return true;
}

void counter_close(struct counter *counter) {
    if (!counter) return;
    history_clear(&counter->history);
    buffer_free(&counter->decisions);
    buffer_free(&counter->topics);
    for (size_t i = 0; i < MOST_SHARES; i++) judge_free(&counter->judges[i]);
    free(counter);
}

static bool save_history(struct counter *counter, uint64_t number, struct error *err) {
    pthread_mutex_lock(&counter->lock);
    const uint64_t first = counter->saved.first ? counter->saved.first : number;
    pthread_mutex_unlock(&counter->lock);
    const uint64_t needed =
        max_u64(max_u64(first, counter->first_needed), history_first_needed(&counter->history));
    if (!history_save(&counter->history, number, needed, err)) return false;
    pthread_mutex_lock(&counter->lock);
    counter->saved =
        (struct saved_range){.first = max_u64(first, counter->saved.first), .last = number};
    counter->first_needed = needed;
    pthread_mutex_unlock(&counter->lock);
    return true;
}

/* Gives the history the clicks of one file that the store has already, and returns where they end.
 * That is the mark, unless a repair has changed the records around it. */
static bool replay_file(struct counter *counter, struct log_place *place, struct error *err) {
    const struct log_place mark = counter->mark.place;
    struct log_reader reader;
    struct buffer record = {0};
    bool ok = log_reader_open(&reader, counter->options.log, *place, err);
    while (ok && log_reader_has_more(&reader) &&
           (place->file < mark.file || reader.journal.offset < mark.offset)) {
        ok = log_reader_next(&reader, &record, err) &&
             history_decide(&counter->history, buffer_text(&record), place->file,
                            &counter->decisions, err);
        counter->decisions.size = 0;
    }
    *place = place->file < mark.file ? (struct log_place){.file = place->file + 1}
                                     : (struct log_place){place->file, reader.journal.offset};
    log_reader_close(&reader);
    buffer_free(&record);
    return ok;
}

static bool load(struct counter *counter, struct error *err) {
    history_clear(&counter->history);
    buffer_free(&counter->decisions);
    counter->decided_to = 0;
    pthread_mutex_lock(&counter->lock);
    const struct saved_range saved = counter->saved;
    pthread_mutex_unlock(&counter->lock);
    if (!history_load(&counter->history, saved, store_jobs(counter->options.store), err))
        return false;
    struct log_place place = {.file = first_unsaved(counter)};
    while (place.file < counter->mark.place.file)
        if (!replay_file(counter, &place, err) || !save_history(counter, place.file - 1, err))
            return false;
    if (counter->mark.place.offset && !replay_file(counter, &place, err)) return false;
    pthread_mutex_lock(&counter->lock);
    counter->mark.place = place;
    pthread_mutex_unlock(&counter->lock);
    return counter->is_loaded = true;
}

/* One commit, as it is put together. */
struct step {
    struct log_reader reader;
    struct stretch stretch;
    struct increments increments;
    struct progress_mark mark; /* that follows it */
    struct buffer topics;      /* and its checkpoints */
};

static bool note_trailer(const struct counter *counter, struct step *step, struct trailer trailer,
                         struct error *err) {
    const struct buffer *known = step->topics.size ? &step->topics : &counter->topics;
    if (trailer.held_at) step->mark.topic_hold = trailer.held_at;
    return trailer_serial(trailer.checkpoints) <= trailer_serial(buffer_text(known)) ||
           buffer_set(&step->topics, trailer.checkpoints, err);
}

static bool read_record(struct counter *counter, struct step *step, struct error *err) {
    struct buffer buffer = {0};
    if (!log_reader_next(&step->reader, &buffer, err)) {
        buffer_free(&buffer);
        return false;
    }
    const struct text record = buffer_text(&buffer);
    if (!stretch_add(&step->stretch, buffer, err)) return false;
    if (step->reader.journal.offset > counter->decided_to) {
        counter->is_loaded = history_decide(&counter->history, record, step->reader.file.number,
                                            &counter->decisions, err);
        counter->decided_to = step->reader.journal.offset;
    }
    return counter->is_loaded && note_trailer(counter, step, trailer_of(record), err);
}

static bool commit(struct counter *counter, struct step *step, struct error *err) {
    struct batch *batch = &step->increments.batch;
    struct buffer checkpoint = {0};
    pthread_mutex_lock(&counter->lock);
    counter->read_to = step->mark.place = log_reader_place(&step->reader);
    pthread_mutex_unlock(&counter->lock);
    step->mark.last_arrival = max_i64(step->mark.last_arrival, step->increments.last_arrival);
    step->mark.forgotten_to = max_i64(step->mark.forgotten_to, counter->history.ids.forgotten_to);
    write_mark(&step->mark, buffer_text(step->topics.size ? &step->topics : &counter->topics),
               &checkpoint);
    batch->checkpoint =
        (struct checkpoint){.name = TEXT(CHECKPOINT_NAME), .value = buffer_text(&checkpoint)};
    batch->held_at[HOLDER_COUNTER] = hold_for(counter, &step->mark);
    const bool ok =
        buffer_check(&checkpoint, err) && store_write(counter->options.store, batch, err);
    buffer_free(&checkpoint);
    if (!ok) return false;

    counter->held_at = batch->held_at[HOLDER_COUNTER];
    if (step->topics.size) buffer_swap(&counter->topics, &step->topics);
    if (step->stretch.clicks) buffer_consume(&counter->decisions, step->stretch.clicks);
    if (!step->mark.place.offset) counter->decided_to = 0;
    increments_report(&step->increments, counter->options.counts);
    pthread_mutex_lock(&counter->lock);
    counter->mark = step->mark;
    pthread_mutex_unlock(&counter->lock);
    return true;
}

static bool count_stretch(struct counter *counter, struct error *err) {
    struct step step = {.mark = counter->mark};
    increments_init(&step.increments, &counter->format, counter->judges,
                    store_minute_floor(counter->options.store));
    bool ok = log_reader_open(&step.reader, counter->options.log, counter->mark.place, err);
    while (ok && log_reader_has_more(&step.reader) && step.stretch.clicks < STRETCH_CLICKS &&
           step.stretch.bytes < STRETCH_BYTES)
        ok = read_record(counter, &step, err);
    if (ok && (step.stretch.records.count || step.reader.is_closed))
        ok = stretch_count(&step.stretch, buffer_text(&counter->decisions), counter->judges,
                           counter->options.pool, &step.increments, err) &&
             commit(counter, &step, err);
    increments_free(&step.increments);
    stretch_free(&step.stretch);
    buffer_free(&step.topics);
    log_reader_close(&step.reader);
    return ok;
}

/* The history of a file is saved only after its last commit, so that it is never ahead of the
 * store. */
static bool save_finished_file(struct counter *counter, struct error *err) {
    const uint64_t number = first_unsaved(counter);
    return number == counter->mark.place.file || save_history(counter, number, err);
}

/* A helper's judge may be idle for long, so it drops old rules now and takes new ones when used. */
static bool use_rules(struct counter *counter, struct rules *rules, struct error *err) {
    for (size_t i = 1; i < MOST_SHARES; i++)
        if (counter->judges[i].rules != rules) judge_free(&counter->judges[i]);
    return judge_use(counter->judges, rules, err);
}

bool counter_step(struct counter *counter, struct rules *rules, bool *has_more, struct error *err) {
    semaphore_enter(&counter->turn, 1);
    const bool ok = (counter->is_loaded || load(counter, err)) && use_rules(counter, rules, err) &&
                    save_finished_file(counter, err) && count_stretch(counter, err) &&
                    save_finished_file(counter, err);
    if (!ok) update_hold(counter, &(struct error){0});
    const struct log_extent extent = click_log_extent(counter->options.log, counter->mark.place);
    *has_more = extent.bytes || counter->mark.place.file < extent.open_file;
    pthread_mutex_lock(&counter->lock);
    if (ok && !*has_more) counter->caught_up_at = clock_now();
    counter->ids = counter->history.ids.count;
    counter->mark.forgotten_to =
        max_i64(counter->mark.forgotten_to, counter->history.ids.forgotten_to);
    pthread_mutex_unlock(&counter->lock);
    semaphore_leave(&counter->turn, 1);
    return ok;
}

struct counter_status counter_status(struct counter *counter) {
    const int64_t now = clock_now();
    pthread_mutex_lock(&counter->lock);
    struct counter_status status = {
        .saved = counter->saved,
        .ids = counter->ids,
        .wanted_seconds = counter->options.history.seconds,
        .forgotten_to = counter->mark.forgotten_to,
        .covered_seconds = max_i64(
            min_i64(counter->options.history.seconds, now - counter->mark.forgotten_to), 0)};
    const struct log_place place = counter->mark.place,
                           read_to = counter->read_to.file ? counter->read_to : place;
    const int64_t counted_to = max_i64(counter->mark.last_arrival, counter->caught_up_at);
    pthread_mutex_unlock(&counter->lock);
    status.backlog_bytes = click_log_extent(counter->options.log, place).bytes;
    status.unread_bytes = click_log_extent(counter->options.log, read_to).bytes;
    if (status.backlog_bytes && counted_to) status.lag_seconds = max_i64(now - counted_to, 0);
    return status;
}

/* The last stays, since its name says how far the history goes. Each removal is synced, so that a
 * crash leaves no gap. */
bool counter_drop_forgotten(struct counter *counter, struct error *err) {
    const struct history_options *options = &counter->options.history;
    pthread_mutex_lock(&counter->lock);
    const uint64_t first = counter->saved.first,
                   kept = min_u64(counter->first_needed, counter->saved.last);
    if (first < kept) counter->saved.first = kept;
    pthread_mutex_unlock(&counter->lock);
    for (uint64_t number = first; number < kept; number++)
        if (!fs_remove(options->fs, history_path(options->directory, number).text, err) ||
            !fs_sync_directory(options->fs, options->directory, err))
            return false;
    return true;
}
