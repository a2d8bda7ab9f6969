#include "http/auth/token.h"

#include "ingest/parse/json.h"
#include "storage/base/numbers.h"
#include "storage/model/id.h"

#include <math.h>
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
    uint8_t values[256] = {0}; /* each digit's value + 1 */
    for (uint8_t i = 0; i < 64; i++) values[(uint8_t)base64url[i]] = i + 1;
    unsigned pending = 0, bits = 0;
    for (size_t i = 0; i < text.size; i++) {
        const unsigned value = values[(uint8_t)text.data[i]];
        if (!value) return false;
        pending = (pending & 0xFF) << 6 | (value - 1);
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

/* The header or the claims, decoded. They are read with the scanner for rows, which keeps a number
 * as its digits. jansson refuses a whole document for one integer of 2^63 or more. */
struct part {
    struct buffer bytes;
    struct json json;
};

/* A member that we use. Its text is NULL while it is absent. */
struct member {
    const char *name;
    struct cell *value;
};

/* False unless `encoded` is a JSON object that has each of `members` at most once. Their values
 * point into `part`. */
static bool read_part(struct part *part, struct text encoded, const struct member *members,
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
        for (const struct member *member = members; member < members + count; member++) {
            if (!text_is(name, member->name)) continue;
            if (member->value->text.data) return false;
            *member->value = value;
        }
    }
    json_skip_space(json);
    return json->at == json->end;
}

static void part_free(struct part *part) {
    buffer_free(&part->bytes);
    arena_free(&part->json.strings);
}

static bool is_number(struct cell cell) {
    return cell.kind == CELL_INTEGER || cell.kind == CELL_NUMBER;
}

static bool is_string(struct cell cell, const char *string) {
    return cell.kind == CELL_TEXT && text_is(cell.text, string);
}

static bool refuse(const char *why, struct error *err) {
    return error_set(err, ERR_UNAUTHORIZED, "the token %s", why);
}

static bool check_header(struct text encoded, struct error *err) {
    struct part part = {0};
    struct cell algorithm = {0}, critical = {0};
    const struct member members[] = {{"alg", &algorithm}, {"crit", &critical}};
    const bool ok = read_part(&part, encoded, members, COUNT_OF(members)) &&
                    is_string(algorithm, "HS256") && !critical.text.data;
    part_free(&part);
    return ok || refuse("must have the alg HS256, and no crit", err);
}

/* A number in a whole object is followed by a comma, a brace or a space, where strtod stops. */
static bool read_times(struct cell expiry, struct cell start, struct grant *grant,
                       struct error *err) {
    if (!is_number(expiry) || (start.text.data && !is_number(start)))
        return refuse("needs an exp; that and nbf are seconds since 1970", err);
    grant->expiry = strtod(expiry.text.data, NULL);
    grant->start = start.text.data ? strtod(start.text.data, NULL) : -INFINITY;
    return true;
}

bool grant_check_time(const struct grant *grant, int64_t now, struct error *err) {
    if (grant->expiry <= (double)now) return refuse("has expired", err);
    return grant->start < (double)now + 1 || refuse("is not valid yet", err);
}

static bool read_scopes(struct cell scope, struct grant *grant, struct error *err) {
    if (scope.text.data && scope.kind != CELL_TEXT)
        return refuse("has a scope that isn't text", err);
    for (struct text names = scope.text; names.data;)
        grant->scopes |= scope_named(text_split(&names, ' '));
    if (grant->scopes & SCOPE_ADMIN) grant->scopes = ALL_SCOPES;
    return true;
}

/* Text, or a whole number from 0 up of any size. */
static bool is_account_id(struct cell cell) {
    bool is_whole = is_number(cell);
    for (size_t i = 0; i < cell.text.size; i++) is_whole &= is_digit(cell.text.data[i]);
    return (is_whole || cell.kind == CELL_TEXT) && !text_fault(cell.text, true);
}

static bool read_accounts(struct cell accounts, struct grant *grant, struct error *err) {
    static const char shape[] = "has accounts that are neither \"*\" nor a list of ids";
    grant->all_accounts = is_string(accounts, "*");
    if (grant->all_accounts || accounts.kind == CELL_NULL) return true;
    struct json list = {.at = accounts.text.data, .end = accounts.text.data + accounts.text.size};
    bool ok = (accounts.kind == CELL_NESTED && json_take(&list, '[')) || refuse(shape, err);
    while (ok && !json_take(&list, ']')) {
        struct cell account;
        ok = ((json_any_value(&list, &account) && is_account_id(account)) || refuse(shape, err)) &&
             interner_add(&grant->accounts.ids, account.text, &(uint32_t){0}, err);
        json_take(&list, ',');
    }
    arena_free(&list.strings);
    return ok;
}

static bool read_claims(struct text encoded, int64_t now, struct grant *grant, struct error *err) {
    struct part part = {0};
    struct cell expiry = {0}, start = {0}, scope = {0}, accounts = {0};
    const struct member members[] = {
        {"exp", &expiry}, {"nbf", &start}, {"scope", &scope}, {"accounts", &accounts}};
    const bool ok = (read_part(&part, encoded, members, COUNT_OF(members)) ||
                     refuse("has claims that can't be read", err)) &&
                    read_times(expiry, start, grant, err) && grant_check_time(grant, now, err) &&
                    read_scopes(scope, grant, err) && read_accounts(accounts, grant, err);
    part_free(&part);
    return ok;
}

struct grant *grant_retain(struct grant *grant) {
    grant->references++;
    return grant;
}

void grant_release(struct grant *grant) {
    if (!grant || --grant->references) return;
    buffer_free(&grant->token);
    account_set_free(&grant->accounts);
    free(grant);
}

/* Nothing is parsed before the signature has been checked. */
bool token_verify(const struct keyring *keyring, struct text token, int64_t now, struct grant **out,
                  struct error *err) {
    struct text signature = token;
    const struct text first = text_split(&signature, '.'),
                      second = signature.data ? text_split(&signature, '.') : TEXT("");
    if (!signature.data) return refuse("is not a JWT", err);
    if (!is_signed(keyring, text_between(token.data, signature.data - 1), signature))
        return refuse("is not signed with HS256 and one of this server's secrets", err);
    struct grant *grant = allocate(1, sizeof *grant, err);
    if (!grant) return false;
    *grant = (struct grant){.references = 1, .accounts = ACCOUNT_SET_EMPTY};
    if (!check_header(first, err) || !read_claims(second, now, grant, err) ||
        !buffer_set(&grant->token, token, err)) {
        grant_release(grant);
        return false;
    }
    *out = grant;
    return true;
}
