#include "ingest/parse/record.h"

#include "storage/base/log.h"

#include <pthread.h>
#include <stdio.h>

enum { MOST_LOGGED_NAMES = 1000 };

void record_repeat(struct record *record, unsigned field, const struct cell *cell) {
    record->has_repeat = true;
    if (record->mapped >> field & 1 || text_equal(record->cells[field].text, cell->text)) return;
    if (record->repeat_count < MOST_REPEATS)
        record->repeats[record->repeat_count] = (struct repeat){field, *cell};
    record->repeat_count++;
}

/* Takes the place of the values that the field has under built-in spellings. */
static void override(struct record *record, unsigned field, const struct cell *cell) {
    const unsigned count = min_u32(record->repeat_count, MOST_REPEATS);
    for (unsigned i = 0, kept = 0; i < count; i++) {
        if (record->repeats[i].field == field)
            record->repeat_count--;
        else
            record->repeats[kept++] = record->repeats[i];
    }
    record->has_repeat |= record->present >> field & 1;
    record->cells[field] = *cell;
    record->present |= 1U << field;
    record->mapped |= 1U << field;
}

void record_set_renamed(struct record *record, const struct input_column *column,
                        const struct cell *cell) {
    const bool has_value = cell->kind != CELL_NULL && cell->text.size;
    const unsigned field = column->field, new_parts = has_value && cell->kind != CELL_NESTED
                                                          ? column->parts & ~record->given_parts
                                                          : 0;
    for (unsigned parts = new_parts; parts; parts &= parts - 1)
        record->parts[__builtin_ctz(parts)] = cell->text;
    record->given_parts |= new_parts;
    if (!has_value || !column->renaming) {
        record_set(record, field, cell);
    } else if (record->mapped >> field & 1) {
        /* Two renamings must agree, as two built-in spellings must. */
        record->mapped &= ~(1U << field);
        record_repeat(record, field, cell);
        record->mapped |= 1U << field;
    } else {
        override(record, field, cell);
    }
}

/* What doesn't fit is cut to one byte more than any field may have, and so is refused. */
static struct text join_parts(struct record *record, unsigned first, unsigned count) {
    char *const room = record->joined[first];
    size_t size = 0;
    for (unsigned i = 0; i < count && size < sizeof *record->joined; i++) {
        if (i) room[size++] = ' ';
        const struct text part = text_trim(record->parts[first + i]);
        const size_t taken = min_u64(part.size, sizeof *record->joined - size);
        memcpy(room + size, part.data, taken);
        size += taken;
    }
    return (struct text){room, size};
}

void recorder_derive_fields(const struct recorder *recorder, struct record *record) {
    const struct input_rules *rules = recorder->rules;
    if (rules->is_standard_form) return;
    for (unsigned i = 0, first = 0; i < rules->renaming_count;
         first += rules->renamings[i++].part_count) {
        const unsigned count = rules->renamings[i].part_count, all = (1U << count) - 1;
        const unsigned given = record->given_parts >> first & all;
        if (!given) continue;
        const unsigned field = input_field_named(rules, rules->renamings[i].field);
        if (field == INPUT_UNKNOWN || record->mapped >> field & 1) continue;
        /* With a part missing, a built-in spelling would give a date for a time, or half an id. */
        if (given != all)
            record->present &= ~(1U << field);
        else
            override(record, field,
                     &(struct cell){.kind = recorder->delimiter ? CELL_CSV : CELL_TEXT,
                                    .text = join_parts(record, first, count)});
    }
    if (record->present == 1U << INPUT_WATERMARK) return;
    for (size_t i = 0; i < rules->constant_count; i++) {
        const struct constant *constant = &rules->constants[i];
        if ((record->present | record->nulls) >> constant->field & 1) continue;
        record_set(record, constant->field,
                   &(struct cell){.kind = means_unknown(constant->value) ? CELL_NULL : CELL_CSV,
                                  .text = constant->value});
    }
}

bool record_has_marked_part(const struct input_rules *rules, const struct record *record) {
    unsigned part = 0;
    for (size_t i = 0; i < rules->renaming_count; i++)
        for (unsigned p = 0; p < rules->renamings[i].part_count; p++, part++)
            if (record->given_parts >> part & 1 && id_is_mark(record->parts[part]) &&
                input_field_named(rules, rules->renamings[i].field) == ID_AD)
                return true;
    return false;
}

