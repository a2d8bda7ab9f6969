#include "ingest/parse/json/json_rows.h"

#include "ingest/parse/shape.h"
#include "ingest/parse/slices.h"

static struct row_source source_of(const struct json_rows *rows, struct text text, uint32_t line) {
    return row_source(text, rows->number ? rows->number : line);
}

static bool add_row(struct json_rows *rows, struct text text, uint32_t line, struct error *err) {
    struct record *record = &rows->reader.record;
    if (rows->key && record->present != 1U << INPUT_WATERMARK) record_complete(record, rows->key);
    return recorder_add(rows->reader.recorder, record, source_of(rows, text, line), err);
}

static bool at_line_end(const struct json *json) {
    return json->at == json->end || *json->at == '\n' || *json->at == '\r';
}

/* Firehose writes objects with nothing between them. */
static bool read_object_line(struct object_reader *reader) {
    struct json *json = &reader->json;
    if (!json_take(json, '{')) return json_fail(json, "it doesn't start with {");
    if (!object_read(reader)) return false;
    while (!at_line_end(json) && is_space(*json->at)) json->at++;
    return at_line_end(json) || *json->at == '{' || json_fail(json, "more follows it on the line");
}

/* Objects with nothing between them may all be on one line. */
static bool starts_next_object(const struct json *json, const char *begin) {
    return json->at > begin && json->at[-1] == '}' &&
           text_starts_with(text_between(json->at, json->end), "{\"");
}

static void reject_line(struct json_rows *rows, const char *begin, uint32_t line) {
    struct json *json = &rows->reader.json;
    json->at = begin;
    json->line = line;
    while (!at_line_end(json) && !starts_next_object(json, begin)) json->at++;
    const struct text bad = text_trim(text_between(begin, json->at));
    batch_reject(rows->reader.recorder->batch, source_of(rows, bad, line), REJECT_MALFORMED,
                 "not a JSON object, since %s: %.*s", json->fault, TEXT_SHOWN(bad));
}

/* Files that have been joined may each have begun with a byte order mark. */
static void skip_to_row(struct json *json) {
    for (struct text rest;; json->at = rest.data) {
        json_skip_space(json);
        rest = text_between(json->at, json->end);
        if (!rest.size || rest.data[0] == '{' || !text_skip(&rest, UTF8_BOM)) return;
    }
}

bool json_read_lines(struct json_rows *rows, struct text body, struct error *err) {
    struct json *json = &rows->reader.json;
    object_reader_start(&rows->reader, body);
    bool ok = true;
    for (skip_to_row(json); ok && json->at < json->end; skip_to_row(json)) {
        const char *const begin = json->at;
        const uint32_t line = json->line;
        if (read_object_line(&rows->reader))
            ok = add_row(rows, text_between(begin, json->at), line, err);
        else
            reject_line(rows, begin, line);
    }
    return object_reader_finish(&rows->reader, err) && ok;
}

/* Reads a line with the parser, and then those after it that have the shape. */
static bool read_alike(struct json_rows *rows, struct shape *shape, struct error *err) {
    struct object_reader *reader = &rows->reader;
    struct json *json = &reader->json;
    const char *const begin = json->at;
    const uint32_t line = json->line;
    if (!read_object_line(reader))
        reject_line(rows, begin, line);
    else if (!shape_add_record(shape, reader->recorder, &reader->record,
                               row_source(text_between(begin, json->at), line), json->end, err))
        return false;
    skip_to_row(json);
    struct shaped_lines lines = {
        .at = json->at, .stop = json->end, .end = json->end, .line = json->line};
    const bool ok = shape_read_rows(shape, reader->recorder, &lines, err);
    json->at = lines.at;
    json->line = lines.line;
    return ok;
}

/* Moves `line` from that of the text's start to that of its end. */
static bool read_body_lines(struct recorder *recorder, struct text text, uint32_t *line,
                            struct error *err) {
    struct json_rows rows = {.reader.recorder = recorder};
    struct json *json = &rows.reader.json;
    struct shape shape = {0};
    object_reader_start(&rows.reader, text);
    json->line = *line;
    bool ok = true;
    for (skip_to_row(json); ok && json->at < json->end; skip_to_row(json))
        ok = read_alike(&rows, &shape, err);
    *line = json->line;
    return object_reader_finish(&rows.reader, err) && ok;
}

/* No JSON value has a { right after a }, so a cut there changes the reading of no row. */
static const char *find_cut(const char *at, const char *end) {
    while ((at = memmem(at, (size_t)(end - at), "\n{", 2)) && at[-1] != '}' &&
           (at[-1] != '\r' || at[-2] != '}'))
        at++;
    return at ? at + 1 : end;
}

static bool read_slice(const void *context, struct recorder *recorder, struct text slice,
                       uint32_t *line_ends) {
    (void)context;
    struct error ignored;
    uint32_t line = 1;
    const bool ok = read_body_lines(recorder, slice, &line, &ignored);
    *line_ends = line - 1;
    return ok;
}

bool json_read_sliced(struct recorder *recorder, struct text body, struct pool *helpers,
                      struct error *err) {
    const struct slicing slicing = {.find_cut = find_cut, .read = read_slice};
    uint32_t line = 1;
    return slices_read(&slicing, recorder, helpers, &body, &line, err) &&
           read_body_lines(recorder, body, &line, err);
}

static bool read_element(struct json_rows *rows, uint32_t position, struct error *err) {
    struct json *json = &rows->reader.json;
    json_skip_space(json);
    const char *const begin = json->at;
    if (json_take(json, '{')) {
        if (!object_read(&rows->reader)) return false;
        json->out_of_memory |= !add_row(rows, text_between(begin, json->at), position, err);
        return !json->out_of_memory;
    }
    struct cell other;
    if (!json_any_value(json, &other)) return false;
    const struct text bad = text_between(begin, json->at);
    batch_reject(rows->reader.recorder->batch, source_of(rows, bad, position), REJECT_MALFORMED,
                 "not a JSON object: %.*s", TEXT_SHOWN(bad));
    return true;
}

static bool read_elements(struct json_rows *rows, struct error *err) {
    struct json *json = &rows->reader.json;
    json_take(json, '[');
    if (!json_take(json, ']')) {
        uint32_t position = 1;
        do {
            if (!read_element(rows, position++, err)) return false;
        } while (json_take(json, ','));
        if (!json_take(json, ']')) return json_fail(json, "a comma or the closing ] is missing");
    }
    json_skip_space(json);
    return json->at == json->end || json_fail(json, "more follows its closing ]");
}

bool json_read_array(struct json_rows *rows, struct text body, struct error *err) {
    const struct json *json = &rows->reader.json;
    object_reader_start(&rows->reader, body);
    const bool whole = read_elements(rows, err);
    return object_reader_finish(&rows->reader, err) &&
           (whole || error_set(err, ERR_BAD_BODY, "the JSON array is broken on line %u: %s",
                               json->line, json->fault));
}
