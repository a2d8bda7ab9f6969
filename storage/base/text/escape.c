#include "storage/base/text/escape.h"

static bool is_one_of(char c, const char *set) { return c && strchr(set, c); }

void escape_for_csv(struct buffer *out, struct text text) {
    bool quoted = false;
    for (size_t i = 0; i < text.size; i++) quoted |= is_one_of(text.data[i], "\",;\t\r\n");
    if (quoted) buffer_add_char(out, '"');
    if (text.size && is_one_of(text.data[0], "=+-@")) buffer_add_char(out, '\'');
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] == '"') buffer_add_char(out, '"');
        buffer_add_char(out, text.data[i]);
    }
    if (quoted) buffer_add_char(out, '"');
}

/* U+202A to U+202E and U+2066 to U+2069 would make a terminal reorder the rest of the line. */
static bool sets_direction(struct text character) {
    const uint8_t last = (uint8_t)character.data[character.size - 1];
    return (text_starts_with(character, "\xE2\x80") && last >= 0xAA && last <= 0xAE) ||
           (text_starts_with(character, "\xE2\x81") && last >= 0xA6 && last <= 0xA9);
}

void escape_for_terminal(struct buffer *out, struct text text) {
    while (text.size) {
        size_t size = utf8_character_size(text);
        if (!size || utf8_is_control(text) || sets_direction((struct text){text.data, size})) {
            buffer_printf(out, "\\x%02x", (uint8_t)text.data[0]);
            size = 1;
        } else {
            buffer_add(out, text.data, size);
        }
        text = text_after(text, size);
    }
}

void escape_for_url(struct buffer *out, struct text text) {
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (is_digit(c) || ascii_lower(c) != ascii_upper(c) || is_one_of(c, "-_.~"))
            buffer_add_char(out, c);
        else
            buffer_printf(out, "%%%02X", (uint8_t)c);
    }
}

bool unescape_url(struct buffer *out, struct text text, bool plus_is_space) {
    for (size_t i = 0; i < text.size; i++) {
        char c = text.data[i];
        if (c == '+' && plus_is_space) {
            c = ' ';
        } else if (c == '%') {
            if (text.size - i < 3) return false;
            int high = hex_digit(text.data[i + 1]), low = hex_digit(text.data[i + 2]);
            if (high < 0 || low < 0 || high + low == 0) return false;
            c = (char)(16 * high + low);
            i += 2;
        }
        buffer_add_char(out, c);
    }
    return true;
}
