/* Integer helpers: minimum and maximum, rounding, comparison, and sums that saturate rather than
 * wrap. */
#pragma once

#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Builds a function of plain loops a second time, for CPUs with AVX2. Plain x86-64 has no vector
 * form of an unsigned minimum, a 32-bit product or a 64-bit comparison (bench: ingest,
 * top_month). */
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("default", "arch=x86-64-v3"), flatten))
#else
#define VECTORISED
#endif

static inline uint64_t min_u64(uint64_t a, uint64_t b) { return a < b ? a : b; }
static inline uint64_t max_u64(uint64_t a, uint64_t b) { return a > b ? a : b; }
static inline uint32_t min_u32(uint32_t a, uint32_t b) { return a < b ? a : b; }
static inline uint32_t max_u32(uint32_t a, uint32_t b) { return a > b ? a : b; }
static inline int64_t min_i64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max_i64(int64_t a, int64_t b) { return a > b ? a : b; }

/* -1, 0 or 1, as qsort wants it. */
static inline int compare_u64(uint64_t a, uint64_t b) { return (a > b) - (a < b); }

/* For qsort and bsearch, over items that start with a uint64_t. */
static inline int compare_u64_at(const void *a, const void *b) {
    return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* How many bits `value` needs: 0 for 0. */
static inline unsigned bit_width(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static inline uint64_t divide_up(uint64_t value, uint64_t by) { return (value + by - 1) / by; }
static inline int64_t divide_down(int64_t value, int64_t by) {
    return value / by - (value % by < 0);
}
static inline int64_t round_down(int64_t value, int64_t to) { return divide_down(value, to) * to; }
static inline int64_t round_up(int64_t value, int64_t to) { return round_down(value + to - 1, to); }

/* Up to 10^19. The powers that amounts need are looked up (bench: reports). */
static inline uint64_t power_of_ten(unsigned exponent) {
    static const uint32_t small[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000};
    uint64_t power = small[exponent % 8];
    for (; exponent >= 8; exponent -= 8) power *= 100000000;
    return power;
}

/* A sum that would pass 2^63 − 1 becomes this, and stays so. */
#define SUM_OVERFLOWED (UINT64_C(1) << 63)

static inline uint64_t sum_add(uint64_t a, uint64_t b) {
    uint64_t sum = a + b;
    return (a | b | sum) >= SUM_OVERFLOWED ? SUM_OVERFLOWED : sum;
}

/* Spreads the bits of `x`, for hash tables. */
static inline uint64_t mix_bits(uint64_t x) {
    x = (x ^ x >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    x = (x ^ x >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return x ^ x >> 32;
}
