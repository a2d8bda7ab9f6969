#include "ingest/clicks/counter/history.h"

#include "storage/base/checksum.h"
#include "storage/base/log.h"
#include "storage/base/numbers.h"

#include <inttypes.h>

/* A lookup is a cache miss, so this many overlap (bench: clicks). */
enum { PREFETCH_AHEAD = 16 };

struct section_header {
    uint32_t last_arrival, horizon, ids, visits;
};

void history_init(struct history *history, const struct history_options *options) {
    history->options = *options;
    seen_init(&history->ids, options->seconds, options->bytes);
    seen_init(&history->visits, options->seconds, options->bytes / 4);
}

void history_clear(struct history *history) {
    seen_clear(&history->ids);
    seen_clear(&history->visits);
    buffer_free(&history->unsaved);
    free(history->prints.items);
    memset(&history->prints, 0, sizeof history->prints);
}

struct path history_path(const char *directory, uint64_t number) {
    return path_format("%s/seen-%010" PRIu64, directory, number);
}

static void note_saved(struct saved_range *range, struct text name) {
    uint64_t number;
    if (!text_skip(&name, "seen-") || !text_to_u64(name, &number)) return;
    range->first = range->first ? min_u64(range->first, number) : number;
    range->last = max_u64(range->last, number);
}

/* If the file is damaged, that is left for its reader to report. */
static uint64_t first_needed_by(struct fs *fs, const char *directory, uint64_t number) {
    struct buffer record = {0};
    const bool has_end = journal_read_whole(fs, history_path(directory, number).text, SEEN_KIND,
                                            &record, &(struct error){0}) &&
                         record.size >= sizeof(uint64_t);
    const uint64_t first = has_end ? load_u64(record.data + record.size - sizeof(uint64_t)) : 0;
    buffer_free(&record);
    return first ? first : number;
}

bool history_find_saved(struct fs *fs, const char *directory, struct saved_range *out,
                        struct error *err) {
    struct names names = {0};
    const bool ok = fs_names(fs, directory, &names, err);
    *out = (struct saved_range){0};
    for (size_t i = 0; i < names.list.count; i++) note_saved(out, names.list.items[i]);
    names_free(&names);
    if (out->last) out->first = min_u64(out->first, first_needed_by(fs, directory, out->last));
    return ok;
}

static bool advance(struct history *history, struct section_header header, uint64_t log_file,
                    struct error *err) {
    const struct seen_moment moment = {
        .last_arrival = header.last_arrival, .horizon = header.horizon, .log_file = log_file};
    return seen_advance(&history->ids, moment, err) && seen_advance(&history->visits, moment, err);
}

static bool restore_all(struct seen *seen, struct text prints, struct error *err) {
    for (size_t at = 0; at < prints.size; at += sizeof(uint64_t))
        if (!seen_restore(seen, load_u64(prints.data + at), err)) return false;
    return true;
}

/* A repair leaves zeros in place of a damaged record. */
static bool load_sections(struct history *history, struct text record, uint64_t log_file,
                          struct error *err) {
    struct cursor in = cursor_over(record);
    for (struct section_header header; cursor_left(&in) >= sizeof header && load_u32(in.at);) {
        memcpy(&header, cursor_take(&in, sizeof header), sizeof header);
        const struct text ids = cursor_text(&in, header.ids * sizeof(uint64_t)),
                          visits = cursor_text(&in, header.visits * sizeof(uint64_t));
        if (in.failed)
            return error_set(err, ERR_CORRUPT, "%s has a bad record",
                             history_path(history->options.directory, log_file).text);
        if (!advance(history, header, log_file, err) || !restore_all(&history->ids, ids, err) ||
            !restore_all(&history->visits, visits, err))
            return false;
    }
    return true;
}

/* Judges by the files' sizes, and takes each click to have a visit if there is a limit. */
static bool begin_restoring(struct history *history, struct saved_range saved, struct error *err) {
    struct fs *fs = history->options.fs;
    uint64_t prints = 0;
    for (uint64_t number = saved.first; number <= saved.last; number++) {
        struct text bytes;
        if (fs->map(fs, history_path(history->options.directory, number).text, &bytes)) continue;
        prints += bytes.size / sizeof(uint64_t);
        fs->unmap(fs, bytes);
    }
    const uint64_t visits = history->options.per_minute ? prints / 2 : 0;
    return seen_begin_restoring(&history->ids, prints - visits, err) &&
           seen_begin_restoring(&history->visits, visits, err);
}

bool history_load(struct history *history, struct saved_range saved, const struct jobs *jobs,
                  struct error *err) {
    struct buffer record = {0};
    bool ok = begin_restoring(history, saved, err);
    uint64_t missing = 0;
    for (uint64_t number = saved.first; ok && number && number <= saved.last; number++) {
        const struct path path = history_path(history->options.directory, number);
        if (journal_read_whole(history->options.fs, path.text, SEEN_KIND, &record, err))
            ok = load_sections(history, buffer_text(&record), number, err) && jobs_check(jobs, err);
        else if ((ok = err->code == ERR_NOT_FOUND) && !missing++)
            log_event(LOG_ERROR,
                      "%s, so a repeat of one of its clicks counts again until a recount",
                      err->message);
    }
    buffer_free(&record);
    return ok && seen_end_restoring(&history->ids, err) &&
           seen_end_restoring(&history->visits, err);
}

