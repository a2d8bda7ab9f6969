#include "ingest/parse/csv_rows.h"

#include "ingest/parse/csv.h"
#include "ingest/parse/shape.h"
#include "ingest/parse/slices.h"

#include <stdio.h>
#include <stdlib.h>

enum { UNNAMED = INPUT_UNKNOWN + 1 };

struct table_reader {
    struct recorder *recorder;
    struct csv csv;

    struct text header;
    LIST(unsigned) fields;  /* by column */
    struct text_list names; /* by column, if the recorder keeps other fields */
    struct arena name_texts;
    size_t named_columns; /* up to the last that has a name */
    size_t start_column, account_column;
    struct record every_row; /* the unknown name, if the header has one */

    struct shape shape;
    bool after_empty_row;
    const char *footer_denied_to; /* the one-cell rows before this have data after them */
};

static unsigned field_of(const struct table_reader *reader, struct text name) {
    return name.size ? input_field_find(reader->recorder->rules, name) : UNNAMED;
}

static bool reads_profiles(const struct table_reader *reader) {
    return reader->recorder->rules->kind == READS_PROFILES;
}

/* A header names the ad and the time; one of profiles, the account and something else. */
static bool is_header(const struct table_reader *reader) {
    const struct text_list *cells = &reader->csv.cells;
    uint32_t named = 0;
    for (size_t i = 0; i < cells->count; i++) named |= 1U << field_of(reader, cells->items[i]);
    if (reads_profiles(reader))
        return named >> ID_ACCOUNT & 1 &&
               __builtin_popcount(named & ((1U << INPUT_FIELDS) - 1)) > 1;
    if (reader->recorder->rules->time_is_optional) named |= 1U << INPUT_START;
    return named >> ID_AD & named >> INPUT_START & 1;
}

/* Whether some text looks like a row of data, whatever its delimiter. */
static bool looks_like_data(struct text text) {
    for (const char *tried = CSV_DELIMITERS "|"; *tried; tried++) {
        unsigned cells = 0, times = 0, counts = 0;
        for (struct text rest = text; rest.data; cells++) {
            struct text cell = text_trim(text_split(&rest, *tried));
            if (text_skip(&cell, "\"") && cell.size) cell.size--;
            const bool is_time = instant_is_written(cell);
            times += is_time;
            counts += !is_time && text_to_u64(cell, &(uint64_t){0});
        }
        if (cells >= 3 && times && counts) return true;
    }
    return false;
}

static size_t count_delimiters(struct text line, char delimiter) {
    size_t count = 0;
    for (size_t i = 0; i < line.size; i++) count += line.data[i] == delimiter;
    return count;
}

/* Sorting a file puts its header last, and its rows must not pass for titles. */
static bool check_titles(const struct table_reader *reader, struct text titles, struct error *err) {
    const char delimiter = reader->csv.delimiter;
    for (uint32_t number = 1; titles.size; number++) {
        const struct text line = csv_take_line(&titles);
        if (count_delimiters(line, delimiter) == count_delimiters(reader->header, delimiter) &&
            looks_like_data(line))
            return error_set(err, ERR_BAD_BODY,
                             "line %u is a row of data, but is above the header: %.*s", number,
                             TEXT_SHOWN(line));
    }
    return true;
}

