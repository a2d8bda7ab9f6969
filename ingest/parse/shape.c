#include "ingest/parse/shape.h"

/* Fewer bytes than this hold too few rows for a shape to pay. */
enum { FEWEST_BYTES_LEFT = 2048 };

static struct glue glue_between(const char *begin, const char *end) {
    struct glue glue = {.text = text_between(begin, end)};
    const size_t size = min_u64(glue.text.size, sizeof glue.words);
    memcpy(glue.words, begin, size);
    memset(glue.masks, 0xFF, size);
    return glue;
}

/* The field among `fields` whose value comes first in the row. */
static unsigned first_field(const struct record *record, uint32_t fields) {
    unsigned first = (unsigned)__builtin_ctz(fields);
    for (; fields; fields &= fields - 1) {
        const unsigned field = (unsigned)__builtin_ctz(fields);
        if ((uintptr_t)record->cells[field].text.data < (uintptr_t)record->cells[first].text.data)
            first = field;
    }
    return first;
}

/* In CSV, digits are text like any other, and only an id or a measure gains from their value. */
static bool is_read_as_digits(const struct shape *shape, unsigned field, const struct cell *cell) {
    if (field >= INPUT_MEASURES) return true;
    return cell->kind == CELL_INTEGER && (field < ID_KINDS || !shape->delimiter);
}

/* A window's end is left in the glue, so the parser sees each that differs from the last. */
static uint32_t stored_fields(const struct record *record) {
    return record->present & ((1U << INPUT_WATERMARK) - 1);
}

/* With no escape and no line break, every value lies in the row as it is. */
static bool is_plain(const struct record *record, struct text row) {
    if (record->has_repeat || record_cell(record, INPUT_WATERMARK)) return false;
    for (uint32_t fields = stored_fields(record); fields; fields &= fields - 1) {
        const struct cell *cell = &record->cells[__builtin_ctz(fields)];
        const bool is_amount = cell->kind == CELL_NUMBER && __builtin_ctz(fields) >= INPUT_MEASURES;
        if ((cell->kind != CELL_INTEGER && cell->kind != CELL_TEXT && cell->kind != CELL_CSV &&
             !is_amount) ||
            (uintptr_t)cell->text.data - (uintptr_t)row.data >= row.size)
            return false;
    }
    return !memchr(row.data, '\\', row.size) && !memchr(row.data, '\n', row.size) &&
           !memchr(row.data, '\r', row.size);
}

/* At least two bytes follow the row. */
static void learn(struct shape *shape, const struct record *record, struct text row,
                  size_t batch_row) {
    const char *const end = row.data + row.size, *at = row.data;
    const size_t line_end_size = 1 + (size_t)(*end == '\r');
    if (end[line_end_size - 1] != '\n' || !is_plain(record, row)) return;
    shape->count = 0;
    for (uint32_t fields = stored_fields(record); fields;) {
        const unsigned field = first_field(record, fields);
        const struct cell *cell = &record->cells[field];
        shape->steps[shape->count++] =
            (struct shape_step){.lead = glue_between(at, cell->text.data),
                                .field = field,
                                .is_digits = is_read_as_digits(shape, field, cell)};
        at = cell->text.data + cell->text.size;
        fields &= ~(1U << field);
    }
    shape->ending = glue_between(at, end + line_end_size);
    shape->line_end_size = line_end_size;
    shape->present = record->present;
    shape->reach = row.size + (size_t)(shape->count + 1) * SHAPE_VALUE_REACH;
    shape->batch_row = batch_row;
}

/* One odd row doesn't replace the shape, and rows that are never alike are tried ever less often.
 */
bool shape_add_record(struct shape *shape, struct recorder *recorder, const struct record *record,
                      struct row_source source, const char *end, struct error *err) {
    if (!recorder->shaped_handler) return recorder_add(recorder, record, source, err);
    const size_t batch_row = recorder->batch->rows.count;
    if (!recorder_add(recorder, record, source, err)) return false;
    const uint64_t misses = ++shape->misses;
    const bool is_due = misses > 1 && !(misses & (misses - 1));
    if (is_due && recorder->batch->rows.count > batch_row &&
        end - (source.text + source.size) >= FEWEST_BYTES_LEFT)
        learn(shape, record, (struct text){source.text, source.size}, batch_row);
    return true;
}
