#include "http/auth/jwt.h"

#include <openssl/crypto.h>

enum { SIGNATURE_BYTES = (HMAC_BYTES * 8 + 5) / 6, NOT_BASE64 = 64 };

static const char base64url[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

static uint8_t digit_values[256];

__attribute__((constructor)) static void fill_digit_values(void) {
    memset(digit_values, NOT_BASE64, sizeof digit_values);
    for (uint8_t i = 0; i < 64; i++) digit_values[(uint8_t)base64url[i]] = i;
}

/* Returns the end of what it wrote. */
static char *encode(struct text bytes, char *out) {
    unsigned pending = 0, bits = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        pending = (pending & 0xFF) << 8 | (uint8_t)bytes.data[i];
        for (bits += 8; bits >= 6; bits -= 6) *out++ = base64url[pending >> (bits - 6) & 63];
    }
    if (bits) *out++ = base64url[pending << (6 - bits) & 63];
    return out;
}

static bool decode(struct text text, struct buffer *buffer) {
    char *out = buffer_reserve(buffer, text.size + 1);
    if (!out) return false;
    unsigned pending = 0, bits = 0, all = 0;
    for (size_t i = 0; i < text.size; i++) {
        const unsigned value = digit_values[(uint8_t)text.data[i]];
        all |= value;
        pending = pending << 6 | value;
        if ((bits += 6) >= 8) *out++ = (char)(pending >> (bits -= 8));
    }
    buffer_advance(buffer, out);
    return !(all & NOT_BASE64);
}

static char *write_signature(const struct hmac_key *key, struct text signed_part,
                             char out[SIGNATURE_BYTES]) {
    unsigned char mac[HMAC_BYTES];
    hmac(key, signed_part, mac);
    return encode((struct text){(const char *)mac, sizeof mac}, out);
}

void jwt_sign(const struct keyring *keyring, struct text claims, struct buffer *out) {
    const struct text header = TEXT("{\"alg\":\"HS256\",\"typ\":\"JWT\"}");
    char *const start = buffer_reserve(out, 2 * (header.size + claims.size) + SIGNATURE_BYTES);
    if (!start) return;
    char *end = encode(header, start);
    *end++ = '.';
    end = encode(claims, end);
    *end = '.';
    buffer_advance(out, write_signature(keyring->keys.items, text_between(start, end), end + 1));
}

/* The text is compared, so a signature has one spelling. */
static bool is_signed(const struct keyring *keyring, struct text signed_part,
                      struct text signature) {
    for (size_t i = 0; signature.size == SIGNATURE_BYTES && i < keyring->keys.count; i++) {
        char right[SIGNATURE_BYTES];
        write_signature(&keyring->keys.items[i], signed_part, right);
        if (CRYPTO_memcmp(right, signature.data, sizeof right) == 0) return true;
    }
    return false;
}

/* False unless `encoded` is a JSON object that has each of `members` at most once. */
static bool read_part(struct jwt_part *part, struct text encoded, const struct jwt_member *members,
                      size_t count) {
    struct json *json = &part->json;
    if (!decode(encoded, &part->bytes)) return false;
    json->at = buffer_text(&part->bytes).data;
    json->end = json->at + part->bytes.size;
    if (!json_take(json, '{')) return false;
    for (bool first = true; !json_take(json, '}'); first = false) {
        struct text name;
        struct cell value;
        if (!(first || json_take(json, ',')) || !json_name(json, &name) ||
            !json_any_value(json, &value))
            return false;
        for (const struct jwt_member *member = members; member < members + count; member++) {
            if (!text_is(name, member->name)) continue;
            if (member->value->text.data) return false;
            *member->value = value;
        }
    }
    json_skip_space(json);
    return json->at == json->end;
}

void jwt_part_free(struct jwt_part *part) {
    buffer_free(&part->bytes);
    arena_free(&part->json.strings);
}

static bool check_header(struct text encoded, struct error *err) {
    struct jwt_part part = {0};
    struct cell algorithm = {0}, critical = {0};
    const struct jwt_member members[] = {{"alg", &algorithm}, {"crit", &critical}};
    const bool ok = read_part(&part, encoded, members, COUNT_OF(members)) &&
                    cell_is_string(algorithm, "HS256") && !critical.text.data;
    jwt_part_free(&part);
    return ok || jwt_refuse("must have the alg HS256, and no crit", err);
}

/* Nothing is parsed before the signature has been checked. */
bool jwt_read(const struct keyring *keyring, struct text token, const struct jwt_member *members,
              size_t count, struct jwt_part *claims, struct error *err) {
    struct text signature = token;
    const struct text first = text_split(&signature, '.'),
                      second = signature.data ? text_split(&signature, '.') : TEXT("");
    if (!signature.data) return jwt_refuse("is not a JWT", err);
    if (!is_signed(keyring, text_between(token.data, signature.data - 1), signature))
        return jwt_refuse("is not signed with HS256 and one of this server's secrets", err);
    return check_header(first, err) && (read_part(claims, second, members, count) ||
                                        jwt_refuse("has claims that can't be read", err));
}
