/* The link that an ad points at: /c/ and a JWT (jwt.h), which the ad server signs when it shows the
 * ad. Its claims are the click's fields, the `url` to go on to, and `iat`. */
#pragma once

#include "http/auth/jwt.h"

#include <pthread.h>

#define LINK_PREFIX "/c/"

enum { LONGEST_LINK_TOKEN = 16 << 10 };

/* The secrets of links. Starts as LINK_KEYS_EMPTY. Safe from any thread. */
struct link_keys {
    pthread_rwlock_t lock;
    struct keyring keyring;
};

#define LINK_KEYS_EMPTY                                                                            \
    ((struct link_keys){.lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP})

/* Reads the secrets, or leaves them as they were. Whoever signs links must not be able to make an
 * access token, so it fails with ERR_CONFLICT if `auth_file`, which may be NULL, has one of them.
 */
bool link_keys_load(struct link_keys *keys, const char *secret_file, const char *auth_file,
                    struct error *err);
/* Fails in the same way if `auth_file` has one of the secrets that are in force. For the thread
 * that loads them. */
bool link_keys_check_apart(const struct link_keys *keys, const char *auth_file, struct error *err);
void link_keys_free(struct link_keys *keys);

/* Starts as {0}. */
struct link {
    struct jwt_part claims;
    struct buffer location; /* the URL, fit for a header, with a terminator */
    struct instant shown;
    bool is_expired;
};

/* Fails with ERR_INVALID. The caller calls link_free even then. */
bool link_verify(struct link_keys *keys, struct text token, int64_t now, struct link *link,
                 struct error *err);
void link_free(struct link *link);
