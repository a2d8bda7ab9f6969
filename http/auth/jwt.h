/* JSON Web Tokens (RFC 7519) signed with HS256, and no other kind. Access tokens (token.h) and the
 * tokens in links (link.h) are both these. */
#pragma once

#include "http/auth/keyring.h"
#include "ingest/parse/json/json.h"

/* `claims` is a JSON object. */
void jwt_sign(const struct keyring *keyring, struct text claims, struct buffer *out);

/* The header or the claims, decoded. They are read with the scanner for rows, which keeps a number
 * as its digits. jansson refuses a whole document for one integer of 2^63 or more. Starts as {0}.
 */
struct jwt_part {
    struct buffer bytes;
    struct json json;
};

/* A member to look for. Its value's text must be NULL, and stays so if it is absent. */
struct jwt_member {
    const char *name;
    struct cell *value;
};

/* Checks the signature and the header, and finds `members` in the claims; their values point into
 * `claims`. Fails with ERR_UNAUTHORIZED. The caller calls jwt_part_free even then. */
bool jwt_read(const struct keyring *keyring, struct text token, const struct jwt_member *members,
              size_t count, struct jwt_part *claims, struct error *err);
void jwt_part_free(struct jwt_part *part);

/* Fails with ERR_UNAUTHORIZED. `why` goes on from "the token". */
static inline bool jwt_refuse(const char *why, struct error *err) {
    return error_set(err, ERR_UNAUTHORIZED, "the token %s", why);
}

static inline bool cell_is_number(struct cell cell) {
    return cell.kind == CELL_INTEGER || cell.kind == CELL_NUMBER;
}
static inline bool cell_is_string(struct cell cell, const char *string) {
    return cell.kind == CELL_TEXT && text_is(cell.text, string);
}
