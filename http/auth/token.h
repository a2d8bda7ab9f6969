/* JSON Web Tokens (RFC 7519) signed with HS256, and no other kind. */
#pragma once

#include "http/auth/keyring.h"
#include "storage/base/buffer.h"
#include "storage/base/interner.h"

enum scope {
    SCOPE_READ = 1,
    SCOPE_INGEST = 2,
    SCOPE_FINALIZE = 4,
    SCOPE_ADMIN = 8,
    ALL_SCOPES = 15
};

/* 0 for an unknown name. */
enum scope scope_named(struct text name);
const char *scope_name(enum scope scope);

/* What a token allows. {0} is nothing. */
struct grant {
    unsigned scopes;
    bool all_accounts;
    struct interner accounts;
};

/* Fails with ERR_UNAUTHORIZED. The caller frees `grant->accounts`, even after a failure. */
bool token_verify(const struct keyring *keyring, struct text token, int64_t now,
                  struct grant *grant, struct error *err);
/* `claims` is a JSON object. */
void token_sign(const struct keyring *keyring, struct text claims, struct buffer *out);
