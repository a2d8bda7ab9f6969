#include "ingest/parse/csv/csv_rows.h"

#include "ingest/parse/csv/csv_header.h"
#include "ingest/parse/csv/header_advice.h"
#include "ingest/parse/shape.h"
#include "ingest/parse/slices.h"

#include <stdio.h>
#include <stdlib.h>

enum { UNNAMED = INPUT_UNKNOWN + 1 };
#define NO_COLUMN SIZE_MAX

struct table_reader {
    struct recorder *recorder;
    struct csv csv;

    enum header_kind header_kind;
    LIST(struct input_column) columns;
    struct text_list names; /* by column */
    struct arena name_texts;
    size_t named_columns;    /* up to the last that has a name */
    size_t start_column;     /* NO_COLUMN if the time is joined or set, or rows have none */
    size_t id_column;        /* of the id that every row has */
    struct record every_row; /* the unknown names, if the header has any */

    struct shape shape;
    bool after_empty_row;
    const char *footer_denied_to; /* the one-cell rows before this have data after them */
};

static unsigned field_of(const struct table_reader *reader, struct text name) {
    return name.size ? input_field_find(reader->recorder->rules, name) : UNNAMED;
}

static bool add_column(struct table_reader *reader, struct text name, struct error *err) {
    struct input_column column = input_column_find(reader->recorder->rules, name);
    char numbered[32];
    if (name.size) {
        reader->named_columns = reader->columns.count + 1;
    } else {
        snprintf(numbered, sizeof numbered, "column %zu", reader->columns.count + 1);
        name = text_of(numbered);
        column = (struct input_column){.field = UNNAMED};
    }
    return list_push(&reader->columns, column, err) && text_copy(&reader->name_texts, &name, err) &&
           list_push(&reader->names, name, err) &&
           (column.field != INPUT_UNKNOWN ||
            recorder_ignore(reader->recorder, &reader->every_row, name, err));
}

/* Passes over the columns whose field a setting takes from another, even where that one is empty.
 */
static void drop_overridden(struct table_reader *reader) {
    uint32_t mapped = 0;
    struct input_column *const columns = reader->columns.items;
    for (size_t i = 0; i < reader->columns.count; i++)
        if (columns[i].renaming && columns[i].renaming->is_for_file)
            mapped |= 1U << columns[i].field;
    for (size_t i = 0; i < reader->columns.count; i++)
        if (mapped >> columns[i].field & 1 &&
            !(columns[i].renaming && columns[i].renaming->is_for_file))
            columns[i] =
                (struct input_column){.field = INPUT_PASSED_OVER, .parts = columns[i].parts};
}

static bool has_column(const struct table_reader *reader, struct text name) {
    for (size_t i = 0; i < reader->names.count; i++)
        if (names_match(reader->names.items[i], name)) return true;
    return false;
}

static bool is_set(const struct input_rules *rules, struct text field) {
    for (size_t i = 0; i < rules->constant_count; i++)
        if (rules->constants[i].field == input_field_named(rules, field)) return true;
    return false;
}

/* With a misspelt name, the field would come from a column that has a built-in spelling. */
static bool check_mapped_columns(const struct table_reader *reader, struct error *err) {
    const struct input_rules *rules = reader->recorder->rules;
    for (size_t i = 0; i < rules->renaming_count; i++) {
        const struct renaming *renaming = &rules->renamings[i];
        if (!renaming->is_for_file || (renaming->name.size && has_column(reader, renaming->name)))
            continue;
        if (is_set(rules, renaming->field)) continue; /* the name is a folder's */
        if (!renaming->part_count)
            return refuse_mapping(renaming->field, renaming->name, &reader->names, err);
        for (unsigned p = 0; p < renaming->part_count; p++)
            if (!has_column(reader, renaming->parts[p]))
                return refuse_mapping(renaming->field, renaming->parts[p], &reader->names, err);
    }
    return true;
}

static bool read_header(struct table_reader *reader, struct error *err) {
    for (size_t i = 0; i < reader->csv.cells.count; i++)
        if (!add_column(reader, reader->csv.cells.items[i], err)) return false;
    drop_overridden(reader);
    const unsigned id_field = reader->recorder->rules->kind == READS_PROFILES ? ID_ACCOUNT : ID_AD;
    reader->start_column = reader->id_column = NO_COLUMN;
    for (size_t i = 0; i < reader->columns.count; i++) {
        const struct input_column *column = &reader->columns.items[i];
        if (column->field == INPUT_START && !column->parts) reader->start_column = i;
        if (column->field == id_field) reader->id_column = i;
    }
    return check_mapped_columns(reader, err);
}

