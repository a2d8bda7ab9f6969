#include "ingest/parse/json/json_object.h"

#include "ingest/parse/json/connect_decimals.h"

#include <stdio.h>

enum { LONGEST_PATH = 255 };

/* Where an object lies in its row. An envelope's payload has the empty path, as the row has. */
struct nest {
    struct text path;
    unsigned depth;
};

void object_reader_start(struct object_reader *reader, struct text text) {
    reader->json.at = text.data;
    reader->json.end = text.data + text.size;
    reader->json.line = 1;
}

bool object_reader_finish(struct object_reader *reader, struct error *err) {
    arena_free(&reader->json.strings);
    return !reader->json.out_of_memory || error_nomem(err);
}

static inline bool take_guess(struct json *json, const struct guess *guess) {
    const size_t size = guess->lead.size;
    if (!size || (size_t)(json->end - json->at) < size ||
        !bytes_equal(json->at, guess->lead.data, size))
        return false;
    json->at += size;
    return true;
}

static const struct input_rules *rules_of(const struct object_reader *reader) {
    return reader->has_standard_names ? &reader->standard_rules : reader->recorder->rules;
}

static void keep_other(struct object_reader *reader, unsigned field, struct text name,
                       const struct cell *cell) {
    struct error ignored;
    reader->json.out_of_memory |=
        !recorder_keep_other(reader->recorder, field, name, cell, &ignored);
}

static inline bool read_value(struct object_reader *reader, const struct input_column *column,
                              struct text name) {
    const unsigned field = column->field;
    struct cell *cell = record_room(&reader->record, field);
    if (!json_value(&reader->json, cell)) return false;
    record_set_column(&reader->record, column, cell);
    if (field >= INPUT_FIELDS && reader->recorder->keeps_others)
        keep_other(reader, field, name, cell);
    return true;
}

static struct text join_path(struct text path, struct text name, char room[LONGEST_PATH + 1]) {
    if (!path.size) return name;
    const int size = snprintf(room, LONGEST_PATH + 1, "%.*s.%.*s", (int)path.size, path.data,
                              (int)min_u64(name.size, LONGEST_PATH), name.data);
    return (struct text){room, min_u64((size_t)size, LONGEST_PATH)};
}

static bool read_members(struct object_reader *reader, struct nest nest);

/* Reads the value of a member whose name is no field's. */
static bool read_other(struct object_reader *reader, struct nest nest, struct text path) {
    struct json *json = &reader->json;
    const bool is_payload = !nest.depth && names_match(path, TEXT("payload"));
    const bool is_schema = !nest.depth && names_match(path, TEXT("schema"));
    const bool holds_fields = input_has_fields_under(rules_of(reader), path);
    /* A schema that is listed under `ignore` never comes here, but its payload does. */
    reader->may_have_schema |= is_schema || (is_payload && rules_of(reader)->ignored.count);
    if ((is_payload || holds_fields) && nest.depth + 1 < DEEPEST_NESTING && json_take(json, '{'))
        return read_members(reader, (struct nest){holds_fields ? path : TEXT(""), nest.depth + 1});
    struct cell cell;
    if (!json_any_value(json, &cell)) return false;
    if (cell.kind == CELL_NULL ? is_schema || holds_fields : is_schema && cell.kind == CELL_NESTED)
        return true;
    struct error ignored;
    json->out_of_memory |= !recorder_ignore(reader->recorder, &reader->record, path, &ignored);
    keep_other(reader, INPUT_UNKNOWN, path, &cell);
    return true;
}