/* Tries each line with each delimiter, and leaves the header as the record last read. */
static bool find_header(struct table_reader *reader, struct text body, struct error *err) {
    const char declared[] = {csv_declared_delimiter(body), 0};
    struct csv *csv = &reader->csv;
    struct text rest = body;
    for (uint32_t line = 1; rest.size && line <= MOST_LINES_TO_HEADER;
         line++, csv_take_line(&rest)) {
        for (const char *tried = *declared ? declared : CSV_DELIMITERS; *tried; tried++) {
            csv->at = rest.data;
            csv->line = line;
            csv->delimiter = *tried;
            if (!csv_next(csv, err)) return false;
            reader->header = text_trim(text_between(rest.data, csv->at));
            if (is_header(reader))
                return check_titles(reader, text_between(body.data, rest.data), err);
        }
    }
    const struct text first = csv_take_line(&body);
    if (reads_profiles(reader))
        return error_set(err, ERR_BAD_BODY,
                         "this is neither JSON nor CSV with a header that names account and one of "
                         "campaign, ad, name, tz or currency, split by , ; or tab; it starts: %.*s",
                         TEXT_SHOWN(first));
    return error_set(
        err, ERR_BAD_BODY,
        "this is neither JSON nor CSV with a header that names ad and %s, split by , ; "
        "or tab (the config's fields can map other names%s); it starts: %.*s",
        input_field_name(reader->recorder->rules, INPUT_START),
        reader->recorder->rules->kind == READS_CLICKS
            ? ", and totals need no rollup"
            : ", and raw clicks need clickroll rollup, or POST /v1/clicks",
        TEXT_SHOWN(first));
}

static bool keep_name(struct table_reader *reader, struct text name, struct error *err) {
    return !reader->recorder->keeps_others ||
           (text_copy(&reader->name_texts, &name, err) && list_push(&reader->names, name, err));
}

static bool read_header(struct table_reader *reader, struct error *err) {
    const struct text_list *names = &reader->csv.cells;
    for (size_t i = 0; i < names->count; i++) {
        const unsigned field = field_of(reader, names->items[i]);
        if (field != UNNAMED) reader->named_columns = i + 1;
        if (field == INPUT_START) reader->start_column = i;
        if (field == ID_ACCOUNT) reader->account_column = i;
        if (!list_push(&reader->fields, field, err) || !keep_name(reader, names->items[i], err) ||
            (field == INPUT_UNKNOWN &&
             !recorder_ignore(reader->recorder, &reader->every_row, names->items[i], err)))
            return false;
    }
    return true;
}

/* A profile has no time to tell it from a total row, and its name may start with "Total". */
static bool names_an_account(const struct table_reader *reader) {
    const struct text_list *cells = &reader->csv.cells;
    if (reader->account_column >= cells->count) return false;
    struct text account = cells->items[reader->account_column];
    return account.size && !text_is_any_case(text_trim(text_split(&account, ':')), "total");
}

static bool is_total_row(const struct table_reader *reader) {
    const struct text_list *cells = &reader->csv.cells;
    size_t first = 0;
    while (first < cells->count && !cells->items[first].size) first++;
    if (first == cells->count || cells->items[first].size < 5 ||
        !text_is_any_case((struct text){cells->items[first].data, 5}, "total"))
        return false;
    if (reads_profiles(reader)) return !names_an_account(reader);
    /* Any cell, since a row of data with too many or too few may have its time elsewhere. */
    const bool in_place = cells->count == reader->fields.count;
    for (size_t i = 0; i < cells->count; i++)
        if ((!in_place || i == reader->start_column) && instant_is_written(cells->items[i]))
            return false;
    return true;
}

static bool could_be_footer(const struct csv *csv) {
    const size_t filled = csv_filled_cells(csv);
    for (size_t i = 0; filled == 1 && i < csv->cells.count; i++)
        if (looks_like_data(csv->cells.items[i])) return false;
    return filled <= 1 && !csv->fault;
}

/* Looks past a one-cell row: it is the footer if nothing but such rows follow. */
static bool starts_footer(struct table_reader *reader, bool *found, struct error *err) {
    *found = false;
    if (reader->csv.at <= reader->footer_denied_to || !could_be_footer(&reader->csv)) return true;
    struct csv rest =
        csv_over(text_between(reader->csv.at, reader->csv.end), reader->csv.delimiter);
    struct table_reader ahead = {.recorder = reader->recorder,
                                 .account_column = reader->account_column};
    bool ok = true;
    for (*found = true; ok && *found && rest.at < rest.end;) {
        ok = csv_next(&rest, err);
        ahead.csv = rest;
        *found = could_be_footer(&rest) || is_total_row(&ahead);
    }
    reader->footer_denied_to = rest.at;
    csv_free(&rest);
    return ok;
}