static bool starts_with_word(struct text text, const char *lower_case) {
    const size_t size = strlen(lower_case);
    return text.size >= size && text_is_any_case((struct text){text.data, size}, lower_case);
}

static bool is_total_row(const struct table_reader *reader) {
    const struct text_list *cells = &reader->csv.cells;
    size_t first = 0;
    while (first < cells->count && !cells->items[first].size) first++;
    if (first == cells->count || !(starts_with_word(cells->items[first], "total") ||
                                   starts_with_word(cells->items[first], "grand total")))
        return false;
    /* Where no column has a time to tell by, a row of data may start with such a name. */
    if (reader->start_column == NO_COLUMN) {
        const bool has_id = reader->id_column < cells->count && reader->id_column != first;
        const struct text id = has_id ? cells->items[reader->id_column] : TEXT("");
        return has_id ? !id.size || id_is_mark(id) : is_total_label(cells->items[first]);
    }
    /* Any cell, since a row of data with too many or too few may have its time elsewhere. */
    const bool in_place = cells->count == reader->columns.count;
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
    struct table_reader ahead = {.start_column = reader->start_column,
                                 .id_column = reader->id_column};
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

static bool check_same_header(const struct table_reader *reader, uint32_t line, struct error *err) {
    const struct text_list *cells = &reader->csv.cells;
    bool is_same = cells->count == reader->columns.count;
    for (size_t i = 0; is_same && i < cells->count; i++) {
        const struct input_column *column = &reader->columns.items[i];
        is_same = names_match(cells->items[i], reader->names.items[i]) ||
                  (!column->parts && field_of(reader, cells->items[i]) == column->field);
    }
    return is_same ||
           error_set(err, ERR_BAD_BODY,
                     reader->header_kind == HEADER_GIVEN
                         ? "line %u is a header, with other columns than --columns gives"
                         : "line %u is a second header, with other columns than the first; send "
                           "the files one by one",
                     line);
}

/* In a web server's log, a line that starts with # is a remark, or the header again. */
static bool read_remark(struct table_reader *reader, struct error *err) {
    struct csv *csv = &reader->csv;
    struct text rest = text_between(csv->at, csv->end);
    const struct text remark = csv_take_line(&rest);
    const uint32_t line = csv->line++;
    csv->at = rest.data;
    return !text_starts_with(remark, LOG_HEADER_MARK) ||
           (csv_read_log_header(csv, remark, err) && check_same_header(reader, line, err));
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
    *found = names_make_header(reader->recorder->rules, cells);
    reader->recorder->has_repeated_header |= *found && reader->header_kind == HEADER_ROW;
    return !*found || check_same_header(reader, line, err);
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
                     reader->columns.count, TEXT_SHOWN(row));
}

/* A first column of numbers with no name is an index, as pandas writes it. */
static bool note_unnamed(struct table_reader *reader, struct record *record, size_t column,
                         const struct cell *cell, struct error *err) {
    struct recorder *recorder = reader->recorder;
    const struct text name = reader->names.items[column];
    const bool is_given = reader->header_kind == HEADER_GIVEN;
    if (!is_given && column == 0 && text_to_u64(cell->text, &(uint64_t){0})) return true;
    /* It may tell totals apart, though a click that is archived keeps only what has a name. */
    if (recorder->rules->kind == READS_TOTALS &&
        !recorder_keep_other(recorder, INPUT_UNKNOWN, name, cell, err))
        return false;
    return is_given || field_of(reader, name) == INPUT_PASSED_OVER ||
           recorder_ignore(recorder, record, name, err);
}

static struct cell cell_of(const struct table_reader *reader, struct text text) {
    struct cell cell = {CELL_CSV, text, 0};
    if (means_unknown(text) || (reader->header_kind == HEADER_OF_LOG && text_is(text, "-")))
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
    return start && reader->start_column != NO_COLUMN && reader->header_kind != HEADER_OF_LOG &&
           start->text.data == reader->csv.cells.items[reader->start_column].data &&
           strchr(CSV_DELIMITERS, reader->csv.delimiter) && !text_skip(&row, UTF8_BOM);
}

