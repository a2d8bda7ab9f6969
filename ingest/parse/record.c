#include "ingest/parse/record.h"

#include "storage/base/log.h"

#include <pthread.h>

enum { MOST_LOGGED_NAMES = 1000 };

void record_repeat(struct record *record, unsigned field, const struct cell *cell) {
    record->has_repeat = true;
    if (text_equal(record->cells[field].text, cell->text)) return;
    if (record->repeat_count < MOST_REPEATS)
        record->repeats[record->repeat_count] = (struct repeat){field, *cell};
    record->repeat_count++;
}

static void note_unknown(struct record *record, struct text name) {
    record->has_unknown = true;
    record->unknown_size = name.size;
    memcpy(record->unknown_name, name.data, name.size);
}

void record_complete(struct record *record, const struct record *other) {
    for (uint32_t lacking = other->present & ~record->present; lacking; lacking &= lacking - 1)
        record->cells[__builtin_ctz(lacking)] = other->cells[__builtin_ctz(lacking)];
    record->present |= other->present;
    if (other->has_unknown)
        note_unknown(record, (struct text){other->unknown_name, other->unknown_size});
}

void recorder_init(struct recorder *recorder, const struct input_rules *rules, struct batch *batch,
                   int64_t now, record_handler *handler) {
    *recorder = (struct recorder){.rules = rules, .batch = batch, .handler = handler, .now = now};
    recorder->times = rules->times;
    recorder->times.zone = zone_latest(rules->times.zone);
}

void recorder_free(struct recorder *recorder) {
    interner_free(&recorder->ignored);
    free(recorder->others.items);
}

bool recorder_ignore(struct recorder *recorder, struct record *record, struct text name,
                     struct error *err) {
    name.size = min_u64(name.size, LONGEST_VALUE);
    if (recorder->rules->strict) note_unknown(record, name);
    return recorder->rules->strict || recorder->ignored.texts.count == MOST_IGNORED_NAMES ||
           interner_add(&recorder->ignored, name, &(uint32_t){0}, err);
}

void recorder_log_ignored(const struct recorder *recorder) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct interner logged;
    for (size_t i = 0; i < recorder->ignored.texts.count; i++) {
        const struct text name = recorder->ignored.texts.items[i];
        struct error ignored;
        uint32_t number;
        pthread_mutex_lock(&lock);
        const size_t known = logged.texts.count;
        const bool is_new = known < MOST_LOGGED_NAMES &&
                            interner_add(&logged, name, &number, &ignored) && number == known;
        pthread_mutex_unlock(&lock);
        if (is_new)
            log_event(LOG_WARNING,
                      recorder->rules->kind == READS_PROFILES
                          ? "profiles have the field \"%.*s\", which is not kept"
                          : "rows have the unknown field \"%.*s\"; if it tells keys apart, it must "
                            "be a dimension",
                      TEXT_SHOWN(name));
    }
}

void recorder_reject(const struct recorder *recorder, struct row_source source, unsigned field,
                     const struct cell *cell, enum reject_code code, const char *why) {
    const bool is_text = cell->kind == CELL_TEXT || cell->kind == CELL_CSV;
    const char *quote = is_text && code == REJECT_BAD_VALUE ? "\"" : "";
    batch_reject(recorder->batch, source, code, "%s %s%.*s%s %s",
                 input_field_name(recorder->rules, field), quote, TEXT_SHOWN(cell->text), quote,
                 why);
}

void recorder_reject_unknown(const struct recorder *recorder, struct row_source source,
                             struct text name) {
    batch_reject(recorder->batch, source, REJECT_UNKNOWN_FIELD,
                 "the field \"%.*s\" is unknown; %s list it under ignore", TEXT_SHOWN(name),
                 recorder->rules->kind == READS_PROFILES
                     ? "if a profile needn't have it,"
                     : "if it tells keys apart, it must be a dimension, and if not,");
}

bool recorder_name_reject(const struct recorder *recorder, const struct record *record,
                          struct row_source source, struct error *err) {
    struct row_ids named = {0};
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        const struct cell *cell = record_cell(record, kind);
        struct text text;
        if (cell && !cell_as_id(cell, &text) &&
            !id_from_text(text, &recorder->batch->texts, &named.ids[kind], err))
            return false;
    }
    batch_name_reject(recorder->batch, source, &named);
    return true;
}

void recorder_reject_repeat(const struct recorder *recorder, struct row_source source,
                            const struct record *record, const struct repeat *repeat) {
    batch_reject(recorder->batch, source, REJECT_BAD_VALUE,
                 "%s is given twice, as %.*s and as %.*s; list the wrong one's name under ignore",
                 input_field_name(recorder->rules, repeat->field),
                 TEXT_SHOWN(record->cells[repeat->field].text), TEXT_SHOWN(repeat->cell.text));
}
