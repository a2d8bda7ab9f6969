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
    splitter->lines_before += count_lines((struct text){splitter->pending.data, size});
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
                     splitter->lines_before + json->line, json->fault);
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

static bool cut_array(const struct splitter *splitter, struct text text, enum cut cut,
                      struct part *part, struct error *err) {
    struct json json = {.at = text.data, .end = text.data + text.size, .line = 1};
    part->opening = TEXT("[");
    part->closing = TEXT("]");
    part->ends_array = splitter->past_array_end;
    for (bool first = !splitter->past_first_element; !part->ends_array; first = false) {
        part->ends_array = !first && json_take(&json, ']');
        if (!part->ends_array && !take_element(&json, first, part, err)) break;
        part->taken = (size_t)(json.at - text.data);
        arena_free(&json.strings);
    }
    arena_free(&json.strings);
    if (part->ends_array) {
        json_skip_space(&json);
        part->taken = (size_t)(json.at - text.data);
        json.fault = "more follows its closing ]";
    }
    /* A fault may only mean that the rest is still to come, unless a line end has come after it. */
    const bool certain = cut == CUT_AT_END || memchr(json.at, '\n', (size_t)(json.end - json.at));
    return part->taken || !certain || broken_array(splitter, &json, err);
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

bool splitter_cut(struct splitter *splitter, size_t most_bytes, enum cut cut, struct part *part,
                  struct error *err) {
    part->opening = part->rows = part->closing = TEXT("");
    part->taken = part->element_lines.count = 0;
    part->ends_array = part->opens_with_reject = false;
    if (splitter->in_skipped_line) splitter_skip_line(splitter);
    if (splitter->format == BODY_EMPTY && !learn_format(splitter, cut, err)) return false;
    struct text text = buffer_text(&splitter->pending);
    if (splitter->format == BODY_EMPTY || !text.size) return true;
    if (text.size > most_bytes) cut = CUT_FULL;
    text.size = min_u64(text.size, most_bytes);
    if (splitter->format == BODY_JSON_ARRAY) return cut_array(splitter, text, cut, part, err);

    part->opening = buffer_text(&splitter->header);
    if (cut == CUT_AT_END)
        part->taken = text.size;
    else if (splitter->format == BODY_JSON_LINES)
        part->taken = cut_json_lines(text, cut);
    else if (!cut_csv(text, cut, false, &part->taken, err))
        return false;
    part->rows = (struct text){text.data, part->taken};
    part->opens_with_reject = splitter->format == BODY_JSON_LINES &&
                              body_sniff(&(struct text){text.data, part->taken}) != BODY_JSON_LINES;
    if (part->opens_with_reject) part->opening = TEXT(JSON_LINES_OPENING);
    return true;
}

uint64_t splitter_file_line(const struct splitter *splitter, const struct part *part,
                            uint64_t line) {
    if (line - 1 < part->element_lines.count) line = part->element_lines.items[line - 1];
    return splitter->lines_before + line - count_lines(part->opening);
}

void splitter_drop(struct splitter *splitter, const struct part *part) {
    splitter->past_first_element |= part->taken > 0;
    splitter->past_array_end = part->ends_array;
    drop_bytes(splitter, part->taken);
}

bool splitter_check_end(const struct splitter *splitter, struct error *err) {
    return splitter->format != BODY_JSON_ARRAY || splitter->past_array_end ||
           error_set(err, ERR_BAD_BODY, "the JSON array has no closing ]");
}

void splitter_free(struct splitter *splitter) {
    buffer_free(&splitter->pending);
    buffer_free(&splitter->header);
}