/* A list that is full ends in three dots. */
static void note_unknown(struct record *record, struct text name) {
    static const char more[] = ", ...";
    if (!record->has_unknown) record->unknown_size = 0;
    record->has_unknown = true;
    char *const at = record->unknown_names + record->unknown_size;
    const size_t room = UNKNOWN_NAMES_BYTES - record->unknown_size;
    if (record->unknown_size && at[-1] == '.') return;
    if (name.size + sizeof ", \"\"" + sizeof more > room)
        record->unknown_size += (size_t)snprintf(at, room, "%s", more);
    else
        record->unknown_size += (size_t)snprintf(
            at, room, "%s\"%.*s\"", record->unknown_size ? ", " : "", TEXT_SHOWN(name));
}

void record_complete(struct record *record, const struct record *other) {
    for (uint32_t lacking = other->present & ~record->present; lacking; lacking &= lacking - 1)
        record->cells[__builtin_ctz(lacking)] = other->cells[__builtin_ctz(lacking)];
    record->present |= other->present;
    if (!other->has_unknown || record->has_unknown) return;
    record->has_unknown = true;
    record->unknown_size = other->unknown_size;
    memcpy(record->unknown_names, other->unknown_names, other->unknown_size);
}

void recorder_init(struct recorder *recorder, const struct input_rules *rules, struct batch *batch,
                   int64_t now, record_handler *handler) {
    *recorder = (struct recorder){.rules = rules, .batch = batch, .handler = handler, .now = now};
    recorder->times = rules->times;
    recorder->times.zone = zone_latest(rules->times.zone);
    recorder->times.is_in_row = true;
    recorder->derives_fields = rules->constant_count;
    for (size_t i = 0; i < rules->renaming_count; i++)
        recorder->derives_fields |= rules->renamings[i].part_count > 0;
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
    if (code == REJECT_BAD_VALUE && !utf8_is_valid(cell->text)) why = NOT_UTF8_ADVICE;
    const char *quote = is_text && code == REJECT_BAD_VALUE ? "\"" : "";
    batch_reject(recorder->batch, source, code, "%s %s%.*s%s %s",
                 input_field_name(recorder->rules, field), quote, TEXT_SHOWN(cell->text), quote,
                 why);
}

/* The first empty part of a field that is joined from several columns; or `data` is NULL. */
static struct text find_empty_part(const struct input_rules *rules, const struct record *record,
                                   unsigned field) {
    for (unsigned i = 0, first = 0; i < rules->renaming_count;
         first += rules->renamings[i++].part_count) {
        const struct renaming *renaming = &rules->renamings[i];
        const unsigned all = (1U << renaming->part_count) - 1;
        const unsigned given = record->given_parts >> first & all;
        if (given && given != all && input_field_named(rules, renaming->field) == field)
            return renaming->parts[__builtin_ctz(~given)];
    }
    return (struct text){0};
}

void recorder_reject_missing(const struct recorder *recorder, const struct record *record,
                             struct row_source source, unsigned field) {
    const char *row = recorder->rules->kind == READS_CLICKS ? "click" : "row";
    const char *name = input_field_name(recorder->rules, field);
    const struct text part = find_empty_part(recorder->rules, record, field);
    if (part.data)
        batch_reject(recorder->batch, source, REJECT_MISSING_FIELD,
                     "the %s has no %s, since its part \"%.*s\" is empty", row, name,
                     TEXT_SHOWN(part));
    else
        batch_reject(recorder->batch, source, REJECT_MISSING_FIELD,
                     "the %s has no %s; --field %s=NAME, or the config's fields, can map another "
                     "name or path to it",
                     row, name, name);
}

void recorder_reject_unknown(const struct recorder *recorder, struct row_source source,
                             struct text names) {
    const bool are_several = memmem(names.data, names.size, "\", ", 3);
    const char *it = are_several ? "them" : "it";
    batch_reject(recorder->batch, source, REJECT_UNKNOWN_FIELD,
                 "the %s %.*s %s unknown; %smap %s with --field, or list %s under ignore",
                 are_several ? "fields" : "field", (int)names.size, names.data,
                 are_several ? "are" : "is",
                 recorder->rules->kind == READS_PROFILES
                     ? ""
                     : "what tells keys apart must be a dimension; otherwise ",
                 it, it);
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
    batch_reject(
        recorder->batch, source, REJECT_BAD_VALUE,
        "%s is given twice, as %.*s and as %.*s; name the right column with --field %s=COLUMN, or list the wrong one's name under ignore",
        input_field_name(recorder->rules, repeat->field),
        TEXT_SHOWN(record->cells[repeat->field].text), TEXT_SHOWN(repeat->cell.text),
        input_field_name(recorder->rules, repeat->field));
}
