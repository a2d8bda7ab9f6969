#include "storage/base/text/json_writer.h"

#include <stdio.h>

/* No value ends in any of these bytes. */
static bool is_comma_due(const struct buffer *out) {
    if (!out->size) return false;
    const char last = out->data[out->size - 1];
    return last != '{' && last != '[' && last != ':' && last != ',' && last != '\n';
}

void json_key(struct buffer *out, const char *name) {
    if (is_comma_due(out)) buffer_add_char(out, ',');
    if (!name) return;
    buffer_add_char(out, '"');
    buffer_add_string(out, name);
    buffer_add_string(out, "\":");
}

/* How many bytes at the start are ASCII that needs no escape (bench: clicks). */
static size_t plain_size(struct text text) {
    const uint64_t ones = UINT64_MAX / 255;
    size_t size = 0;
    for (; size + 8 <= text.size; size += 8) {
        const uint64_t word = load_u64(text.data + size);
        if ((((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones) | (word - ones * ' ') |
             word) &
            ones * 0x80)
            break;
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

void json_write_id_text(struct buffer *out, struct text id) {
    uint64_t number;
    if (id.size && text_to_u64(id, &number) && (id.data[0] != '0' || id.size == 1))
        json_write_exact(out, number);
    else
        json_write_text(out, id.size ? id : (struct text){0});
}

void json_write_exact(struct buffer *out, uint64_t value) {
    const bool quoted = value >= UINT64_C(1) << 53;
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
