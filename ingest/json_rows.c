#include "ingest/json_rows.h"

#include "ingest/json.h"

enum { MOST_GUESSES = 32 };

/* A producer writes every row alike. So the bytes that led up to each value of the last row are
 * tried first, which spares scanning and looking up the name (bench: ingest). */
struct guess {
    struct text lead;
    unsigned field;
};

struct parser {
    struct json json;
    struct recorder *recorder;
    struct guess guesses[MOST_GUESSES];
    struct error *err;
};

static bool take_guess(struct json *json, const struct guess *guess) {
    const size_t size = guess->lead.size;
    if (!size || (size_t)(json->end - json->at) < size ||
        !bytes_equal(json->at, guess->lead.data, size))
        return false;
    json->at += size;
    return true;
}

/* Reads up to the next member's value, or past the closing brace, which sets `closed`. */
static bool read_lead(struct parser *parser, unsigned position, unsigned *field, bool *closed) {
    struct json *json = &parser->json;
    const char *const begin = json->at;
    const uint32_t line = json->line;
    struct text name;
    *closed = json_take(json, '}');
    if (*closed) return true;
    if (position > 0 && !json_take(json, ','))
        return json_fail(json, "a comma or a closing brace is missing");
    if (!json_name(json, &name)) return false;
    *field = input_field_find(parser->recorder->schema, name);
    json->out_of_memory |=
        *field == INPUT_UNKNOWN && !recorder_ignore(parser->recorder, name, parser->err);
    const bool rejects_row = *field == INPUT_UNKNOWN && parser->recorder->strict;
    if (position < MOST_GUESSES && json->line == line && !rejects_row)
        parser->guesses[position] = (struct guess){text_between(begin, json->at), *field};
    return true;
}

/* `at` is past the opening brace. */
static bool read_members(struct parser *parser) {
    struct json *json = &parser->json;
    arena_free(&json->strings);
    recorder_begin_row(parser->recorder);
    for (unsigned position = 0;; position++) {
        unsigned field = INPUT_UNKNOWN;
        bool closed = false;
        if (position < MOST_GUESSES && take_guess(json, &parser->guesses[position]))
            field = parser->guesses[position].field;
        else if (!read_lead(parser, position, &field, &closed))
            return false;
        if (closed) return true;
        struct cell *cell = recorder_cell(parser->recorder, field);
        if (!json_value(json, cell)) return false;
        recorder_set(parser->recorder, field, cell);
    }
}

static bool read_object_line(struct parser *parser) {
    struct json *json = &parser->json;
    if (!json_take(json, '{')) return json_fail(json, "it doesn't start with {");
    if (!read_members(parser)) return false;
    while (json->at < json->end && *json->at != '\n' && is_space(*json->at)) json->at++;
    return json->at == json->end || *json->at == '\n' ||
           json_fail(json, "more follows it on the line");
}

static bool finish(struct parser *parser, bool ok) {
    arena_free(&parser->json.strings);
    return parser->json.out_of_memory ? error_nomem(parser->err) : ok;
}

static struct parser parser_for(struct recorder *recorder, struct text body, struct error *err) {
    return (struct parser){.json = {.at = body.data, .end = body.data + body.size, .line = 1},
                           .recorder = recorder,
                           .err = err};
}

bool json_read_lines(struct recorder *recorder, struct text body, uint32_t *line_ends,
                     struct error *err) {
    struct parser parser = parser_for(recorder, body, err);
    struct json *json = &parser.json;
    bool ok = true;
    for (json_skip_space(json); ok && json->at < json->end; json_skip_space(json)) {
        struct text rest = text_between(json->at, json->end);
        const uint32_t line = json->line;
        if (read_object_line(&parser)) {
            ok = recorder_end_row(recorder, line, err);
            continue;
        }
        const struct text bad = text_split(&rest, '\n');
        batch_reject(recorder->batch, line, REJECT_MALFORMED, "not a JSON object, since %s: %.*s",
                     json->fault, TEXT_SHOWN(text_trim(bad)));
        json->at = bad.data + bad.size;
        json->line = line;
    }
    *line_ends = json->line - 1;
    return finish(&parser, ok);
}

static bool read_element(struct parser *parser, uint32_t position) {
    struct json *json = &parser->json;
    struct cell other;
    if (json_take(json, '{')) {
        if (!read_members(parser)) return false;
        json->out_of_memory |= !recorder_end_row(parser->recorder, position, parser->err);
        return !json->out_of_memory;
    }
    if (!json_value(json, &other)) return false;
    batch_reject(parser->recorder->batch, position, REJECT_MALFORMED, "not a JSON object: %.*s",
                 TEXT_SHOWN(other.text));
    return true;
}

static bool read_elements(struct parser *parser) {
    struct json *json = &parser->json;
    json_take(json, '[');
    if (!json_take(json, ']')) {
        uint32_t position = 1;
        do {
            if (!read_element(parser, position++)) return false;
        } while (json_take(json, ','));
        if (!json_take(json, ']')) return json_fail(json, "a comma or the closing ] is missing");
    }
    json_skip_space(json);
    return json->at == json->end || json_fail(json, "more follows its closing ]");
}

bool json_read_array(struct recorder *recorder, struct text body, struct error *err) {
    struct parser parser = parser_for(recorder, body, err);
    return finish(&parser,
                  read_elements(&parser) ||
                      error_set(err, ERR_BAD_BODY, "the JSON array is broken on line %u: %s",
                                parser.json.line, parser.json.fault));
}
