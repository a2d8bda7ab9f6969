#include "http/auth/grant_cache.h"

#include "storage/base/checksum.h"
#include "storage/base/numbers.h"

void grant_cache_init(struct grant_cache *cache) {
    *cache = (struct grant_cache){.lock = PTHREAD_MUTEX_INITIALIZER};
}

/* A token ends in its signature, which is enough to tell it from the others. */
static uint64_t hash_of(struct text token) {
    enum { HASHED_BYTES = 64 };
    return checksum(text_after(token, token.size - min_u64(token.size, HASHED_BYTES)), 0);
}

/* The time depends only on the size. CRYPTO_memcmp takes one byte at a time, which for a long token
 * is slower than the query (bench: throughput). */
static bool is_same_secret(struct text a, struct text b) {
    if (a.size != b.size) return false;
    uint8_t difference = 0;
    for (size_t i = 0; i < a.size; i++) difference |= (uint8_t)(a.data[i] ^ b.data[i]);
    return difference == 0;
}

static struct cached_grant *entry_with(struct grant_cache *cache, uint64_t hash) {
    for (size_t i = 0; i < cache->count; i++)
        if (cache->entries[i].hash == hash) return &cache->entries[i];
    return NULL;
}

struct grant *grant_cache_find(struct grant_cache *cache, struct text token) {
    const uint64_t hash = hash_of(token);
    pthread_mutex_lock(&cache->lock);
    struct cached_grant *entry = entry_with(cache, hash);
    struct grant *grant = entry ? grant_retain(entry->grant) : NULL;
    if (entry) entry->last_use = ++cache->uses;
    pthread_mutex_unlock(&cache->lock);
    if (!grant || is_same_secret(buffer_text(&grant->token), token)) return grant;
    grant_release(grant);
    return NULL;
}

static void drop_least_recent(struct grant_cache *cache) {
    struct cached_grant *oldest = cache->entries;
    for (size_t i = 1; i < cache->count; i++)
        if (cache->entries[i].last_use < oldest->last_use) oldest = &cache->entries[i];
    cache->token_bytes -= oldest->grant->token.size;
    grant_release(oldest->grant);
    *oldest = cache->entries[--cache->count];
}

void grant_cache_add(struct grant_cache *cache, struct grant *grant) {
    const uint64_t hash = hash_of(buffer_text(&grant->token));
    pthread_mutex_lock(&cache->lock);
    if (!entry_with(cache, hash)) {
        cache->token_bytes += grant->token.size;
        while (cache->count == MOST_CACHED_GRANTS ||
               (cache->count && cache->token_bytes > MOST_CACHED_TOKEN_BYTES))
            drop_least_recent(cache);
        cache->entries[cache->count++] = (struct cached_grant){
            .hash = hash, .last_use = ++cache->uses, .grant = grant_retain(grant)};
    }
    pthread_mutex_unlock(&cache->lock);
}

void grant_cache_clear(struct grant_cache *cache) {
    pthread_mutex_lock(&cache->lock);
    while (cache->count) drop_least_recent(cache);
    pthread_mutex_unlock(&cache->lock);
}
