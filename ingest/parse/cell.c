#include "ingest/parse/cell.h"

#include "storage/base/numbers.h"
#include "storage/model/id.h"

static bool all_digits(struct text text) {
    for (size_t i = 0; i < text.size; i++)
        if (!is_digit(text.data[i])) return false;
    return true;
}

const char *cell_as_id(const struct cell *cell, struct text *id) {
    *id = cell->text;
    if (cell->kind == CELL_INTEGER) return NULL;
    const char *fault = id_tidy(id, cell->kind == CELL_CSV);
    if (!fault && cell->kind != CELL_TEXT && cell->kind != CELL_CSV && !all_digits(*id))
        fault = "is not an id, which is a whole number from 0 up, or text";
    return fault ? fault : text_fault(*id, true);
}

const char *cell_as_value(const struct cell *cell, struct text *value) {
    *value = text_trim(cell->text);
    if (means_unknown(*value)) *value = TEXT("");
    return cell->kind == CELL_NESTED ? "is not text" : text_fault(*value, false);
}

const char *cell_as_truth(const struct cell *cell, bool *truth) {
    static const char *const words[] = {"false", "true", "0", "1", "f", "t", "0.0", "1.0"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        *truth = i % 2;
        if (text_is_any_case(cell->text, words[i])) return NULL;
    }
    return "is not true, false, 1 or 0";
}
