#include "ingest/parse/json/json.h"

static bool take_hex4(struct text *in, uint32_t *unit) {
    *unit = 0;
    for (size_t i = 0; i < 4; i++) {
        int digit = i < in->size ? hex_digit(in->data[i]) : -1;
        if (digit < 0) return false;
        *unit = 16 * *unit + (uint32_t)digit;
    }
    *in = text_after(*in, 4);
    return true;
}

/* Half a surrogate pair comes out as bytes that aren't UTF-8, and is refused if it is used. */
static char *unescape_unit(struct text *in, char *out) {
    uint32_t point, low;
    if (!take_hex4(in, &point)) return NULL;
    struct text rest = *in;
    if (point >> 10 == 0xD800 >> 10 && text_skip(&rest, "\\u") && take_hex4(&rest, &low) &&
        low >> 10 == 0xDC00 >> 10) {
        point = 0x10000 + ((point & 0x3FF) << 10 | (low & 0x3FF));
        *in = rest;
    }
    return utf8_encode(out, point);
}

/* `text` doesn't end inside an escape's first two bytes. */
static bool unescape(struct json *json, struct text *text) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    struct error ignored;
    char *const plain = arena_allocate(&json->strings, text->size, &ignored), *out = plain;
    json->out_of_memory |= !plain;
    for (struct text in = *text; out && in.size;) {
        const bool escaped = text_skip(&in, "\\");
        const char c = in.data[0], *letter = memchr(letters, c, sizeof letters - 1);
        in = text_after(in, 1);
        if (!escaped)
            *out++ = c;
        else if (letter)
            *out++ = meanings[letter - letters];
        else
            out = c == 'u' ? unescape_unit(&in, out) : NULL;
    }
    if (out) *text = text_between(plain, out);
    return out || json_fail(json, "a string has a bad escape");
}

/* `at` is past the opening quote. */
static bool read_string(struct json *json, struct text *text) {
    const char *at = json_find_special(json->at, json->end);
    bool escaped = false;
    while (json->end - at > 1 && *at == '\\' && at[1] != '\n') {
        escaped = true;
        at = json_find_special(at + 2, json->end);
    }
    if (at == json->end || *at != '"')
        return json_fail(json, "a string isn't closed, or holds a control character");
    *text = text_between(json->at, at);
    json->at = at + 1;
    return !escaped || unescape(json, text);
}

static bool skip_one_of(struct json *json, char a, char b) {
    const bool found = json->at < json->end && (*json->at == a || *json->at == b);
    json->at += found;
    return found;
}

static size_t skip_digits(struct json *json, uint64_t *value) {
    const char *const begin = json->at, *at = begin;
    uint64_t sum = 0;
    for (; at < json->end && is_digit(*at); at++) sum = 10 * sum + (uint64_t)(*at - '0');
    *value = sum;
    json->at = at;
    return (size_t)(at - begin);
}

static bool read_number(struct json *json, struct cell *cell) {
    const bool negative = skip_one_of(json, '-', '-');
    const char *const first = json->at;
    const size_t digits = skip_digits(json, &cell->integer);
    bool sound = digits == 1 || (digits > 1 && *first != '0');
    uint64_t ignored;
    if (skip_one_of(json, '.', '.')) sound &= skip_digits(json, &ignored) > 0;
    if (skip_one_of(json, 'e', 'E')) {
        skip_one_of(json, '+', '-');
        sound &= skip_digits(json, &ignored) > 0;
    }
    cell->kind =
        !negative && digits <= 18 && json->at == first + digits ? CELL_INTEGER : CELL_NUMBER;
    return sound || json_fail(json, "a number is malformed");
}

static bool read_word(struct json *json, struct cell *cell) {
    struct text rest = text_between(json->at, json->end);
    cell->kind = text_skip(&rest, "null") ? CELL_NULL : CELL_BOOLEAN;
    if (cell->kind != CELL_NULL && !text_skip(&rest, "true") && !text_skip(&rest, "false"))
        return json_fail(json, "a value is missing");
    json->at = rest.data;
    return true;
}

static bool read_value(struct json *json, struct cell *cell, unsigned depth);

static bool skip_nested(struct json *json, unsigned depth) {
    if (depth == DEEPEST_NESTING) return json_fail(json, "it is nested too deeply");
    const char closer = *json->at++ == '{' ? '}' : ']';
    if (json_take(json, closer)) return true;
    do {
        struct cell inner;
        if ((closer == '}' && !json_name(json, &inner.text)) ||
            !read_value(json, &inner, depth + 1))
            return false;
    } while (json_take(json, ','));
    return json_take(json, closer) || json_fail(json, "a comma or a closing bracket is missing");
}

static bool read_value(struct json *json, struct cell *cell, unsigned depth) {
    json_skip_space(json);
    const char *const begin = json->at;
    if (begin == json->end) return json_fail(json, "it ends too soon");
    bool ok;
    if (*begin == '"') {
        json->at++;
        cell->kind = CELL_TEXT;
        return read_string(json, &cell->text);
    }
    if (is_digit(*begin) || *begin == '-') {
        ok = read_number(json, cell);
    } else if (*begin == '{' || *begin == '[') {
        cell->kind = CELL_NESTED;
        ok = skip_nested(json, depth);
    } else {
        ok = read_word(json, cell);
    }
    cell->text = text_between(begin, json->at);
    return ok;
}

bool json_any_value(struct json *json, struct cell *cell) { return read_value(json, cell, 1); }

static bool lacks(struct json *json, const char *fault) {
    return json_fail(json, json->at == json->end ? "it ends too soon" : fault);
}

bool json_name(struct json *json, struct text *name) {
    if (!json_take(json, '"')) return lacks(json, "a quoted name is missing");
    return read_string(json, name) && (json_take(json, ':') || lacks(json, "a colon is missing"));
}
