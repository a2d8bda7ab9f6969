#include "tools/clickroll/print/table.h"

#include "http/api/request/exact_json.h"
#include "storage/base/numbers.h"
#include "storage/base/text/escape.h"

#include <stdio.h>
#include <utf8proc.h>

enum { BATCH_ROWS = 10000 };

struct table_column {
    const char *name;
    size_t width;
    bool is_numeric;
};

static void format_cell(struct buffer *out, json_t *value) {
    char room[AMOUNT_BYTES];
    const struct text digits = exact_json_digits(value, room);
    out->size = 0;
    if (json_is_string(value))
        escape_for_terminal(out, json_text(value));
    else if (digits.data)
        escape_for_terminal(out, digits);
    else if (value)
        buffer_add_string(out, json_is_true(value) ? "yes" : json_is_false(value) ? "no" : "-");
}

/* In columns of a terminal: a Chinese character takes two, and a combining accent none. */
static size_t text_width(struct text text) {
    size_t width = 0;
    while (text.size) {
        utf8proc_int32_t character;
        const utf8proc_ssize_t size =
            utf8proc_iterate((const uint8_t *)text.data, (utf8proc_ssize_t)text.size, &character);
        width += size > 1 ? (size_t)utf8proc_charwidth(character) : 1;
        text = text_after(text, size > 1 ? (size_t)size : 1);
    }
    return width;
}

static void fit_column(struct table_column *column, json_t *rows, struct buffer *cell) {
    for (size_t r = 0; r < json_array_size(rows); r++) {
        json_t *value = json_object_get(json_array_get(rows, r), column->name);
        format_cell(cell, value);
        column->width = max_u64(column->width, text_width(buffer_text(cell)));
        column->is_numeric &= !json_is_string(value) && !json_is_boolean(value);
    }
}

/* A NULL `row` is the heading. */
static void print_row(json_t *row, const struct table_column *columns, size_t count,
                      struct buffer *cell) {
    size_t owed_spaces = 0;
    for (const struct table_column *column = columns; column < columns + count; column++) {
        format_cell(cell, json_object_get(row, column->name));
        const char *text = row ? buffer_string(cell) : column->name;
        const size_t padding = column->width - text_width(text_of(text));
        if (*text)
            printf("%*s%s", (int)(owed_spaces + (column->is_numeric ? padding : 0)), "", text);
        owed_spaces = 2 + (*text ? column->is_numeric ? 0 : padding : owed_spaces + padding);
    }
    putchar('\n');
}

static bool name_columns(struct table_printer *table, json_t *first, struct error *err) {
    struct table_column *column = allocate(json_object_size(first), sizeof *column, err);
    if (!column) return false;
    table->columns = column;
    table->first = json_incref(first);
    const char *name;
    json_t *value;
    json_object_foreach(first, name, value) {
        *column++ = (struct table_column){.name = name, .width = strlen(name), .is_numeric = true};
    }
    return true;
}

static bool print_batch(struct table_printer *table, json_t *rows, struct error *err) {
    if (!json_array_size(rows)) return true;
    const bool needs_heading = !table->columns;
    if (needs_heading && !name_columns(table, json_array_get(rows, 0), err)) return false;
    const size_t count = json_object_size(table->first);
    struct buffer cell = {0};
    for (size_t i = 0; i < count; i++) fit_column(&table->columns[i], rows, &cell);
    if (needs_heading) print_row(NULL, table->columns, count, &cell);
    for (size_t r = 0; r < json_array_size(rows); r++)
        print_row(json_array_get(rows, r), table->columns, count, &cell);
    const bool ok = buffer_check(&cell, err);
    buffer_free(&cell);
    return ok;
}

bool table_print(json_t *rows, struct error *err) {
    struct table_printer table = {0};
    const bool ok = print_batch(&table, rows, err);
    table_free(&table);
    return ok;
}

bool table_add(struct table_printer *table, json_t *row, struct error *err) {
    if (!table->waiting) table->waiting = json_array();
    if (json_array_append_new(table->waiting, row) != 0) return error_nomem(err);
    return json_array_size(table->waiting) < BATCH_ROWS || table_flush(table, err);
}

bool table_flush(struct table_printer *table, struct error *err) {
    const bool ok = print_batch(table, table->waiting, err);
    json_array_clear(table->waiting);
    return ok;
}

void table_free(struct table_printer *table) {
    json_decref(table->waiting);
    json_decref(table->first);
    free(table->columns);
}
