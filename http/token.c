#include "http/token.h"

#include "http/json_text.h"
#include "storage/base/numbers.h"
#include "storage/id.h"

#include <jansson.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

static const char *const scope_names[] = {"read", "ingest", "finalize", "admin"};
static const char base64url[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

enum scope scope_named(struct text name) {
    for (unsigned i = 0; i < COUNT_OF(scope_names); i++)
        if (text_is(name, scope_names[i])) return 1U << i;
    return 0;
}

const char *scope_name(enum scope scope) { return scope_names[bit_width(scope) - 1]; }

static void encode(struct text bytes, struct buffer *out) {
    unsigned pending = 0, bits = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        pending = (pending & 0xFF) << 8 | (uint8_t)bytes.data[i];
        for (bits += 8; bits >= 6; bits -= 6)
            buffer_add_char(out, base64url[pending >> (bits - 6) & 63]);
    }
    if (bits) buffer_add_char(out, base64url[pending << (6 - bits) & 63]);
}

static bool decode(struct text text, struct buffer *out) {
    unsigned pending = 0, bits = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = strchr(base64url, text.data[i]);
        if (!digit || !*digit) return false;
        pending = (pending & 0xFF) << 6 | (unsigned)(digit - base64url);
        if ((bits += 6) >= 8) buffer_add_u8(out, (uint8_t)(pending >> (bits -= 8)));
    }
    return !out->failed;
}

static void add_signature(struct text secret, struct text signed_part, struct buffer *out) {
    unsigned char mac[SHA256_DIGEST_LENGTH];
    if (HMAC(EVP_sha256(), secret.data, (int)secret.size, (const unsigned char *)signed_part.data,
             signed_part.size, mac, NULL))
        encode((struct text){(const char *)mac, sizeof mac}, out);
    else
        out->failed = true;
}

void token_sign(const struct keyring *keyring, struct text claims, struct buffer *out) {
    const size_t start = out->size;
    encode(TEXT("{\"alg\":\"HS256\",\"typ\":\"JWT\"}"), out);
    buffer_add_char(out, '.');
    encode(claims, out);
    buffer_add_char(out, '.');
    if (!out->failed)
        add_signature(keyring->secrets.items[0],
                      (struct text){out->data + start, out->size - start - 1}, out);
}

/* The text is compared, so a signature has one spelling. */
static bool is_signed(const struct keyring *keyring, struct text signed_part,
                      struct text signature) {
    struct buffer right = {0};
    bool found = false;
    for (size_t i = 0; i < keyring->secrets.count && !found; i++) {
        right.size = 0;
        add_signature(keyring->secrets.items[i], signed_part, &right);
        found = !right.failed && right.size == signature.size &&
                CRYPTO_memcmp(right.data, signature.data, right.size) == 0;
    }
    buffer_free(&right);
    return found;
}

/* NULL unless it is JSON. */
static json_t *read_part(struct text part) {
    struct buffer bytes = {0};
    json_t *json = decode(part, &bytes) ? json_loadb(buffer_text(&bytes).data, bytes.size,
                                                     JSON_REJECT_DUPLICATES, NULL)
                                        : NULL;
    buffer_free(&bytes);
    return json;
}

static bool refuse(const char *why, struct error *err) {
    return error_set(err, ERR_UNAUTHORIZED, "the token %s", why);
}

static bool check_header(const json_t *header, struct error *err) {
    return (text_is(json_text(json_object_get(header, "alg")), "HS256") &&
            !json_object_get(header, "crit")) ||
           refuse("must have the alg HS256, and no crit", err);
}

static bool check_times(const json_t *claims, int64_t now, struct error *err) {
    const json_t *expiry = json_object_get(claims, "exp"), *start = json_object_get(claims, "nbf");
    if (!json_is_number(expiry) || (start && !json_is_number(start)))
        return refuse("needs an exp; that and nbf are seconds since 1970", err);
    if (json_number_value(expiry) <= (double)now) return refuse("has expired", err);
    return json_number_value(start) < (double)now + 1 || refuse("is not valid yet", err);
}

static bool read_scopes(const json_t *scope, struct grant *grant, struct error *err) {
    if (scope && !json_is_string(scope)) return refuse("has a scope that isn't text", err);
    for (struct text names = json_text(scope); names.data;)
        grant->scopes |= scope_named(text_split(&names, ' '));
    if (grant->scopes & SCOPE_ADMIN) grant->scopes = ALL_SCOPES;
    return true;
}

static bool read_accounts(const json_t *accounts, struct grant *grant, struct error *err) {
    static const char shape[] = "has accounts that are neither \"*\" nor a list of ids";
    grant->all_accounts = text_is(json_text(accounts), "*");
    if (grant->all_accounts || !accounts || json_is_null(accounts)) return true;
    if (!json_is_array(accounts)) return refuse(shape, err);
    for (size_t i = 0; i < json_array_size(accounts); i++) {
        const json_t *account = json_array_get(accounts, i);
        char digits[U64_DIGITS];
        const struct text id =
            json_is_integer(account) && json_integer_value(account) >= 0
                ? text_between(digits, u64_to_digits(digits, (uint64_t)json_integer_value(account)))
                : json_text(account);
        if (text_fault(id, true)) return refuse(shape, err);
        if (!interner_add(&grant->accounts, id, &(uint32_t){0}, err)) return false;
    }
    return true;
}

/* Nothing is parsed before the signature has been checked. */
bool token_verify(const struct keyring *keyring, struct text token, int64_t now,
                  struct grant *grant, struct error *err) {
    struct text signature = token;
    const struct text first = text_split(&signature, '.'),
                      second = signature.data ? text_split(&signature, '.') : TEXT("");
    if (!signature.data) return refuse("is not a JWT", err);
    if (!is_signed(keyring, text_between(token.data, signature.data - 1), signature))
        return refuse("is not signed with HS256 and one of this server's secrets", err);
    json_t *header = read_part(first), *claims = read_part(second);
    const bool ok = check_header(header, err) &&
                    (json_is_object(claims) || refuse("has claims that can't be read", err)) &&
                    check_times(claims, now, err) &&
                    read_scopes(json_object_get(claims, "scope"), grant, err) &&
                    read_accounts(json_object_get(claims, "accounts"), grant, err);
    json_decref(header);
    json_decref(claims);
    return ok;
}
