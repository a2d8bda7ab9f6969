/* Decides whether a request may go ahead: it checks the bearer token's scopes and accounts, and
 * the Origin for CORS. A server with no secrets needs no token, so there it checks that the
 * request doesn't come from another site's page. Safe from any thread. */
#pragma once

#include "http/auth/grant_cache.h"
#include "http/server/server.h"

/* All of it is borrowed. */
struct access_options {
    const char *secret_file; /* NULL for an open server */
    struct text_list origins;
    bool only_loopback_hosts;
};

struct access {
    struct access_options options;
    pthread_rwlock_t lock; /* for the keyring */
    struct keyring keyring;
    struct grant_cache grants; /* only of tokens that the keyring has verified */
    struct grant everything;   /* what an open server allows */
};

void access_init(struct access *access, struct access_options options);

/* Reads the secret file, if there is one. A failure leaves the secrets as they were. For one thread
 * at a time. */
bool access_load(struct access *access, struct error *err);
/* Accepts one that is still zeroed. */
void access_free(struct access *access);

/* What holds for every path: checks the Host and the Origin, and adds the CORS headers. Sets
 * `answered` if the request was a preflight. Fails with ERR_FORBIDDEN. */
bool access_screen(const struct access *access, struct exchange *exchange, bool *answered,
                   struct error *err);
/* What the caller may do. The caller releases *out. Fails with ERR_UNAUTHORIZED, leaving *out
 * untouched. */
bool access_identify(struct access *access, struct exchange *exchange, struct grant **out,
                     struct error *err);

/* Both fail with ERR_FORBIDDEN. Any one of `scopes` will do. */
bool grant_check_scope(const struct grant *grant, unsigned scopes, struct error *err);
bool grant_check_account(const struct grant *grant, struct text account, struct error *err);
