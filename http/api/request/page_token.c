#include "http/api/request/page_token.h"

void page_token_write(const struct page_token *token, struct buffer *out) {
    struct buffer bytes = {0};
    char digits[U64_DIGITS];
    buffer_add_u64(&bytes, token->fingerprint);
    buffer_add_u64(&bytes, token->carried);
    for (unsigned i = 0; i < token->position.id_count; i++)
        buffer_add_sized(&bytes, id_text(token->position.ids[i], digits));
    for (size_t i = 0; i < bytes.size; i++) buffer_printf(out, "%02x", (uint8_t)bytes.data[i]);
    out->failed |= bytes.failed;
    buffer_free(&bytes);
}

static bool not_a_token(struct error *err) {
    return error_set(err, ERR_INVALID, "page: this is not a token that an earlier page gave");
}

static bool decode_hex(struct text text, struct buffer *bytes, struct error *err) {
    if (text.size % 2) return not_a_token(err);
    for (size_t i = 0; i < text.size; i += 2) {
        const int high = hex_digit(text.data[i]), low = hex_digit(text.data[i + 1]);
        if (high < 0 || low < 0) return not_a_token(err);
        buffer_add_u8(bytes, (uint8_t)(16 * high + low));
    }
    return buffer_check(bytes, err);
}

static bool decode(struct page_token *token, struct text bytes, unsigned most_ids,
                   struct arena *arena, struct error *err) {
    struct cursor in = cursor_over(bytes);
    struct breakdown_position *position = &token->position;
    token->fingerprint = cursor_u64(&in);
    token->carried = cursor_u64(&in);
    for (; cursor_left(&in) && position->id_count < most_ids; position->id_count++) {
        const struct text id = cursor_sized(&in);
        if (!id.size) continue; /* the null id */
        if (text_fault(id, true)) return not_a_token(err);
        if (!id_from_text(id, arena, &position->ids[position->id_count], err)) return false;
    }
    return (!in.failed && !cursor_left(&in) && position->id_count) || not_a_token(err);
}

bool page_token_resume(struct page_token *token, struct text text, uint64_t fingerprint,
                       struct breakdown *breakdown, struct arena *arena, struct error *err) {
    *token = (struct page_token){.fingerprint = fingerprint};
    if (!text.data) return true;
    struct buffer bytes = {0};
    const bool ok = decode_hex(text, &bytes, err) &&
                    decode(token, buffer_text(&bytes), breakdown_id_count(breakdown), arena, err);
    buffer_free(&bytes);
    if (!ok) return false;
    breakdown->position = token->position;
    return token->fingerprint == fingerprint ||
           error_set(err, ERR_CONFLICT,
                     "the runs, or the parameters, have changed since the first page; start again");
}
