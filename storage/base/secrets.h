/* What must not be guessed: random bytes, and hashes under a secret key. Safe from any thread. */
#pragma once

#include "storage/base/text/text.h"

/* From the kernel. `size` is at most 256. */
void random_bytes(void *out, size_t size);

static inline uint64_t unguessable_u64(void) {
    uint64_t value;
    random_bytes(&value, sizeof value);
    return value;
}

enum { HMAC_BYTES = 32 };

/* A secret, made ready for HMAC-SHA-256 (RFC 2104). Plain data. */
struct hmac_key {
    _Alignas(8) unsigned char inner[128], outer[128];
};

struct hmac_key hmac_key_of(struct text secret);
void hmac(const struct hmac_key *key, struct text message, unsigned char out[HMAC_BYTES]);
/* Hides a number from anyone without the key, in half the time of an HMAC. */
uint64_t keyed_hash(const struct hmac_key *key, uint64_t value);