/* Files that have been joined each bring a header. Under another, rows would be misread. */
static bool check_for_header(struct table_reader *reader, uint32_t line, bool *found,
                             struct error *err) {
    struct text_list *cells = &reader->csv.cells;
    *found = false;
    for (size_t i = 0; i < cells->count; i++)
        if (cells->items[i].size && is_digit(cells->items[i].data[0])) return true;
    if (cells->count && text_skip(&cells->items[0], UTF8_BOM) &&
        text_skip(&cells->items[0], "\"") && cells->items[0].size)
        cells->items[0].size--;
    *found = is_header(reader);
    bool is_same = cells->count == reader->fields.count;
    for (size_t i = 0; *found && is_same && i < cells->count; i++)
        is_same = field_of(reader, cells->items[i]) == reader->fields.items[i];
    return !*found || is_same ||
           error_set(err, ERR_BAD_BODY,
                     "line %u is a second header, with other columns than the first; send the "
                     "files one by one",
                     line);
}

static void reject_shape(const struct table_reader *reader, struct row_source source) {
    const struct csv *csv = &reader->csv;
    const struct text row = {source.text, source.size};
    if (csv->fault)
        batch_reject(reader->recorder->batch, source, REJECT_MALFORMED, "%s: %.*s", csv->fault,
                     TEXT_SHOWN(row));
    else
        batch_reject(reader->recorder->batch, source, REJECT_MALFORMED,
                     "the row has %zu cells, but the header has %zu: %.*s", csv->cells.count,
                     reader->fields.count, TEXT_SHOWN(row));
}

/* A first column of numbers with no name is an index, as pandas writes it. */
static bool note_unnamed(struct table_reader *reader, struct record *record, size_t column,
                         struct error *err) {
    char name[32];
    snprintf(name, sizeof name, "column %zu", column + 1);
    return (column == 0 && text_to_u64(reader->csv.cells.items[0], &(uint64_t){0})) ||
           field_of(reader, text_of(name)) == INPUT_PASSED_OVER ||
           recorder_ignore(reader->recorder, record, text_of(name), err);
}

static struct cell cell_of(struct text text) {
    struct cell cell = {CELL_CSV, text, 0};
    if (means_unknown(text))
        cell.kind = CELL_NULL;
    else if (text.size <= 18 && text.data[0] != '0' && text_to_u64(text, &cell.integer))
        cell.kind = CELL_INTEGER;
    return cell;
}

/* A row of the same shape is sure to be data if its time is in the column that is_total_row looks
 * at. An odd delimiter could be part of a number, and check_for_header may strip a byte order mark.
 */
static bool may_give_shape(const struct table_reader *reader, const struct record *record,
                           struct text row) {
    const struct cell *start = record_cell(record, INPUT_START);
    return start && start->text.data == reader->csv.cells.items[reader->start_column].data &&
           strchr(CSV_DELIMITERS "|", reader->csv.delimiter) && !text_skip(&row, UTF8_BOM);
}

static bool add_row(struct table_reader *reader, struct row_source source, struct error *err) {
    const struct text_list *cells = &reader->csv.cells;
    if (cells->count < reader->named_columns || cells->count > reader->fields.count) {
        reject_shape(reader, source);
        return true;
    }
    struct record record;
    record_clear(&record);
    record_complete(&record, &reader->every_row);
    reader->recorder->others.count = 0;
    for (size_t i = 0; i < cells->count; i++) {
        const unsigned field = reader->fields.items[i];
        struct cell *cell = record_room(&record, field);
        *cell = cell_of(cells->items[i]);
        record_set(&record, field, cell);
        const bool is_other = field >= INPUT_FIELDS && field != UNNAMED && reader->names.count;
        if (is_other &&
            !recorder_keep_other(reader->recorder, field, reader->names.items[i], cell, err))
            return false;
        if (field == UNNAMED && cell->text.size && !note_unnamed(reader, &record, i, err))
            return false;
    }
    if (!may_give_shape(reader, &record, (struct text){source.text, source.size}))
        return recorder_add(reader->recorder, &record, source, err);
    return shape_add_record(&reader->shape, reader->recorder, &record, source, reader->csv.end,
                            err);
}

