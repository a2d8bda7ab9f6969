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

/* Every text id comes here, so most words are ruled out by their first letter (bench: dimension).
 */
static bool is_one_of(struct text text, const char *const *words) {
    for (; *words; words++)
        if (text.size && ascii_lower(text.data[0]) == **words && text_is_any_case(text, *words))
            return true;
    return false;
}

bool is_dash(struct text text) {
    static const char *const dashes[] = {"-", "--", "---", "–", "—", NULL};
    return is_one_of(text_trim(text), dashes);
}

static bool is_letter_or_space(char c) {
    return (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z') || is_space(c);
}

bool is_total_label(struct text text) {
    static const char *const words[] = {"total",     "totals",      "subtotal",
                                        "sub total", "grand total", NULL};
    size_t end = 0;
    while (end < text.size && is_letter_or_space(text.data[end])) end++;
    if (end < text.size && text.data[end] != ':' && text.data[end] != '(') return false;
    if (!is_one_of(text_trim((struct text){text.data, end}), words)) return false;
    /* "Total: 50% off" is an ad. */
    for (size_t i = end; i < text.size && text.data[end] == ':'; i++)
        if (is_digit(text.data[i])) return false;
    return true;
}

bool id_is_mark(struct text id) {
    static const char *const marks[] = {"n/a", "(not set)", "(none)", "all", NULL};
    id = text_trim(id);
    return id.size && !is_digit(id.data[0]) && !is_digit(id.data[id.size - 1]) &&
           (is_dash(id) || is_one_of(id, marks) || is_total_label(id));
}

/* A JSON number has a point, whatever mark was given. */
const char *cell_as_amount(const struct cell *cell, unsigned decimals, struct number_style style,
                           uint64_t *amount) {
    const bool is_text = cell->kind == CELL_TEXT || cell->kind == CELL_CSV;
    enum number_origin origin = !style.delimiter         ? FROM_JSON
                                : style.delimiter == ';' ? FROM_EUROPEAN_CSV
                                                         : FROM_CSV;
    struct text text = text_trim(cell->text);
    if (is_text && decimals && text.size &&
        !(is_digit(text.data[0]) && is_digit(text.data[text.size - 1]))) {
        const bool currency_follows = is_digit(text.data[0]);
        if (origin == FROM_CSV && currency_follows) origin = FROM_EUROPEAN_CSV;
        text = without_currency(text);
    }
    if (!is_text || !style.decimal_mark)
        return decimals ? amount_parse(text, decimals, origin, amount)
                        : cell_as_count(cell, amount);

    char room[LONGEST_MARKED_NUMBER];
    const char *fault = apply_decimal_mark(&text, style.decimal_mark, room);
    if (fault) return fault;
    if (decimals)
        return amount_parse(text, decimals, style.delimiter ? FROM_CSV : FROM_JSON, amount);
    /* With the mark known, all that is left to doubt in CSV is an exponent that has lost digits. */
    return count_parse(text, style.delimiter && memchr(text.data, '+', text.size), amount);
}
