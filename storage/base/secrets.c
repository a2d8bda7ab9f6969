/* OpenSSL's HMAC() looks the algorithm up and hashes the key on every call, which takes ten times
 * as long as the hash of a short message. Only its older interface can copy a hash's state without
 * allocating (bench: clicks). */
#define OPENSSL_API_COMPAT 10101

#include "storage/base/secrets.h"

#include <errno.h>
#include <openssl/sha.h>
#include <sys/random.h>

_Static_assert(sizeof(SHA256_CTX) <= sizeof((struct hmac_key){0}).inner, "a key holds two states");

void random_bytes(void *out, size_t size) {
    while (getrandom(out, size, 0) != (ssize_t)size)
        if (errno != EINTR) abort();
}

static void start_hash(const unsigned char key[SHA256_CBLOCK], unsigned char pad, void *state) {
    unsigned char block[SHA256_CBLOCK];
    for (size_t i = 0; i < sizeof block; i++) block[i] = key[i] ^ pad;
    SHA256_CTX hash;
    SHA256_Init(&hash);
    SHA256_Update(&hash, block, sizeof block);
    memcpy(state, &hash, sizeof hash);
}

struct hmac_key hmac_key_of(struct text secret) {
    unsigned char block[SHA256_CBLOCK] = {0};
    if (secret.size > sizeof block)
        SHA256((const unsigned char *)secret.data, secret.size, block);
    else
        memcpy(block, secret.data, secret.size);
    struct hmac_key key = {0};
    start_hash(block, 0x36, key.inner);
    start_hash(block, 0x5C, key.outer);
    return key;
}

static void finish_hash(const void *state, struct text message, unsigned char out[HMAC_BYTES]) {
    SHA256_CTX hash;
    memcpy(&hash, state, sizeof hash);
    SHA256_Update(&hash, message.data, message.size);
    SHA256_Final(out, &hash);
}

void hmac(const struct hmac_key *key, struct text message, unsigned char out[HMAC_BYTES]) {
    finish_hash(key->inner, message, out);
    finish_hash(key->outer, (struct text){(const char *)out, HMAC_BYTES}, out);
}

/* HMAC's outer hash guards against a message being extended, which one of a fixed size can't be. */
uint64_t keyed_hash(const struct hmac_key *key, uint64_t value) {
    unsigned char hash[HMAC_BYTES];
    finish_hash(key->inner, (struct text){(const char *)&value, sizeof value}, hash);
    memcpy(&value, hash, sizeof value);
    return value;
}
