#include "storage/base/text/digits.h"

char *large_u64_to_digits(char *out, uint64_t value) {
    const uint32_t text = four_digits((uint32_t)(value % 10000)) | 0x30303030;
    return (char *)memcpy(u64_to_digits(out, value / 10000), &text, sizeof text) + sizeof text;
}
