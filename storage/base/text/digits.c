#include "storage/base/text/digits.h"

#include "storage/base/numbers.h"

char *large_u64_to_digits(char *out, uint64_t value) {
    const uint32_t text = four_digits((uint32_t)(value % 10000)) | 0x30303030;
    return (char *)memcpy(u64_to_digits(out, value / 10000), &text, sizeof text) + sizeof text;
}

char *fraction_to_digits(char *out, uint64_t value, unsigned decimals) {
    const uint64_t scale = power_of_ten(decimals), fraction = value % scale;
    char *const point = u64_to_digits(out, value / scale);
    if (!fraction) return point;
    /* The leading 1 keeps the fraction's zeros, and the point then takes its place. */
    out = u64_to_digits(point, scale + fraction);
    *point = '.';
    while (out[-1] == '0') out--;
    return out;
}

struct amount_text amount_text(uint64_t value, unsigned decimals) {
    struct amount_text out;
    *amount_to_digits(out.text, value, decimals) = '\0';
    return out;
}
