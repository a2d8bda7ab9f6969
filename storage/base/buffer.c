#include "storage/base/buffer.h"

#include "storage/base/numbers.h"

#include <stdarg.h>
#include <stdio.h>

char *buffer_grow(struct buffer *buffer, size_t more) {
    struct error ignored;
    size_t needed = max_u64(buffer->size + more + 1, 128);
    if (!buffer->failed && array_grow(&buffer->data, &buffer->capacity, needed, 1, &ignored))
        return buffer->data + buffer->size;
    buffer->failed = true;
    return NULL;
}

void buffer_add_varint(struct buffer *buffer, uint64_t value) {
    char *out = buffer_reserve(buffer, 10);
    if (!out) return;
    for (; value >= 0x80; value >>= 7) *out++ = (char)(value | 0x80);
    *out++ = (char)value;
    buffer_advance(buffer, out);
}

void buffer_add_sized(struct buffer *buffer, struct text text) {
    buffer_add_varint(buffer, text.size);
    buffer_add_text(buffer, text);
}

void buffer_add_decimal(struct buffer *buffer, uint64_t value) {
    char *out = buffer_reserve(buffer, U64_DIGITS);
    if (out) buffer_advance(buffer, u64_to_digits(out, value));
}

void buffer_add_amount(struct buffer *buffer, uint64_t value, unsigned decimals) {
    char *room = buffer_reserve(buffer, AMOUNT_BYTES);
    if (room) buffer_advance(buffer, amount_to_digits(room, value, decimals));
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list args;
    va_start(args, format);
    char *string;
    int size = vasprintf(&string, format, args);
    va_end(args);
    if (size < 0) {
        buffer->failed = true;
        return;
    }
    buffer_add(buffer, string, (size_t)size);
    free(string);
}

const char *buffer_string(struct buffer *buffer) {
    char *end = buffer_reserve(buffer, 1);
    if (!end || buffer->failed) return "";
    *end = '\0';
    return buffer->data;
}

bool buffer_check(const struct buffer *buffer, struct error *err) {
    return !buffer->failed || error_nomem(err);
}

bool buffer_set(struct buffer *buffer, struct text text, struct error *err) {
    struct buffer copy = {0};
    buffer_add_text(&copy, text);
    const bool ok = buffer_check(&copy, err);
    if (ok) buffer_swap(buffer, &copy);
    buffer_free(&copy);
    return ok;
}

void buffer_consume(struct buffer *buffer, size_t size) {
    buffer->size -= size;
    if (buffer->size) memmove(buffer->data, buffer->data + size, buffer->size);
}

void buffer_free(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}

uint32_t cursor_u32(struct cursor *in) {
    const uint8_t *bytes = cursor_take(in, 4);
    return bytes ? load_u32(bytes) : 0;
}

uint64_t cursor_u64(struct cursor *in) {
    const uint8_t *bytes = cursor_take(in, 8);
    return bytes ? load_u64(bytes) : 0;
}

uint32_t cursor_bounded(struct cursor *in, uint64_t largest) {
    uint64_t value = cursor_varint(in);
    if (value <= min_u64(largest, UINT32_MAX)) return (uint32_t)value;
    in->failed = true;
    return 0;
}

struct text cursor_text(struct cursor *in, size_t size) {
    const uint8_t *bytes = cursor_take(in, size);
    return bytes ? (struct text){(const char *)bytes, size} : TEXT("");
}

struct text cursor_sized(struct cursor *in) { return cursor_text(in, cursor_varint(in)); }