static bool read_row(struct table_reader *reader, struct error *err) {
    struct csv *csv = &reader->csv;
    const char *const begin = csv->at;
    const uint32_t line = csv->line;
    if (!csv_next(csv, err)) return false;
    const size_t filled = csv_filled_cells(csv);
    bool in_footer = false;
    if (filled == 1 && reader->after_empty_row && !starts_footer(reader, &in_footer, err))
        return false;
    if (in_footer) csv->at = csv->end;
    reader->after_empty_row = !filled || (reader->after_empty_row && is_total_row(reader));

    struct text row = text_between(begin, csv->at);
    while (row.size && (row.data[row.size - 1] == '\n' || row.data[row.size - 1] == '\r'))
        row.size--;
    if (!filled || in_footer || is_total_row(reader)) return true;
    bool repeats_header;
    return check_for_header(reader, line, &repeats_header, err) &&
           (repeats_header || add_row(reader, row_source(row, line), err));
}

/* Reads the rows that start before `stop`. */
static bool read_rows(struct table_reader *reader, const char *stop, struct error *err) {
    struct csv *csv = &reader->csv;
    reader->shape.delimiter = reader->recorder->delimiter = csv->delimiter;
    while (csv->at < stop) {
        if (!read_row(reader, err)) return false;
        if (reader->after_empty_row) continue;
        struct shaped_lines lines = {
            .at = csv->at, .stop = stop, .end = csv->end, .line = csv->line};
        if (!shape_read_rows(&reader->shape, reader->recorder, &lines, err)) return false;
        csv->at = lines.at;
        csv->line = lines.line;
    }
    return true;
}

static const char *find_cut(const char *from, const char *end) {
    const char *line_end = memchr(from, '\n', (size_t)(end - from));
    return line_end ? line_end + 1 : end;
}

/* The slice sees the rest of the body, so a quoted line break or a footer takes it past its end. */
static bool read_slice(const void *context, struct recorder *recorder, struct text slice,
                       uint32_t *line_ends) {
    struct table_reader reader = *(const struct table_reader *)context;
    const char *const stop = slice.data + slice.size;
    reader.recorder = recorder;
    reader.csv = csv_over(text_between(slice.data, reader.csv.end), reader.csv.delimiter);
    struct error ignored;
    const bool ok = read_rows(&reader, stop, &ignored);
    *line_ends = reader.csv.line - 1;
    csv_free(&reader.csv);
    return ok && reader.csv.at == stop && (!reader.after_empty_row || stop == reader.csv.end);
}

static bool read_sliced(struct table_reader *reader, struct pool *helpers, struct error *err) {
    const struct slicing slicing = {.find_cut = find_cut, .read = read_slice, .context = reader};
    struct csv *csv = &reader->csv;
    struct text rest = text_between(csv->at, csv->end);
    if (!slices_read(&slicing, reader->recorder, helpers, &rest, &csv->line, err)) return false;
    csv->at = rest.data;
    return read_rows(reader, csv->end, err);
}

bool csv_read_rows(struct recorder *recorder, struct text body, struct pool *helpers,
                   struct error *err) {
    struct table_reader reader = {
        .recorder = recorder, .csv = csv_over(body, 0), .footer_denied_to = body.data};
    const bool ok = find_header(&reader, body, err) && read_header(&reader, err) &&
                    read_sliced(&reader, helpers, err);
    free(reader.fields.items);
    free(reader.names.items);
    arena_free(&reader.name_texts);
    csv_free(&reader.csv);
    return ok;
}