bool history_save(struct history *history, uint64_t number, uint64_t first_needed,
                  struct error *err) {
    struct buffer *record = &history->unsaved;
    const size_t size = record->size;
    buffer_add_u64(record, first_needed);
    const bool ok = buffer_check(record, err) &&
                    journal_write_whole(history->options.fs,
                                        history_path(history->options.directory, number).text,
                                        SEEN_KIND, buffer_text(record), err);
    record->size = ok ? 0 : size;
    record->failed = false;
    return ok;
}

uint64_t history_first_needed(const struct history *history) {
    const uint64_t for_ids = seen_first_log_file(&history->ids);
    return history->visits.count ? min_u64(for_ids, seen_first_log_file(&history->visits))
                                 : for_ids;
}

/* Sets the header's two times. */
static bool take_prints(struct history *history, struct text record, struct section_header *header,
                        struct error *err) {
    const struct click_key *key = history->options.key;
    int64_t first_arrival = UINT32_MAX;
    history->prints.count = 0;
    for (struct click_entry entry; entry_next(&record, &entry);) {
        struct prints prints = {.id = checksum(entry.id, checksum(entry.event, key->id_seed))};
        if (entry.viewer && history->options.per_minute)
            prints.viewer_minute =
                mix_bits(mix_bits(entry.viewer ^ key->rate_seed) + (uint64_t)entry.minute) | 1;
        if (!list_push(&history->prints, prints, err)) return false;
        header->last_arrival = max_u32(header->last_arrival, (uint32_t)entry.arrival);
        first_arrival = min_i64(first_arrival, entry.arrival);
    }
    const int64_t held_at = trailer_of(record).held_at;
    header->horizon = (uint32_t)(held_at ? min_i64(first_arrival, held_at) : first_arrival);
    return true;
}

static bool decide_repeats(struct history *history, char *decisions, uint32_t *added,
                           struct error *err) {
    struct prints *prints = history->prints.items;
    for (size_t i = 0; i < history->prints.count; i++) {
        if (i + PREFETCH_AHEAD < history->prints.count)
            seen_prefetch(&history->ids, prints[i + PREFETCH_AHEAD].id);
        bool is_new;
        if (!seen_add(&history->ids, prints[i].id, &is_new, err)) return false;
        decisions[i] = is_new ? DECIDED_FIRST : DECIDED_REPEAT;
        if (is_new) buffer_add_u64(&history->unsaved, prints[i].id);
        *added += is_new;
    }
    return true;
}

static uint64_t visit_print(uint64_t viewer_minute, uint64_t visit) {
    return mix_bits(viewer_minute + 2 * visit);
}

/* Visits are taken in order, so the first that is free can be found by halving. It is `per_minute`
 * if all are taken. */
static uint64_t first_free_visit(const struct history *history, uint64_t viewer_minute) {
    if (!seen_has(&history->visits, visit_print(viewer_minute, 0))) return 0;
    uint64_t taken = 0, vacant = history->options.per_minute;
    while (vacant - taken > 1) {
        const uint64_t middle = taken + (vacant - taken) / 2;
        *(seen_has(&history->visits, visit_print(viewer_minute, middle)) ? &taken : &vacant) =
            middle;
    }
    return vacant;
}

static bool decide_rates(struct history *history, char *decisions, uint32_t *added,
                         struct error *err) {
    const struct prints *prints = history->prints.items;
    for (size_t i = 0; history->options.per_minute && i < history->prints.count; i++) {
        if (i + PREFETCH_AHEAD < history->prints.count)
            seen_prefetch(&history->visits,
                          visit_print(prints[i + PREFETCH_AHEAD].viewer_minute, 0));
        if (!prints[i].viewer_minute || decisions[i] == DECIDED_REPEAT) continue;
        const uint64_t visit = first_free_visit(history, prints[i].viewer_minute),
                       print = visit_print(prints[i].viewer_minute, visit);
        if (visit == history->options.per_minute) {
            decisions[i] = DECIDED_OVER_RATE;
            continue;
        }
        if (!seen_add(&history->visits, print, &(bool){0}, err)) return false;
        buffer_add_u64(&history->unsaved, print);
        ++*added;
    }
    return true;
}

bool history_decide(struct history *history, struct text record, uint64_t log_file,
                    struct buffer *decisions, struct error *err) {
    struct section_header header = {0};
    if (!take_prints(history, record, &header, err)) return false;
    if (!history->prints.count) return true;
    const size_t header_at = history->unsaved.size;
    buffer_add(&history->unsaved, &header, sizeof header);
    char *room = buffer_reserve(decisions, history->prints.count);
    if (!buffer_check(decisions, err) || !advance(history, header, log_file, err) ||
        !decide_repeats(history, room, &header.ids, err) ||
        !decide_rates(history, room, &header.visits, err) || !buffer_check(&history->unsaved, err))
        return false;
    memcpy(history->unsaved.data + header_at, &header, sizeof header);
    decisions->size += history->prints.count;
    return true;
}
