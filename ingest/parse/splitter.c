#include "ingest/parse/splitter.h"

#include "ingest/parse/csv/csv_header.h"
#include "ingest/parse/json/json.h"

#include <inttypes.h>

/* Has no effect, but goes before a part whose first lines are too broken to pass for JSON. */
#define JSON_LINES_OPENING "{\"watermark\":0}\n"

static uint64_t count_line_feeds(struct text text) {
    enum { STEP = 128 }; /* so that the compiler counts in byte lanes (bench: ingest) */
    uint64_t lines = 0;
    for (; text.size >= STEP; text = text_after(text, STEP)) {
        uint8_t found = 0;
        for (size_t i = 0; i < STEP; i++) found = (uint8_t)(found + (text.data[i] == '\n'));
        lines += found;
    }
    for (size_t i = 0; i < text.size; i++) lines += text.data[i] == '\n';
    return lines;
}

uint64_t count_lines(struct text text) {
    uint64_t lines = count_line_feeds(text);
    const char *const end = text.data + text.size;
    for (const char *at = text.data; (at = memchr(at, '\r', (size_t)(end - at))); at++)
        lines += end - at < 2 || at[1] != '\n';
    return lines;
}

static void drop_bytes(struct splitter *splitter, size_t size) {
    splitter->place.lines_before +=
        count_lines((struct text){buffer_text(&splitter->pending).data, size});
    buffer_consume(&splitter->pending, size);
}

/* A CR at the very end may be the first half of a line end. */
static size_t through_last_line_end(struct text text) {
    size_t size = text.size - (text.size && text.data[text.size - 1] == '\r');
    while (size && text.data[size - 1] != '\n' && text.data[size - 1] != '\r') size--;
    return size;
}

/* For a line of objects with nothing between them. Returns the end of the last that is whole. */
static size_t cut_glued_objects(struct text text) {
    struct json json = {.at = text.data, .end = text.data + text.size};
    size_t size = 0;
    for (struct cell object;
         json.at < json.end && *json.at == '{' && json_any_value(&json, &object);
         json_skip_space(&json)) {
        size = (size_t)(json.at - text.data);
        arena_free(&json.strings);
    }
    arena_free(&json.strings);
    return size;
}

/* An object may run over several lines, so a line that ends one is the best place to stop. */
static size_t cut_json_lines(struct text text, enum cut cut) {
    const size_t whole_lines = through_last_line_end(text);
    for (size_t size = whole_lines; size > 0;
         size = through_last_line_end((struct text){text.data, size - 1})) {
        const size_t begin = through_last_line_end((struct text){text.data, size - 1});
        const struct text line = text_trim((struct text){text.data + begin, size - begin});
        if (line.size && line.data[line.size - 1] == '}' && !is_space(text.data[begin]))
            return size;
    }
    return cut != CUT_FULL ? 0 : whole_lines ? whole_lines : cut_glued_objects(text);
}

/* Sets `size` to the end of the last whole record that has several cells, since the empty and
 * one-cell rows of a footer must stay together. Without quotes, only the end need be read. */
static bool cut_csv(struct text text, char delimiter, enum cut cut, size_t *size,
                    struct error *err) {
    enum { TAIL_BYTES = 16 << 10 };
    text.size = through_last_line_end(text);
    const bool skips = text.size > TAIL_BYTES && !memchr(text.data, '"', text.size);
    *size = skips ? through_last_line_end((struct text){text.data, text.size - TAIL_BYTES}) : 0;
    struct csv csv = csv_over(text_after(text, *size), delimiter);
    size_t whole = *size;
    bool ok = true;
    while (ok && csv.at < csv.end) {
        ok = csv_next(&csv, err);
        if (csv.ran_out && (whole || cut == CUT_PAUSED))
            break; /* the quote may close in bytes that are still to come */
        whole = (size_t)(csv.at - text.data);
        if (csv_filled_cells(&csv) > 1) *size = whole;
    }
    if (!*size && cut == CUT_FULL) *size = whole;
    csv_free(&csv);
    return ok;
}

