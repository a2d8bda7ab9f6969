#include "ingest/parse/csv/csv.h"

#include <stdlib.h>

static bool is_line_end(char c) { return c == '\n' || c == '\r'; }

static const char *past_line_end(const char *at, const char *end) {
    at += at < end && *at == '\r';
    return at + (at < end && *at == '\n');
}

struct text csv_take_line(struct text *rest) {
    const char *const begin = rest->data, *const end = begin + rest->size, *at = begin;
    while (at < end && !is_line_end(*at)) at++;
    *rest = text_between(past_line_end(at, end), end);
    return text_between(begin, at);
}

char csv_declared_delimiter(struct text text) {
    text_skip(&text, "\"");
    if (!text_skip(&text, "sep=") && !text_skip(&text, "SEP=")) return 0;
    if (!text.size || is_line_end(text.data[0]) || text.data[0] == '"') return 0;
    return text.data[0];
}

char csv_likeliest_delimiter(struct text line) {
    size_t most = 0;
    char best = ',';
    for (const char *tried = CSV_DELIMITERS; *tried; tried++) {
        size_t count = 0;
        for (size_t i = 0; i < line.size; i++) count += line.data[i] == *tried;
        if (count <= most) continue;
        best = *tried;
        most = count;
    }
    return best;
}

char csv_log_delimiter(struct text rows) {
    struct text line = csv_take_line(&rows);
    while (rows.size && (!line.size || line.data[0] == '#')) line = csv_take_line(&rows);
    return line.size && memchr(line.data, '\t', line.size) ? '\t' : ' ';
}

static struct text read_bare(struct csv *csv) {
    const char *const begin = csv->at, *at = begin;
    while (at < csv->end && *at != csv->delimiter && !is_line_end(*at)) at++;
    csv->at = at;
    return text_trim(text_between(begin, at));
}

/* Inside quotes, `escape` goes before a quote, or before itself. */
static bool starts_escape(const char *at, const char *end, char escape) {
    return *at == escape && end - at > 1 && (at[1] == '"' || at[1] == escape);
}

static bool unescape(struct csv *csv, struct text *cell, char escape, struct error *err) {
    char *const plain = arena_allocate(&csv->unquoted, cell->size, err), *out = plain;
    if (!plain) return false;
    for (const char *at = cell->data, *end = at + cell->size; at < end; *out++ = *at++)
        at += starts_escape(at, end, escape);
    *cell = text_between(plain, out);
    return true;
}

static bool read_quoted(struct csv *csv, struct text *cell, char escape, struct error *err) {
    const char *const begin = csv->at + 1, *at = begin;
    bool escaped = false;
    for (; at < csv->end; at++) {
        const bool escapes = starts_escape(at, csv->end, escape);
        if (*at == '"' && !escapes) break;
        csv->line += is_line_end(*at) && past_line_end(at, csv->end) == at + 1;
        escaped |= escapes;
        at += escapes;
    }
    *cell = text_between(begin, at);
    csv->ran_out |= at == csv->end;
    csv->at = at + (at < csv->end);
    if (at == csv->end || read_bare(csv).size)
        csv->fault = "a quote isn't closed at the end of its cell";
    return !escaped || unescape(csv, cell, escape, err);
}

/* Spreadsheets write ="007" to keep a cell as text. */
static void skip_to_quote(struct csv *csv) {
    const char *at = csv->at;
    while (at < csv->end && *at == ' ' && *at != csv->delimiter) at++;
    at += at < csv->end && *at == '=';
    if (at < csv->end && *at == '"') csv->at = at;
}

static bool read_cells(struct csv *csv, char escape, struct error *err) {
    csv->cells.count = 0;
    csv->fault = NULL;
    for (bool more = true; more && !csv->fault; csv->at += more) {
        struct text cell;
        skip_to_quote(csv);
        if (csv->at == csv->end || *csv->at != '"')
            cell = read_bare(csv);
        else if (!read_quoted(csv, &cell, escape, err))
            return false;
        if (!list_push(&csv->cells, cell, err)) return false;
        if (csv->cells.count > MOST_COLUMNS) csv->fault = "the row has more than 4096 cells";
        more = csv->at < csv->end && *csv->at == csv->delimiter;
    }
    csv->at = past_line_end(csv->at, csv->end);
    return true;
}

/* Spark puts a backslash before a quote, rather than another quote. */
bool csv_next(struct csv *csv, struct error *err) {
    struct text rest = text_between(csv->at, csv->end);
    const uint32_t line = csv->line;
    csv->ran_out = false;
    arena_free(&csv->unquoted);
    for (const char *escape = "\"\\"; *escape; escape++) {
        if (!read_cells(csv, *escape, err)) return false;
        if (!csv->fault) break;
        csv->at = rest.data;
        csv->line = line;
    }
    if (csv->fault) {
        csv_take_line(&rest);
        csv->at = rest.data;
        csv->cells.count = 0;
    }
    csv->ran_out &= csv->fault != NULL;
    csv->line++;
    return true;
}

size_t csv_filled_cells(const struct csv *csv) {
    size_t filled = csv->fault != NULL;
    for (size_t i = 0; i < csv->cells.count; i++) filled += csv->cells.items[i].size > 0;
    return filled;
}

void csv_free(struct csv *csv) {
    free(csv->cells.items);
    arena_free(&csv->unquoted);
}
