#include "storage/base/secrets.h"
#include "tests/unit.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

/* The sizes pass SHA-256's block of 64 bytes, past which a secret is hashed first. One key signs
 * many messages. */
TEST(hmac_agrees_with_openssl) {
    enum { LONGEST = 200 };
    unsigned char secret[LONGEST], message[LONGEST], found[HMAC_BYTES], wanted[HMAC_BYTES];
    for (size_t secret_size = 0; secret_size <= LONGEST; secret_size++) {
        for (size_t i = 0; i < LONGEST; i++) {
            secret[i] = (unsigned char)random_bits(8);
            message[i] = (unsigned char)random_bits(8);
        }
        const struct hmac_key key = hmac_key_of((struct text){(char *)secret, secret_size});
        for (size_t size = 0; size <= LONGEST; size++) {
            hmac(&key, (struct text){(char *)message, size}, found);
            assert_non_null(
                HMAC(EVP_sha256(), secret, (int)secret_size, message, size, wanted, NULL));
            assert_memory_equal(found, wanted, HMAC_BYTES);
        }
    }
}

TEST(a_keyed_hash_is_the_start_of_the_inner_hash_of_hmac) {
    const uint64_t value = random_u64();
    unsigned char block[SHA256_CBLOCK + sizeof value], wanted[SHA256_DIGEST_LENGTH];
    memset(block, 0x36, SHA256_CBLOCK);
    block[0] ^= 'k';
    memcpy(block + SHA256_CBLOCK, &value, sizeof value);
    const struct hmac_key key = hmac_key_of(TEXT("k"));
    const uint64_t found = keyed_hash(&key, value);
    assert_memory_equal(&found, SHA256(block, sizeof block, wanted), sizeof found);
}

TEST(random_bytes_fills_just_what_is_asked_for) {
    unsigned char one[257] = {0}, other[257] = {0};
    random_bytes(one, 256);
    random_bytes(other, 256);
    assert_memory_not_equal(one + 240, other + 240, 16);
    assert_int_equal(one[256] | other[256], 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hmac_agrees_with_openssl),
        cmocka_unit_test(a_keyed_hash_is_the_start_of_the_inner_hash_of_hmac),
        cmocka_unit_test(random_bytes_fills_just_what_is_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
