#include "ingest/parse/json_object.h"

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

static inline bool read_value(struct object_reader *reader, unsigned field) {
    struct cell *cell = record_room(&reader->record, field);
    if (!json_value(&reader->json, cell)) return false;
    record_set(&reader->record, field, cell);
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
    const bool holds_fields = input_has_fields_under(reader->recorder->rules, path);
    if ((is_payload || holds_fields) && nest.depth + 1 < DEEPEST_NESTING && json_take(json, '{'))
        return read_members(reader, (struct nest){holds_fields ? path : TEXT(""), nest.depth + 1});
    struct cell cell;
    if (!json_any_value(json, &cell)) return false;
    const bool is_schema = !nest.depth && names_match(path, TEXT("schema"));
    if (cell.kind == CELL_NULL ? is_schema || holds_fields : is_schema && cell.kind == CELL_NESTED)
        return true;
    struct error ignored;
    json->out_of_memory |= !recorder_ignore(reader->recorder, &reader->record, path, &ignored);
    return true;
}

/* `guess` may be NULL. Otherwise it learns the bytes from `lead` up to the value. */
static bool read_member(struct object_reader *reader, struct nest nest, const char *lead,
                        struct guess *guess) {
    struct json *json = &reader->json;
    char room[LONGEST_PATH + 1];
    struct text name;
    if (!json_name(json, &name)) return false;
    const struct text path = join_path(nest.path, name, room);
    const struct input_rules *rules = reader->recorder->rules;
    const unsigned field = input_field_find(rules, path);
    if (field >= INPUT_FIELDS && input_has_fields_under(rules, path))
        return read_other(reader, nest, path);
    json->at += json->at < json->end && *json->at == ' ';
    const bool is_plain = field != INPUT_UNKNOWN || !(rules->strict || input_reserves(path));
    const struct text bytes = text_between(lead, json->at);
    if (!(field == INPUT_UNKNOWN ? read_other(reader, nest, path) : read_value(reader, field)))
        return false;
    if (guess && is_plain && !memchr(bytes.data, '\n', bytes.size))
        *guess = (struct guess){bytes, field};
    return true;
}

static bool read_members(struct object_reader *reader, struct nest nest) {
    struct json *json = &reader->json;
    for (unsigned position = 0;; position++) {
        const bool guesses = !nest.path.size && position < MOST_GUESSES;
        struct guess *guess = guesses ? &reader->guesses[position] : NULL;
        if (guesses && take_guess(json, guess)) {
            if (!read_value(reader, guess->field)) return false;
            continue;
        }
        const char *const lead = json->at;
        if (json_take(json, '}')) return true;
        if (position > 0 && !json_take(json, ','))
            return json_fail(json, "a comma or a closing brace is missing");
        if (!read_member(reader, nest, lead, guess)) return false;
    }
}

bool object_read(struct object_reader *reader) {
    arena_free(&reader->json.strings);
    record_clear(&reader->record);
    return read_members(reader, (struct nest){TEXT(""), 0});
}
