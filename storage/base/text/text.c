#include "storage/base/text/text.h"

#include "storage/base/numbers.h"

int hex_digit(char c) {
    if (is_digit(c)) return c - '0';
    c = ascii_lower(c);
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

int text_compare(struct text a, struct text b) {
    size_t shared = min_u64(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : compare_u64(a.size, b.size);
}

int text_compare_shortest_first(struct text a, struct text b) {
    return a.size != b.size ? compare_u64(a.size, b.size) : text_compare(a, b);
}

bool text_has_any_case(struct text text, const char *lower_case) {
    for (const size_t size = strlen(lower_case); text.size >= size; text = text_after(text, 1))
        if (text_is_any_case((struct text){text.data, size}, lower_case)) return true;
    return false;
}

struct text text_trim(struct text text) {
    while (text.size && is_space(text.data[0])) text = text_after(text, 1);
    while (text.size && is_space(text.data[text.size - 1])) text.size--;
    return text;
}

struct text text_split(struct text *rest, char separator) {
    struct text part = *rest;
    const char *found = part.size ? memchr(part.data, separator, part.size) : NULL;
    if (found) part.size = (size_t)(found - part.data);
    *rest = found ? text_after(*rest, part.size + 1) : (struct text){0};
    return part;
}

bool text_copy(struct arena *arena, struct text *text, struct error *err) {
    char *copy = arena_allocate(arena, text->size + 1, err);
    if (!copy) return false;
    if (text->size) memcpy(copy, text->data, text->size);
    copy[text->size] = '\0';
    text->data = copy;
    return true;
}

bool text_to_u64(struct text text, uint64_t *out) {
    enum { DIGITS_THAT_FIT = 19 }; /* these need no check for overflow (bench: rollup) */
    uint64_t value = 0;
    size_t i = 0;
    for (; i < text.size && i < DIGITS_THAT_FIT && is_digit(text.data[i]); i++)
        value = 10 * value + (uint64_t)(text.data[i] - '0');
    for (; i < text.size; i++)
        if (!is_digit(text.data[i]) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, (uint64_t)(text.data[i] - '0'), &value))
            return false;
    *out = value;
    return text.size > 0;
}

bool text_take_digits(struct text *in, size_t fewest, size_t most, int *out) {
    size_t size = 0;
    for (*out = 0; size < most && size < in->size && is_digit(in->data[size]); size++)
        *out = 10 * *out + (in->data[size] - '0');
    *in = text_after(*in, size);
    return size >= fewest;
}

bool string_to_fraction(const char *string, double *out) {
    char *end;
    *out = strtod(string, &end);
    return end > string && !string[strspn(string, "0123456789.eE-")] && !*end && *out >= 0 &&
           *out <= 1;
}

size_t utf8_character_size(struct text text) {
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const uint8_t *bytes = (const uint8_t *)text.data;
    if (bytes[0] < 0x80) return 1;
    size_t size = 2 + (size_t)(bytes[0] >= 0xE0) + (size_t)(bytes[0] >= 0xF0);
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || size > text.size) return 0;
    uint32_t point = bytes[0] & (0x7FU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xC0) != 0x80) return 0;
        point = point << 6 | (bytes[i] & 0x3FU);
    }
    bool surrogate = point >= 0xD800 && point <= 0xDFFF;
    return point < smallest[size] || point > 0x10FFFF || surrogate ? 0 : size;
}

bool utf8_is_valid(struct text text) {
    for (size_t size; text.size; text = text_after(text, size))
        if (!(size = utf8_character_size(text))) return false;
    return true;
}

bool utf8_is_control(struct text text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    return bytes[0] < 0x20 || bytes[0] == 0x7F ||
           (bytes[0] == 0xC2 && text.size > 1 && bytes[1] < 0xA0);
}

char *utf8_encode(char *out, uint32_t code_point) {
    static const uint8_t lead[] = {0x00, 0xC0, 0xE0, 0xF0};
    int more = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    *out++ = (char)(lead[more] | code_point >> 6 * more);
    while (more--) *out++ = (char)(0x80 | (code_point >> 6 * more & 0x3F));
    return out;
}

struct text utf8_cut(struct text text, size_t most) {
    if (text.size <= most) return text;
    for (text.size = most; text.size && ((uint8_t)text.data[text.size] & 0xC0) == 0x80;)
        text.size--;
    return text;
}
