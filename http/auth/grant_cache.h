/* The grants of the tokens that were used most recently. Verifying a token with 10,000 accounts
 * takes many times as long as a small query (bench: throughput). Safe from any thread. */
#pragma once

#include "http/auth/token.h"

enum { MOST_CACHED_GRANTS = 256, MOST_CACHED_TOKEN_BYTES = 4 << 20 };

struct grant_cache {
    pthread_mutex_t lock;
    struct cached_grant {
        uint64_t hash, last_use;
        struct grant *grant;
    } entries[MOST_CACHED_GRANTS];
    size_t count, token_bytes;
    uint64_t uses;
};

void grant_cache_init(struct grant_cache *cache);
/* The grant of exactly this token, which may have expired, or NULL. The caller releases it. */
struct grant *grant_cache_find(struct grant_cache *cache, struct text token);
/* Takes a reference of its own, and drops the least recently used grants to make room. */
void grant_cache_add(struct grant_cache *cache, struct grant *grant);
void grant_cache_clear(struct grant_cache *cache);
