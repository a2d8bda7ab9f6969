#include "storage/base/text/json_writer.h"

#include "storage/base/text/json_scan.h"

#include <stdio.h>

/* No value ends in any of these bytes. */
static bool is_comma_due(const struct buffer *out) {
    if (!out->size) return false;
    const char last = out->data[out->size - 1];
    return last != '{' && last != '[' && last != ':' && last != ',' && last != '\n';
}

void json_key(struct buffer *out, const char *name) {
    const size_t size = name ? strlen(name) : 0;
    const bool has_comma = is_comma_due(out);
    char *at = buffer_reserve(out, size + 4);
    if (!at) return;
    *at = ',';
    at += has_comma;
    if (name) {
        *at++ = '"';
        at = mempcpy(mempcpy(at, name, size), "\":", 2);
    }
    buffer_advance(out, at);
}

/* How many bytes at the start are ASCII that needs no escape. */
static size_t plain_size(struct text text) {
    size_t size = 0;
    for (; size + JSON_SCAN_BYTES <= text.size; size += JSON_SCAN_BYTES) {
        const unsigned found = json_scan(text.data + size, true);
        if (found) return size + (size_t)__builtin_ctz(found);
    }
    if (size) { /* the last step overlaps the one before */
        size = text.size - JSON_SCAN_BYTES;
        return size +
               (size_t)__builtin_ctz(json_scan(text.data + size, true) | 1U << JSON_SCAN_BYTES);
    }
    for (uint8_t c; size < text.size; size++)
        if ((c = (uint8_t)text.data[size]) < ' ' || c >= 0x80 || c == '"' || c == '\\') break;
    return size;
}

void json_write_text(struct buffer *out, struct text text) {
    if (!text.data) {
        buffer_add_string(out, "null");
        return;
    }
    buffer_add_char(out, '"');
    for (;;) {
        const size_t plain = plain_size(text);
        buffer_add(out, text.data, plain);
        text = text_after(text, plain);
        if (!text.size) break;
        size_t size = utf8_character_size(text);
        char c = text.data[0];
        if (c == '"' || c == '\\') buffer_add_char(out, '\\');
        if (!size)
            buffer_add_string(out, "\\ufffd");
        else if ((uint8_t)c < 0x20)
            buffer_printf(out, "\\u%04x", (unsigned)c);
        else
            buffer_add(out, text.data, size);
        text = text_after(text, size ? size : 1);
    }
    buffer_add_char(out, '"');
}

static bool is_exact(uint64_t value) { return value < UINT64_C(1) << 53; }

void json_write_id_text(struct buffer *out, struct text id) {
    uint64_t number;
    if (id.size && text_to_u64(id, &number) && (id.data[0] != '0' || id.size == 1) &&
        is_exact(number))
        buffer_add_text(out, id);
    else
        json_write_text(out, id.size ? id : (struct text){0});
}

void json_write_exact(struct buffer *out, uint64_t value) {
    const bool quoted = !is_exact(value);
    if (quoted) buffer_add_char(out, '"');
    buffer_add_decimal(out, value);
    if (quoted) buffer_add_char(out, '"');
}

void json_open_object(struct buffer *out, const char *name) {
    json_key(out, name);
    buffer_add_char(out, '{');
}

void json_close_object(struct buffer *out) { buffer_add_char(out, '}'); }

void json_end_line(struct buffer *out) { buffer_add_string(out, "}\n"); }

void json_open_array(struct buffer *out, const char *name) {
    json_key(out, name);
    buffer_add_char(out, '[');
}

void json_close_array(struct buffer *out) { buffer_add_char(out, ']'); }

void json_add_null(struct buffer *out, const char *name) {
    json_add_text(out, name, (struct text){0});
}

void json_add_number(struct buffer *out, const char *name, uint64_t value) {
    json_key(out, name);
    buffer_add_decimal(out, value);
}

void json_add_amount(struct buffer *out, const char *name, uint64_t value, unsigned decimals) {
    json_key(out, name);
    buffer_add_amount(out, value, decimals);
}

void json_add_truth(struct buffer *out, const char *name, bool value) {
    json_key(out, name);
    buffer_add_string(out, value ? "true" : "false");
}

void json_add_fraction(struct buffer *out, const char *name, double value) {
    char digits[32];
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value) break;
    }
    json_key(out, name);
    buffer_add_string(out, digits);
}

void json_add_text(struct buffer *out, const char *name, struct text text) {
    json_key(out, name);
    json_write_text(out, text);
}

void json_add_texts(struct buffer *out, const char *name, const struct text *texts, size_t count) {
    json_open_array(out, name);
    for (size_t i = 0; i < count; i++) json_add_text(out, NULL, texts[i]);
    json_close_array(out);
}