static bool broken_array(const struct splitter *splitter, const struct json *json,
                         struct error *err) {
    return error_set(err, ERR_BAD_BODY, "the JSON array is broken on line %" PRIu64 ": %s",
                     splitter->place.lines_before + json->line, json->fault);
}

/* Steps over the [ or the comma before an element, and the element. */
static bool take_element(struct json *json, bool first, struct part *part, struct error *err) {
    struct cell element;
    if (!json_take(json, first ? '[' : ','))
        return json_fail(json, "a comma or the closing ] is missing");
    json_skip_space(json);
    if (first && json->at < json->end && *json->at == ']') return true;
    const char *const begin = json->at;
    const uint32_t line = json->line;
    if (!json_value(json, &element)) return false;
    if (json->at == json->end) return json_fail(json, "it ends too soon");
    part->rows = text_between(part->element_lines.count ? part->rows.data : begin, json->at);
    return list_push(&part->element_lines, line, err) || json_fail(json, "memory ran out");
}

static bool cut_array(struct splitter *splitter, struct text text, enum cut cut, struct part *part,
                      size_t *size, struct error *err) {
    struct json json = {.at = text.data, .end = text.data + text.size, .line = 1};
    struct file_place *place = &splitter->place;
    part->opening = TEXT("[");
    part->closing = TEXT("]");
    while (!place->past_array_end) {
        place->past_array_end = place->past_first_element && json_take(&json, ']');
        if (!place->past_array_end && !take_element(&json, !place->past_first_element, part, err))
            break;
        place->past_first_element = true;
        *size = (size_t)(json.at - text.data);
        arena_free(&json.strings);
    }
    arena_free(&json.strings);
    if (place->past_array_end) {
        json_skip_space(&json);
        *size = (size_t)(json.at - text.data);
        json.fault = "more follows its closing ]";
    }
    /* A fault may only mean that the rest is still to come, unless a line end has come after it. */
    const bool certain = cut == CUT_AT_END || memchr(json.at, '\n', (size_t)(json.end - json.at));
    return *size || !certain || broken_array(splitter, &json, err);
}

static void learn_format(struct splitter *splitter, enum cut cut) {
    struct text text = buffer_text(&splitter->pending);
    if (cut == CUT_PAUSED && !through_last_line_end(text)) return;
    splitter->format = body_sniff(&text, splitter->has_no_header);
    splitter->delimiter =
        csv_likeliest_delimiter(csv_take_line(&(struct text){text.data, text.size}));
    drop_bytes(splitter, splitter->pending.size - (splitter->format == BODY_EMPTY ? 0 : text.size));
}

/* Leaves the header empty only while it may be still to come. */
static bool learn_header(struct splitter *splitter, enum cut cut, struct error *err) {
    struct text text = buffer_text(&splitter->pending);
    if (cut != CUT_AT_END) text.size = through_last_line_end(text);
    error_format(err, ERR_BAD_BODY, "it is neither JSON nor CSV with a header");
    struct text rest = text;
    for (unsigned number = 0; rest.size && number < MOST_LINES_TO_HEADER; number++) {
        const struct text line = csv_take_line(&rest), lines = text_between(text.data, rest.data);
        if (!text_trim(line).size) continue;
        if (splitter->judge(splitter->context, lines, err)) {
            splitter->delimiter = csv_declared_delimiter(text);
            if (!splitter->delimiter && text_starts_with(line, LOG_HEADER_MARK))
                splitter->delimiter = csv_log_delimiter(rest);
            if (!splitter->delimiter) splitter->delimiter = csv_likeliest_delimiter(line);
            if (!buffer_set(&splitter->header, lines, err)) return false;
            drop_bytes(splitter, lines.size);
            return true;
        }
        if (err->code != ERR_BAD_BODY) return false;
    }
    return cut == CUT_PAUSED && !rest.size;
}

