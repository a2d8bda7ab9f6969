/* `struct text` is a string slice: a pointer and a size, with no terminator. It borrows its
 * bytes. */
#pragma once

#include "storage/base/memory.h"
#include "storage/base/text/digits.h"

#include <stdint.h>
#include <string.h>

struct text {
    const char *data;
    size_t size;
};

/* Works with the list_ macros. */
struct text_list {
    struct text *items;
    size_t count, capacity;
};

#define TEXT(literal) ((struct text){literal, sizeof(literal) - 1})
#define UTF8_BOM "\xEF\xBB\xBF"
/* The arguments for "%.*s", cut to a length that suits a message. */
#define TEXT_SHOWN(text) (int)((text).size < 140 ? (text).size : 140), (text).data

static inline struct text text_of(const char *string) {
    return (struct text){string, strlen(string)};
}
static inline struct text text_between(const char *begin, const char *end) {
    return (struct text){begin, (size_t)(end - begin)};
}
static inline struct text text_after(struct text text, size_t skipped) {
    return (struct text){text.data + skipped, text.size - skipped};
}
/* Most texts here are a word or two long, and a call of memcmp would be most of the cost
 * (bench: ingest). */
static inline bool bytes_equal(const char *a, const char *b, size_t size) {
    if (size > 24) return memcmp(a, b, size) == 0;
    if (size >= 8)
        return !memcmp(a, b, 8) && !memcmp(a + size - 8, b + size - 8, 8) &&
               !memcmp(a + size / 2 - 4, b + size / 2 - 4, 8);
    if (size >= 4) return !memcmp(a, b, 4) && !memcmp(a + size - 4, b + size - 4, 4);
    return !size || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
}
static inline bool text_equal(struct text a, struct text b) {
    return a.size == b.size && bytes_equal(a.data, b.data, a.size);
}
static inline bool text_is(struct text text, const char *string) {
    return text_equal(text, text_of(string));
}
static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool is_space(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }
static inline char ascii_lower(char c) { return (char)(c >= 'A' && c <= 'Z' ? c + 32 : c); }
static inline char ascii_upper(char c) { return (char)(c >= 'a' && c <= 'z' ? c - 32 : c); }
/* 0 to 15, or -1. */
int hex_digit(char c);

/* By bytes; a prefix sorts first. */
int text_compare(struct text a, struct text b);
/* By size, then by bytes, as ids sort. */
int text_compare_shortest_first(struct text a, struct text b);
static inline bool text_is_any_case(struct text text, const char *lower_case) {
    if (text.size != strlen(lower_case)) return false;
    for (size_t i = 0; i < text.size; i++)
        if (ascii_lower(text.data[i]) != lower_case[i]) return false;
    return true;
}
/* Whether that word, which isn't empty, is anywhere in the text. */
bool text_has_any_case(struct text text, const char *lower_case);
struct text text_trim(struct text text);
/* If `text` starts with `prefix`, steps over it. */
static inline bool text_skip(struct text *text, const char *prefix) {
    const size_t size = strlen(prefix);
    if (text->size < size || memcmp(text->data, prefix, size) != 0) return false;
    *text = text_after(*text, size);
    return true;
}
static inline bool text_starts_with(struct text text, const char *prefix) {
    return text_skip(&text, prefix);
}
/* Takes what precedes the first `separator` off `rest`. Once the last part is taken, `rest.data` is
 * NULL. */
struct text text_split(struct text *rest, char separator);
/* Points `text` at a copy of itself in `arena`, with a terminator after it. */
bool text_copy(struct arena *arena, struct text *text, struct error *err);

/* Decimal digits and nothing else, below 2^64. */
bool text_to_u64(struct text text, uint64_t *out);
/* Takes from `fewest` to `most` digits off `in`, as many as there are. */
bool text_take_digits(struct text *in, size_t fewest, size_t most, int *out);
/* A decimal from 0 to 1, and nothing else. */
bool string_to_fraction(const char *string, double *out);

/* The size of the well-formed UTF-8 character that starts `text`, or 0. */
size_t utf8_character_size(struct text text);
bool utf8_is_valid(struct text text);
/* At most that many bytes of `text`, with no character cut in two. */
struct text utf8_cut(struct text text, size_t most);
/* Whether `text` starts with a C0 or C1 control character, or DEL. */
bool utf8_is_control(struct text text);
/* Writes at most 4 bytes, and returns their end. */
char *utf8_encode(char *out, uint32_t code_point);
