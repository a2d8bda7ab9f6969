/* The kernels in SIMDe. Built once for each ISA, with -DISA=avx2, neon, or avx512 -DISA_AVX512. */
#include "storage/kernels/vector.h"

#include "storage/kernels/kernels.h"

/* Up to 16 bits wide, eight values fit in 16 bytes. A byte shuffle then fetches each, at a third of
 * the cost of permuting words (bench: top_minute). */
static void unpack_narrow(const uint8_t *packed, unsigned width, uint32_t base, unsigned count,
                          uint32_t *out) {
    const vector first_bits = vector_multiply(vector_lanes(), vector_of(width));
    const vector half_bits =
        vector_multiply(vector_and(vector_lanes(), vector_of(7)), vector_of(width));
    const vector bytes = vector_add(
        vector_multiply(vector_shift_down(half_bits, vector_of(3)), vector_of(0x01010101)),
        vector_of(0x03020100));
    const vector down = vector_and(first_bits, vector_of(7));
    const vector mask = vector_of((1U << width) - 1), bases = vector_of(base);
    for (unsigned i = 0; i < count; i += LANES, packed += width * LANES / 8) {
        vector words = vector_shuffle_bytes(vector_load_halves(packed, packed + width), bytes);
        vector_store(out + i, vector_add(vector_and(vector_shift_down(words, down), mask), bases));
    }
}

/* A vector's worth of packed values starts on a byte and fits in one load. Each lane fetches the
 * two words that its value may straddle. */
static void unpack_wide(const uint8_t *packed, unsigned width, uint32_t base, unsigned count,
                        uint32_t *out) {
    const vector first_bits = vector_multiply(vector_lanes(), vector_of(width));
    const vector low_words = vector_shift_down(first_bits, vector_of(5));
    const vector high_words = vector_add(low_words, vector_of(1));
    const vector down = vector_and(first_bits, vector_of(31));
    const vector up = vector_subtract(vector_of(32), down);
    const vector mask = vector_of((uint32_t)low_bits((int)width)), bases = vector_of(base);
    for (unsigned i = 0; i < count; i += LANES, packed += width * LANES / 8) {
        vector words = vector_load(packed);
        vector low = vector_shift_down(vector_permute(words, low_words), down);
        vector high = vector_shift_up(vector_permute(words, high_words), up);
        vector_store(out + i, vector_add(vector_and(vector_or(low, high), mask), bases));
    }
}

static void unpack(const uint8_t *packed, unsigned width, uint32_t base, unsigned count,
                   uint32_t *out) {
    if (width)
        (width <= 16 ? unpack_narrow : unpack_wide)(packed, width, base, count, out);
    else /* as most counts are, but for their patches */
        for (unsigned i = 0; i < count; i += LANES) vector_store(out + i, vector_of(base));
}

/* Byte i of the result is the number of bits set among bits 1 to i. */
#define CHANGES_SO_FAR(b)                                                                          \
    ((((((b) & 0xFE) * 0x0101010101010101U & 0x8040201008040201U) + 0x7F7F7F7F7F7F7F7FU) >> 7 &    \
      0x0101010101010101U) *                                                                       \
     0x0101010101010101U)
#define TABLE_4(f, n) f(n), f((n) + 1), f((n) + 2), f((n) + 3)
#define TABLE_16(f, n) TABLE_4(f, n), TABLE_4(f, (n) + 4), TABLE_4(f, (n) + 8), TABLE_4(f, (n) + 12)
#define TABLE_64(f, n)                                                                             \
    TABLE_16(f, n), TABLE_16(f, (n) + 16), TABLE_16(f, (n) + 32), TABLE_16(f, (n) + 48)
#define TABLE_256(f) TABLE_64(f, 0), TABLE_64(f, 64), TABLE_64(f, 128), TABLE_64(f, 192)

/* Eight values a step on every ISA: a table for sixteen would not stay in the cache. */
static void repeat(const uint32_t *values, const uint8_t *changes, unsigned count, uint32_t *out) {
    static const uint64_t sources[256] = {TABLE_256(CHANGES_SO_FAR)};
    for (unsigned i = 0; i < count; i += 8) {
        uint8_t bits = changes[i / 8];
        simde__m256i next = simde_mm256_loadu_si256(values + (bits & 1));
        simde__m256i lanes = simde_mm256_cvtepu8_epi32(simde_mm_loadu_si64(&sources[bits]));
        simde_mm256_storeu_si256(out + i, simde_mm256_permutevar8x32_epi32(next, lanes));
        values += __builtin_popcount(bits);
    }
}

/* The whole set sits in a register: each lane fetches its word, and shifts its bit to the sign. */
static void keep_members(const uint32_t *values, unsigned count, const struct bits *set,
                         struct bits *rows) {
    const struct bits twice[] = {*set, *set};
    const vector words = vector_load(twice);
    struct bits members = {0};
    for (unsigned i = 0; i < count; i += LANES) {
        vector codes = vector_load(values + i);
        vector word = vector_permute(words, vector_shift_down(codes, vector_of(5)));
        vector signs = vector_shift_up(word, vector_and_not(vector_of(31), codes));
        lane_bits_store(&members, i, vector_signs(signs));
    }
    *rows = bits_and(*rows, members);
}

static uint32_t sum_chosen(const uint32_t *values, unsigned count, const struct bits *rows) {
    vector sums = vector_of(0);
    for (unsigned first = 0; first < count; first += 64)
        for (unsigned i = first; rows->words[first / 64] && i < first + 64 && i < count; i += LANES)
            sums = vector_add(sums, vector_keep(vector_load(values + i), lane_bits_load(rows, i)));
    uint32_t totals[LANES];
    vector_store(totals, vector_prefix_sums(sums));
    return totals[LANES - 1];
}

static void running_sums(const uint32_t *values, unsigned count, const struct bits *rows,
                         uint32_t *out) {
    vector before = vector_of(0);
    out[0] = 0;
    for (unsigned i = 0; i < count; i += LANES) {
        vector sums =
            vector_prefix_sums(vector_keep(vector_load(values + i), lane_bits_load(rows, i)));
        vector_store(out + i + 1, vector_add(before, sums));
        before = vector_add(before, vector_permute(sums, vector_of(LANES - 1)));
    }
}

#define QUOTE(word) #word
#define DEFINE_KERNELS_AS(isa)                                                                     \
    const struct kernels kernels_##isa = {QUOTE(isa),   unpack,     repeat,                        \
                                          keep_members, sum_chosen, running_sums}
#define DEFINE_KERNELS(isa) DEFINE_KERNELS_AS(isa)

DEFINE_KERNELS(ISA);