/* A stray quote makes one cell out of the end of its row and the start of a later one. If both rows
 * have one in the same column, the result is valid CSV, and the rows between would be lost. */
static bool has_swallowed_row(const struct table_reader *reader, struct text row) {
    if (reader->start_column == NO_COLUMN) return false;
    for (csv_take_line(&row); row.size;) {
        size_t cells = 0;
        bool has_time = false;
        for (struct text line = csv_take_line(&row); line.data; cells++) {
            const struct text cell = text_trim(text_split(&line, reader->csv.delimiter));
            has_time |= cells == reader->start_column && instant_is_written(cell);
        }
        if (has_time && cells == reader->columns.count) return true;
    }
    return false;
}

static bool add_row(struct table_reader *reader, struct row_source source, struct error *err) {
    const struct text_list *cells = &reader->csv.cells;
    while (reader->header_kind == HEADER_GIVEN && reader->columns.count < cells->count)
        if (!add_column(reader, TEXT(""), err)) return false;
    if (cells->count < reader->named_columns || cells->count > reader->columns.count) {
        reject_shape(reader, source);
        return true;
    }
    if (reader->csv.line > source.line + 1 &&
        has_swallowed_row(reader, (struct text){source.text, source.size})) {
        batch_reject(
            reader->recorder->batch, source, REJECT_MALFORMED,
            "a quote opens a cell that takes in rows of data, over %u lines; if it is part of "
            "the text, write it twice, in a cell that is quoted",
            reader->csv.line - source.line);
        return true;
    }
    struct record record;
    record_clear(&record);
    record_complete(&record, &reader->every_row);
    reader->recorder->others.count = 0;
    for (size_t i = 0; i < cells->count; i++) {
        const struct input_column *column = &reader->columns.items[i];
        struct cell *cell = record_room(&record, column->field);
        *cell = cell_of(reader, cells->items[i]);
        record_set_column(&record, column, cell);
        if (column->field < INPUT_FIELDS) continue;
        if (column->field == UNNAMED
                ? cell->text.size && !note_unnamed(reader, &record, i, cell, err)
                : !recorder_keep_other(reader->recorder, column->field, reader->names.items[i],
                                       cell, err))
            return false;
    }
    recorder_finish_record(reader->recorder, &record);
    if (!may_give_shape(reader, &record, (struct text){source.text, source.size}))
        return recorder_add(reader->recorder, &record, source, err);
    return shape_add_record(&reader->shape, reader->recorder, &record, source, reader->csv.end,
                            err);
}

static bool read_row(struct table_reader *reader, struct error *err) {
    struct csv *csv = &reader->csv;
    const char *const begin = csv->at;
    const uint32_t line = csv->line;
    if (reader->header_kind == HEADER_OF_LOG && *begin == '#') return read_remark(reader, err);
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

/* With no header, the columns grow as rows come, so slices can't share them. */
static bool read_sliced(struct table_reader *reader, struct pool *helpers, struct error *err) {
    if (reader->header_kind == HEADER_GIVEN) helpers = NULL;
    const struct slicing slicing = {.find_cut = find_cut, .read = read_slice, .context = reader};
    struct csv *csv = &reader->csv;
    struct text rest = text_between(csv->at, csv->end);
    if (!slices_read(&slicing, reader->recorder, helpers, &rest, &csv->line, err)) return false;
    csv->at = rest.data;
    return read_rows(reader, csv->end, err);
}

bool csv_read_rows(struct recorder *recorder, struct text body, struct pool *helpers,
                   struct error *err) {
    struct table_reader reader = {.recorder = recorder, .footer_denied_to = body.data};
    bool ok = csv_find_header(recorder->rules, body, &reader.csv, &reader.header_kind, err);
    recorder->header = text_between(body.data, reader.csv.at);
    ok = ok && read_header(&reader, err) &&
         (recorder->rules->kind != READS_REPORTS ||
          check_report_header(recorder->rules, body, &reader.csv, err)) &&
         read_sliced(&reader, helpers, err);
    free(reader.columns.items);
    free(reader.names.items);
    arena_free(&reader.name_texts);
    csv_free(&reader.csv);
    return ok;
}