bool splitter_skip_line(struct splitter *splitter) {
    if (splitter->format == BODY_JSON_ARRAY) return false;
    struct text rest = buffer_text(&splitter->pending);
    splitter->in_skipped_line = csv_take_line(&rest).size == splitter->pending.size;
    drop_bytes(splitter, splitter->pending.size - rest.size);
    return true;
}

static bool find_part(struct splitter *splitter, struct text text, enum cut cut, struct part *part,
                      size_t *size, struct error *err) {
    if (splitter->format == BODY_JSON_ARRAY) return cut_array(splitter, text, cut, part, size, err);
    part->opening = buffer_text(&splitter->header);
    if (cut == CUT_AT_END)
        *size = text.size;
    else if (splitter->format == BODY_JSON_LINES)
        *size = cut_json_lines(text, cut);
    else if (!cut_csv(text, splitter->delimiter, cut, size, err))
        return false;
    part->rows = (struct text){text.data, *size};
    if (splitter->format == BODY_JSON_LINES &&
        body_sniff(&(struct text){text.data, *size}, false) != BODY_JSON_LINES)
        part->opening = TEXT(JSON_LINES_OPENING);
    return true;
}

bool splitter_take(struct splitter *splitter, size_t most_bytes, enum cut cut, struct part *part,
                   struct error *err) {
    part_clear(part, splitter->place);
    if (splitter->in_skipped_line) splitter_skip_line(splitter);
    if (splitter->format == BODY_EMPTY) learn_format(splitter, cut);
    const bool goes_whole = cut == CUT_AT_END && splitter->pending.size <= most_bytes;
    if (splitter->format == BODY_CSV && !splitter->header.size && !goes_whole &&
        !splitter->has_no_header) {
        if (!learn_header(splitter, cut, err)) return false;
        if (!splitter->header.size) return true;
    }
    const struct text text = buffer_text(&splitter->pending);
    if (splitter->format == BODY_EMPTY || !text.size) return true;

    size_t size = 0;
    part->place = splitter->place;
    if (!find_part(splitter, (struct text){text.data, min_u64(text.size, most_bytes)},
                   text.size > most_bytes ? CUT_FULL : cut, part, &size, err))
        return false;
    if (!size) return true;
    buffer_swap(&splitter->pending, &part->bytes);
    buffer_add_text(&splitter->pending, text_after(text, size));
    part->bytes.size = size;
    splitter->place.lines_before += count_lines(buffer_text(&part->bytes));
    return buffer_check(&splitter->pending, err);
}

bool splitter_put_back(struct splitter *splitter, struct part *part, struct error *err) {
    splitter->place = part->place;
    buffer_add_text(&part->bytes, buffer_text(&splitter->pending));
    buffer_swap(&splitter->pending, &part->bytes);
    part->bytes.size = 0;
    return buffer_check(&splitter->pending, err);
}

bool splitter_check_end(const struct splitter *splitter, struct error *err) {
    return splitter->format != BODY_JSON_ARRAY || splitter->place.past_array_end ||
           error_set(err, ERR_BAD_BODY, "the JSON array has no closing ]");
}

void splitter_free(struct splitter *splitter) {
    buffer_free(&splitter->pending);
    buffer_free(&splitter->header);
}

void part_clear(struct part *part, struct file_place place) {
    part->opening = part->rows = part->closing = TEXT("");
    part->bytes.size = part->element_lines.count = 0;
    part->place = place;
}

uint64_t part_file_line(const struct part *part, uint64_t line) {
    if (line - 1 < part->element_lines.count) line = part->element_lines.items[line - 1];
    return part->place.lines_before + line - count_lines(part->opening);
}

void part_free(struct part *part) {
    buffer_free(&part->bytes);
    free(part->element_lines.items);
}
