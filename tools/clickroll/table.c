#include "tools/clickroll/table.h"

#include "http/json_text.h"
#include "storage/base/escape.h"
#include "storage/base/numbers.h"

#include <stdio.h>

struct column {
    const char *name;
    size_t width;
    bool is_numeric;
};

static void format_cell(struct buffer *out, json_t *value) {
    out->size = 0;
    if (json_is_string(value))
        escape_for_terminal(out, json_text(value));
    else if (json_is_integer(value))
        buffer_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (value)
        buffer_add_string(out, json_is_true(value) ? "yes" : json_is_false(value) ? "no" : "-");
}

static size_t count_characters(struct text text) {
    size_t count = 0;
    for (size_t i = 0; i < text.size; i++) count += (text.data[i] & 0xC0) != 0x80;
    return count;
}

static struct column measure_column(json_t *rows, const char *name, struct buffer *cell) {
    struct column column = {name, strlen(name), true};
    for (size_t r = 0; r < json_array_size(rows); r++) {
        json_t *value = json_object_get(json_array_get(rows, r), name);
        format_cell(cell, value);
        column.width = max_u64(column.width, count_characters(buffer_text(cell)));
        column.is_numeric &= !json_is_string(value) && !json_is_boolean(value);
    }
    return column;
}

/* A NULL `row` is the heading. */
static void print_row(json_t *row, const struct column *columns, size_t count,
                      struct buffer *cell) {
    size_t owed_spaces = 0;
    for (const struct column *column = columns; column < columns + count; column++) {
        format_cell(cell, json_object_get(row, column->name));
        const char *text = row ? buffer_string(cell) : column->name;
        const size_t padding = column->width - count_characters(text_of(text));
        if (*text)
            printf("%*s%s", (int)(owed_spaces + (column->is_numeric ? padding : 0)), "", text);
        owed_spaces = 2 + (*text ? column->is_numeric ? 0 : padding : owed_spaces + padding);
    }
    putchar('\n');
}

bool table_print(json_t *rows, struct error *err) {
    json_t *first = json_array_get(rows, 0), *value;
    struct column *columns = allocate(json_object_size(first), sizeof *columns, err);
    if (!columns) return false;
    struct buffer cell = {0};
    const char *name;
    size_t count = 0;
    json_object_foreach(first, name, value) columns[count++] = measure_column(rows, name, &cell);
    if (first) print_row(NULL, columns, count, &cell);
    for (size_t r = 0; r < json_array_size(rows); r++)
        print_row(json_array_get(rows, r), columns, count, &cell);
    const bool ok = buffer_check(&cell, err);
    buffer_free(&cell);
    free(columns);
    return ok;
}
