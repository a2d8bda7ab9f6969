/* Access tokens: JWTs (jwt.h) whose claims say what the bearer may do. */
#pragma once

#include "http/auth/keyring.h"
#include "query/account_set.h"
#include "storage/base/buffer.h"

#include <stdatomic.h>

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

/* What a token allows, and when. Any thread that holds a reference may use it. */
struct grant {
    atomic_uint references;
    struct buffer token;
    double start, expiry; /* in seconds since 1970 */
    unsigned scopes;
    bool all_accounts;
    struct account_set accounts;
};

struct grant *grant_retain(struct grant *grant);
/* Accepts NULL. */
void grant_release(struct grant *grant);
/* Fails with ERR_UNAUTHORIZED if the token has expired, or is not valid yet. */
bool grant_check_time(const struct grant *grant, int64_t now, struct error *err);

/* The caller releases *out. Fails with ERR_UNAUTHORIZED, leaving *out untouched. */
bool token_verify(const struct keyring *keyring, struct text token, int64_t now, struct grant **out,
                  struct error *err);
