#include "ingest/csv.h"

static struct text read_bare(struct csv *csv) {
    const char *const begin = csv->at, *at = begin;
    while (at < csv->end && *at != ',' && *at != '\n') at++;
    csv->at = at;
    return text_trim(text_between(begin, at));
}

static bool undouble_quotes(struct csv *csv, struct text *cell, struct error *err) {
    char *const plain = arena_allocate(&csv->unquoted, cell->size, err), *out = plain;
    if (!plain) return false;
    for (size_t i = 0; i < cell->size; i += cell->data[i] == '"' ? 2 : 1) *out++ = cell->data[i];
    *cell = text_between(plain, out);
    return true;
}

static bool read_quoted(struct csv *csv, struct text *cell, struct error *err) {
    const char *const begin = csv->at + 1, *at = begin;
    bool doubled = false;
    for (; at < csv->end && (*at != '"' || (csv->end - at > 1 && at[1] == '"')); at++) {
        csv->line += *at == '\n';
        doubled |= *at == '"';
        at += *at == '"';
    }
    *cell = text_between(begin, at);
    csv->ran_out = at == csv->end;
    csv->at = at + !csv->ran_out;
    if (csv->ran_out || read_bare(csv).size)
        csv->fault = "a quote isn't closed at the end of its cell";
    return !doubled || undouble_quotes(csv, cell, err);
}

bool csv_next(struct csv *csv, struct error *err) {
    struct text rest = text_between(csv->at, csv->end);
    const uint32_t line = csv->line;
    csv->cells.count = 0;
    csv->fault = NULL;
    csv->ran_out = false;
    arena_free(&csv->unquoted);
    for (bool more = true; more && !csv->fault;) {
        struct text cell;
        if (csv->at == csv->end || *csv->at != '"')
            cell = read_bare(csv);
        else if (!read_quoted(csv, &cell, err))
            return false;
        if (!list_push(&csv->cells, cell, err)) return false;
        more = csv->at < csv->end && *csv->at++ == ',';
    }
    if (csv->fault) {
        text_split(&rest, '\n');
        csv->at = rest.data ? rest.data : csv->end;
        csv->line = line;
        csv->cells.count = 0;
    }
    csv->line++;
    return true;
}

bool csv_is_blank(const struct csv *csv) {
    for (size_t i = 0; i < csv->cells.count; i++)
        if (csv->cells.items[i].size) return false;
    return !csv->fault;
}

void csv_free(struct csv *csv) {
    free(csv->cells.items);
    arena_free(&csv->unquoted);
}
