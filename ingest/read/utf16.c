#include "ingest/read/utf16.h"

enum utf16_order utf16_sniff(struct text start) {
    if (text_skip(&start, "\xFF\xFE")) return UTF16_LITTLE;
    if (text_skip(&start, "\xFE\xFF")) return UTF16_BIG;
    if (start.size < UTF16_SNIFF_BYTES) return NOT_UTF16;
    const char *bytes = start.data;
    if (bytes[0] && !bytes[1] && bytes[2] && !bytes[3]) return UTF16_LITTLE;
    return !bytes[0] && bytes[1] && !bytes[2] && bytes[3] ? UTF16_BIG : NOT_UTF16;
}

static uint32_t unit_at(const char *bytes, enum utf16_order order) {
    const uint8_t first = (uint8_t)bytes[0], second = (uint8_t)bytes[1];
    return order == UTF16_BIG ? (uint32_t)first << 8 | second : (uint32_t)second << 8 | first;
}

bool utf16_decode(enum utf16_order order, struct text *in, bool is_last, struct buffer *out,
                  struct error *err) {
    char *at = buffer_reserve(out, in->size / 2 * 3);
    if (!at) return error_nomem(err);
    while (in->size >= 2) {
        uint32_t point = unit_at(in->data, order);
        const bool leads = point >> 10 == 0xD800 >> 10;
        if (leads && in->size < 4) break;
        const uint32_t low = leads ? unit_at(in->data + 2, order) : 0;
        const bool is_pair = low >> 10 == 0xDC00 >> 10;
        if (is_pair) point = 0x10000 + ((point & 0x3FF) << 10 | (low & 0x3FF));
        at = utf8_encode(at, point);
        *in = text_after(*in, is_pair ? 4 : 2);
    }
    buffer_advance(out, at);
    return !is_last || !in->size || error_set(err, ERR_BAD_BODY, "the UTF-16 text is cut short");
}
