#include "http/api/request/exact_json.h"

#include "ingest/parse/number.h"
#include "storage/base/buffer.h"
#include "storage/base/numbers.h"

#include <math.h>
#include <stdio.h>

static size_t string_size(struct text text) {
    size_t size = 1;
    while (size < text.size && text.data[size] != '"') size += text.data[size] == '\\' ? 2 : 1;
    return size < text.size ? size + 1 : text.size;
}

static size_t number_size(struct text text, bool *is_whole) {
    size_t size = 1;
    for (*is_whole = true; size < text.size && text.data[size]; size++) {
        if (is_digit(text.data[size])) continue;
        if (!strchr(".eE+-", text.data[size])) break;
        *is_whole = false;
    }
    return size;
}

json_t *exact_json_load(struct text text, size_t flags, json_error_t *failure) {
    struct buffer marked = {0};
    const char *copied = text.data;
    for (size_t size; text.size; text = text_after(text, size)) {
        const char first = text.data[0];
        bool is_whole = true;
        size = first == '"'                      ? string_size(text)
               : is_digit(first) || first == '-' ? number_size(text, &is_whole)
                                                 : 1;
        if (is_whole) continue;
        buffer_add_text(&marked, text_between(copied, text.data));
        buffer_printf(&marked, "[\"%.*s\"]", (int)size, text.data);
        copied = text.data + size;
    }
    struct text whole = text_between(copied, text.data);
    if (marked.size || marked.failed) {
        buffer_add_text(&marked, whole);
        whole = marked.failed ? TEXT("") : buffer_text(&marked);
    }
    json_t *json = json_loadb(whole.data, whole.size, flags, failure);
    buffer_free(&marked);
    return json;
}

struct text exact_json_digits(const json_t *value, char room[AMOUNT_BYTES]) {
    if (json_is_integer(value))
        return (struct text){room, (size_t)snprintf(room, AMOUNT_BYTES, "%" JSON_INTEGER_FORMAT,
                                                    json_integer_value(value))};
    const json_t *text = json_array_size(value) == 1 ? json_array_get(value, 0) : NULL;
    return json_is_string(text) ? json_text(text) : (struct text){0};
}

double exact_json_double(const json_t *value) {
    char room[AMOUNT_BYTES], *end = NULL;
    const struct text digits = exact_json_digits(value, room);
    const double number = digits.size ? strtod(digits.data, &end) : 0;
    return digits.size && end == digits.data + digits.size ? number : NAN;
}

bool exact_json_amount(const json_t *value, unsigned decimals, uint64_t *out) {
    char room[AMOUNT_BYTES];
    const struct text digits =
        json_is_string(value) ? json_text(value) : exact_json_digits(value, room);
    return digits.data && sum_parse(digits, decimals, out);
}

json_t *exact_json_of_amount(uint64_t value, unsigned decimals) {
    const uint64_t scale = power_of_ten(decimals);
    return value % scale ? json_string(amount_text(value, decimals).text)
                         : json_integer((json_int_t)(value / scale));
}
