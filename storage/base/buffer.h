/* Serialisation: `struct buffer` is a growing array of bytes to append to, and `struct cursor`
 * reads bytes back with bounds checks. Fixed-size numbers are little-endian; a varint is LEB128.
 *
 * Both remember a failure and do nothing after it, so a caller checks once, at the end. */
#pragma once

#include "storage/base/text/text.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the stored formats are little-endian");

static inline uint32_t load_u32(const void *bytes) {
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline uint64_t load_u64(const void *bytes) {
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

/* Starts as {0}. */
struct buffer {
    char *data;
    size_t size, capacity;
    bool failed;
};

char *buffer_grow(struct buffer *buffer, size_t more);

/* Room for `more` bytes at the end, or NULL. buffer_advance says how much of it was used. */
static inline char *buffer_reserve(struct buffer *buffer, size_t more) {
    return more < buffer->capacity - buffer->size ? buffer->data + buffer->size
                                                  : buffer_grow(buffer, more);
}

static inline void buffer_advance(struct buffer *buffer, const char *end) {
    buffer->size = (size_t)(end - buffer->data);
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size) {
    char *room = buffer_reserve(buffer, size);
    if (!room || !size) return;
    memcpy(room, bytes, size);
    buffer->size += size;
}

static inline void buffer_add_text(struct buffer *b, struct text t) {
    buffer_add(b, t.data, t.size);
}
static inline void buffer_add_string(struct buffer *b, const char *s) {
    buffer_add(b, s, strlen(s));
}
static inline void buffer_add_char(struct buffer *b, char c) { buffer_add(b, &c, 1); }
static inline void buffer_add_u8(struct buffer *b, uint8_t value) { buffer_add(b, &value, 1); }
static inline void buffer_add_u32(struct buffer *b, uint32_t value) { buffer_add(b, &value, 4); }
static inline void buffer_add_u64(struct buffer *b, uint64_t value) { buffer_add(b, &value, 8); }
void buffer_add_varint(struct buffer *buffer, uint64_t value);
/* A varint size, then the bytes. */
void buffer_add_sized(struct buffer *buffer, struct text text);
void buffer_add_decimal(struct buffer *buffer, uint64_t value);
/* `value` ÷ 10^`decimals`, as a plain decimal. */
void buffer_add_amount(struct buffer *buffer, uint64_t value, unsigned decimals);
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

static inline struct text buffer_text(const struct buffer *buffer) {
    return (struct text){buffer->data ? buffer->data : "", buffer->size};
}
/* The contents with a terminator, until the next change; "" after a failure. */
const char *buffer_string(struct buffer *buffer);
/* Fails with ERR_NOMEM if any write did. */
bool buffer_check(const struct buffer *buffer, struct error *err);
/* Replaces the contents. A failure leaves them as they were. */
bool buffer_set(struct buffer *buffer, struct text text, struct error *err);
/* Drops the first `size` bytes. */
void buffer_consume(struct buffer *buffer, size_t size);

static inline void buffer_swap(struct buffer *a, struct buffer *b) {
    const struct buffer old_a = *a;
    *a = *b;
    *b = old_a;
}

void buffer_free(struct buffer *buffer);

/* Reads past the end give zeros and set `failed`. */
struct cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline struct cursor cursor_over(struct text text) {
    return (struct cursor){(const uint8_t *)text.data, (const uint8_t *)text.data + text.size,
                           false};
}

static inline size_t cursor_left(const struct cursor *in) { return (size_t)(in->end - in->at); }

/* Steps over `size` bytes and returns them, or NULL. */
static inline const uint8_t *cursor_take(struct cursor *in, size_t size) {
    if (size > cursor_left(in)) {
        in->at = in->end;
        in->failed = true;
        return NULL;
    }
    in->at += size;
    return in->at - size;
}

static inline uint8_t cursor_u8(struct cursor *in) {
    const uint8_t *byte = cursor_take(in, 1);
    return byte ? *byte : 0;
}

static inline uint64_t cursor_varint(struct cursor *in) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(in);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return value;
    }
    in->failed = true;
    return 0;
}

uint32_t cursor_u32(struct cursor *in);
uint64_t cursor_u64(struct cursor *in);
/* A varint that must not exceed `largest`. */
uint32_t cursor_bounded(struct cursor *in, uint64_t largest);
struct text cursor_text(struct cursor *in, size_t size);
struct text cursor_sized(struct cursor *in);
