/* Writes whole numbers in decimal. Most of a reply is small counts, whose lengths vary at random,
 * so those are written with no branch on their length (bench: big_account_by_minute). */
#pragma once

#include <stdint.h>
#include <string.h>

enum { U64_DIGITS = 20 };

/* The four digits of a value below 10,000, as the numbers 0 to 9, a byte for each. */
static inline uint32_t four_digits(uint32_t value) {
    const uint32_t pairs = value / 100 | value % 100 << 16, tens = pairs * 103 >> 10 & 0x000F000F;
    return tens | (pairs - 10 * tens) << 8;
}

/* u64_to_digits for 10,000 or more. */
char *large_u64_to_digits(char *out, uint64_t value);

/* Needs room for U64_DIGITS bytes, and returns the end of the digits. */
static inline char *u64_to_digits(char *out, uint64_t value) {
    if (value >= 10000) return large_u64_to_digits(out, value);
    const unsigned size = 1U + (value > 9) + (value > 99) + (value > 999);
    const uint32_t text = (four_digits((uint32_t)value) | 0x30303030) >> 8 * (4 - size);
    return (char *)memcpy(out, &text, sizeof text) + size;
}

enum { U64_HEX_DIGITS = 16 };

/* Writes exactly that many hexadecimal digits, and returns their end. */
static inline char *u64_to_hex(char *out, uint64_t value) {
    for (int shift = 60; shift >= 0; shift -= 4) *out++ = "0123456789abcdef"[value >> shift & 15];
    return out;
}

/* `value` ÷ 10^`decimals` as a plain decimal with no trailing zeros: 4500 with 3 decimals is 4.5.
 * Needs room for AMOUNT_BYTES, and returns its end. */
enum { AMOUNT_BYTES = U64_DIGITS + 4 };
char *fraction_to_digits(char *out, uint64_t value, unsigned decimals);
static inline char *amount_to_digits(char *out, uint64_t value, unsigned decimals) {
    return decimals ? fraction_to_digits(out, value, decimals) : u64_to_digits(out, value);
}

/* The same, for messages. */
struct amount_text {
    char text[AMOUNT_BYTES];
};
struct amount_text amount_text(uint64_t value, unsigned decimals);
static inline struct amount_text count_text(uint64_t value) { return amount_text(value, 0); }
