#include "ingest/splitter.h"

#include "ingest/csv.h"
#include "ingest/json.h"

#include <inttypes.h>

/* Goes before a part whose own first lines are too broken to be taken for JSON. The server rejects
 * it, on a line that is none of the file's. */
#define JSON_LINES_OPENING "{}\n"

static uint64_t count_lines(struct text text) {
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

static void drop_bytes(struct splitter *splitter, size_t size) {
    splitter->place.lines_before += count_lines((struct text){splitter->pending.data, size});
    buffer_consume(&splitter->pending, size);
}

static size_t through_last_line_end(struct text text) {
    const char *last = memrchr(text.data, '\n', text.size);
    return last ? (size_t)(last + 1 - text.data) : 0;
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
    return cut == CUT_FULL ? whole_lines : 0;
}

/* Sets `size` to that of the whole records, or with `header_only` to the end of the first that
 * isn't blank. */
static bool cut_csv(struct text text, enum cut cut, bool header_only, size_t *size,
                    struct error *err) {
    text.size = through_last_line_end(text);
    *size = header_only ? 0 : text.size;
    if (!header_only && !memchr(text.data, '"', text.size)) return true;
    struct csv csv = csv_over(text);
    bool ok = true;
    for (*size = 0; ok && csv.at < csv.end;) {
        ok = csv_next(&csv, err);
        if (csv.ran_out && (*size || cut == CUT_PAUSED))
            break; /* the quote may close in bytes that are still to come */
        if (header_only && csv_is_blank(&csv)) continue;
        *size = (size_t)(csv.at - text.data);
        if (header_only) break;
    }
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

static bool learn_format(struct splitter *splitter, enum cut cut, struct error *err) {
    struct text text = buffer_text(&splitter->pending);
    if (cut == CUT_PAUSED && !through_last_line_end(text)) return true;
    const enum body_format format = body_sniff(&text);
    drop_bytes(splitter, splitter->pending.size - (format == BODY_EMPTY ? 0 : text.size));
    if (format == BODY_CSV) {
        size_t size;
        if (!cut_csv(buffer_text(&splitter->pending), CUT_FULL, true, &size, err)) return false;
        if (size == splitter->pending.size && cut == CUT_AT_END)
            size = 0; /* the server judges a lone header */
        buffer_add(&splitter->header, splitter->pending.data, size);
        drop_bytes(splitter, size);
    }
    splitter->format = format;
    return buffer_check(&splitter->header, err);
}

bool splitter_skip_line(struct splitter *splitter) {
    if (splitter->format == BODY_JSON_ARRAY) return false;
    struct text rest = buffer_text(&splitter->pending);
    text_split(&rest, '\n');
    splitter->in_skipped_line = !rest.data;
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
    else if (!cut_csv(text, cut, false, size, err))
        return false;
    part->rows = (struct text){text.data, *size};
    part->opens_with_reject = splitter->format == BODY_JSON_LINES &&
                              body_sniff(&(struct text){text.data, *size}) != BODY_JSON_LINES;
    if (part->opens_with_reject) part->opening = TEXT(JSON_LINES_OPENING);
    return true;
}

bool splitter_take(struct splitter *splitter, size_t most_bytes, enum cut cut, struct part *part,
                   struct error *err) {
    part->opening = part->rows = part->closing = TEXT("");
    part->bytes.size = part->element_lines.count = 0;
    part->opens_with_reject = false;
    if (splitter->in_skipped_line) splitter_skip_line(splitter);
    if (splitter->format == BODY_EMPTY && !learn_format(splitter, cut, err)) return false;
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

uint64_t part_file_line(const struct part *part, uint64_t line) {
    if (line - 1 < part->element_lines.count) line = part->element_lines.items[line - 1];
    return part->place.lines_before + line - count_lines(part->opening);
}

void part_free(struct part *part) {
    buffer_free(&part->bytes);
    free(part->element_lines.items);
}