/* `guess` may be NULL. Otherwise it learns the bytes from `lead` up to the value. */
static bool read_member(struct object_reader *reader, struct nest nest, const char *lead,
                        struct guess *guess) {
    struct json *json = &reader->json;
    char room[LONGEST_PATH + 1];
    struct text name;
    if (!json_name(json, &name)) return false;
    struct text path = join_path(nest.path, name, room);
    struct error ignored;
    if (nest.path.size && reader->recorder->keeps_others &&
        !text_copy(&json->strings, &path, &ignored)) {
        json->out_of_memory = true;
        return json_fail(json, "memory ran out");
    }
    const struct input_rules *rules = rules_of(reader);
    const struct input_column column = input_column_find(rules, path);
    const unsigned field = column.field;
    /* An object such as `event` may hold fields, though its name is a trait's. */
    if (field >= FIRST_TRAIT && input_has_fields_under(rules, path)) {
        json_skip_space(json);
        const bool is_trait = field < INPUT_FIELDS && json->at < json->end && *json->at != '{';
        return is_trait ? read_value(reader, &column, path) : read_other(reader, nest, path);
    }
    json->at += json->at < json->end && *json->at == ' ';
    const bool is_plain = field != INPUT_UNKNOWN || !(rules->strict || input_reserves(path));
    const struct text bytes = text_between(lead, json->at);
    if (!(field == INPUT_UNKNOWN ? read_other(reader, nest, path)
                                 : read_value(reader, &column, path)))
        return false;
    /* A name that had escapes lies in memory that goes with this row. */
    if (guess && is_plain && !memchr(bytes.data, '\n', bytes.size) &&
        !memchr(bytes.data, '\\', bytes.size))
        *guess = (struct guess){.lead = bytes, .name = name, .column = column};
    return true;
}

static bool read_members(struct object_reader *reader, struct nest nest) {
    struct json *json = &reader->json;
    for (unsigned position = 0;; position++) {
        const bool guesses = !nest.path.size && position < MOST_GUESSES;
        struct guess *guess = guesses ? &reader->guesses[position] : NULL;
        if (guesses && take_guess(json, guess)) {
            if (!read_value(reader, &guess->column, guess->name)) return false;
            continue;
        }
        const char *const lead = json->at;
        if (json_take(json, '}')) return true;
        if (position > 0 && !json_take(json, ','))
            return json_fail(json, "a comma or a closing brace is missing");
        if (!read_member(reader, nest, lead, guess)) return false;
    }
}

static void take_standard_names_mark(struct object_reader *reader) {
    struct text rest = text_between(reader->json.at, reader->json.end);
    const bool is_marked =
        rest.size > 1 && rest.data[1] == 's' && text_skip(&rest, STANDARD_NAMES_MARK);
    reader->json.at = rest.data;
    if (is_marked == reader->has_standard_names) return;
    reader->has_standard_names = is_marked;
    reader->standard_rules = input_rules_standard(*reader->recorder->rules);
    memset(reader->guesses, 0, sizeof reader->guesses);
}

/* Reads `row` again if it has Kafka Connect's decimals, from a copy that has numbers for them. */
static bool reread_decimals(struct object_reader *reader, struct text row) {
    struct json *json = &reader->json;
    if (!connect_decimals_named(row)) return true;
    if (!connect_decimals_rewrite(json, &row)) return false;
    const struct json after = *json;
    object_reader_start(reader, row);
    reader->recorder->others.count = 0;
    record_clear(&reader->record);
    const bool ok = read_members(reader, (struct nest){TEXT(""), 0});
    memset(reader->guesses, 0, sizeof reader->guesses); /* they point into the copy */
    json->at = after.at;
    json->end = after.end;
    json->line = after.line;
    return ok;
}

static inline bool read_row(struct object_reader *reader) {
    const char *const begin = reader->json.at;
    reader->may_have_schema = false;
    return read_members(reader, (struct nest){TEXT(""), 0}) &&
           (!reader->may_have_schema ||
            reread_decimals(reader, text_between(begin, reader->json.at)));
}

bool object_read(struct object_reader *reader) {
    if (reader->recorder->rules->kind == READS_CLICKS) take_standard_names_mark(reader);
    reader->recorder->others.count = 0;
    arena_free(&reader->json.strings);
    record_clear(&reader->record);
    if (!read_row(reader)) return false;
    if (!reader->has_standard_names) recorder_finish_record(reader->recorder, &reader->record);
    return true;
}
