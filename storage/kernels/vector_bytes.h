/* The SIMD operations on a vector's bytes, beside those of vector.h on its 32-bit lanes. */
#pragma once

#include "storage/kernels/vector.h"

enum { BYTE_LANES = sizeof(vector) };

static inline vector bytes_of(uint8_t value) { return VECTOR(set1_epi8)((int8_t)value); }
static inline vector bytes_add(vector a, vector b) { return VECTOR(add_epi8)(a, b); }
static inline vector bytes_min(vector a, vector b) { return VECTOR(min_epu8)(a, b); }
/* The sum of each eight bytes, in the lower of their two 32-bit lanes. */
static inline vector bytes_sum_eights(vector a) { return VECTOR(sad_epu8)(a, bytes_of(0)); }

/* Each byte becomes the sum of those up to it among its eight. */
static inline vector bytes_prefix_sums_in_eights(vector sums) {
    sums = bytes_add(sums, VECTOR(slli_epi64)(sums, 8));
    sums = bytes_add(sums, VECTOR(slli_epi64)(sums, 16));
    return bytes_add(sums, VECTOR(slli_epi64)(sums, 32));
}

#ifdef ISA_AVX512

/* A bit for each byte of a vector. */
typedef uint64_t byte_bits;

/* Each byte's place in the vector. */
static inline vector bytes_lanes(void) {
    return vector_add(vector_multiply(vector_lanes(), vector_of(0x04040404)),
                      vector_of(0x03020100));
}

/* The same 16 bytes in every 16, for vector_shuffle_bytes. */
static inline vector bytes_table(const void *from) {
    return simde_mm512_broadcast_i32x4(simde_mm_loadu_si128(from));
}

static inline byte_bits bytes_are_equal(vector a, vector b) {
    return simde_mm512_cmpeq_epi8_mask(a, b);
}

/* Zero in each byte whose bit is clear. */
static inline vector bytes_keep(vector values, byte_bits bits) {
    return simde_mm512_maskz_mov_epi8(bits, values);
}

/* The last byte, in all of them. */
static inline vector bytes_last(vector values) {
    return simde_mm512_permutexvar_epi8(bytes_of(BYTE_LANES - 1), values);
}

/* Byte i of the result is the sum of bytes 0 to i. */
static inline vector bytes_prefix_sums(vector values) {
    vector sums = bytes_prefix_sums_in_eights(values);
    for (unsigned by = 8; by < BYTE_LANES; by *= 2) {
        const vector from =
            bytes_add(vector_or(bytes_lanes(), bytes_of(7)), bytes_of((uint8_t)-by));
        sums =
            bytes_add(sums, bytes_keep(simde_mm512_permutexvar_epi8(from, sums), UINT64_MAX << by));
    }
    return sums;
}

/* vector_prefix_sums for what bytes_sum_eights gives, in which every other lane is 0. */
static inline vector eights_prefix_sums(vector sums) {
    for (unsigned by = 2; by < LANES; by *= 2) sums = vector_add(sums, vector_move_up(sums, by));
    return sums;
}

/* Eight packed values take `width` bytes. Each eight of the result fetches those, and then each of
 * its bytes picks its own bits from them. */
struct unpacker {
    vector bytes, bits;
};

static inline struct unpacker unpacker_for(unsigned width) {
    const vector in_eight = vector_and(bytes_lanes(), bytes_of(7));
    const vector eight = vector_and(vector_shift_down(bytes_lanes(), vector_of(3)), bytes_of(7));
    const vector widths = simde_mm512_set1_epi16((int16_t)width);
    return (struct unpacker){.bytes = bytes_add(simde_mm512_mullo_epi16(eight, widths), in_eight),
                             .bits = simde_mm512_mullo_epi16(in_eight, widths)};
}

/* A value in the low bits of each byte. The higher bits mean nothing. */
static inline vector bytes_unpack(const struct unpacker *unpacker, const uint8_t *packed) {
    return simde_mm512_multishift_epi64_epi8(
        unpacker->bits, simde_mm512_permutexvar_epi8(unpacker->bytes, vector_load(packed)));
}

/* Replaces the bytes of `into` whose bit is set by from[0], from[1], ... SIMDe lacks the
 * instruction, so where it emulates AVX-512 this is a loop. */
static inline vector bytes_expand(vector into, byte_bits bits, const uint8_t *from) {
#ifdef SIMDE_X86_AVX512VBMI2_NATIVE
    return _mm512_mask_expand_epi8(into, bits, vector_load(from));
#else
    for (; bits; bits &= bits - 1) memcpy((uint8_t *)&into + __builtin_ctzll(bits), from++, 1);
    return into;
#endif
}

#else

typedef uint32_t byte_bits;

static inline vector bytes_table(const void *from) {
    return simde_mm256_broadcastsi128_si256(simde_mm_loadu_si128(from));
}

static inline vector bytes_load_two(const uint8_t *low, const uint8_t *high) {
    return simde_mm256_set_m128i(simde_mm_loadu_si128(high), simde_mm_loadu_si128(low));
}

static inline byte_bits bytes_are_equal(vector a, vector b) {
    return (byte_bits)simde_mm256_movemask_epi8(simde_mm256_cmpeq_epi8(a, b));
}

/* All ones in each byte whose bit is set. */
static inline vector bytes_from_bits(byte_bits bits) {
    const int64_t ones = 0x0101010101010101;
    const vector eights =
        vector_shuffle_bytes(vector_of(bits), simde_mm256_setr_epi64x(0, ones, 2 * ones, 3 * ones));
    const vector own = simde_mm256_set1_epi64x((int64_t)UINT64_C(0x8040201008040201));
    return simde_mm256_cmpeq_epi8(vector_and(eights, own), own);
}

static inline vector bytes_keep(vector values, byte_bits bits) {
    return vector_and(values, bytes_from_bits(bits));
}

static inline vector bytes_last(vector values) {
    return vector_shuffle_bytes(vector_permute(values, vector_of(LANES - 1)), bytes_of(3));
}

static inline vector bytes_prefix_sums_in_sixteens(vector values) {
    const int64_t seventh = 0x0707070707070707;
    const vector sums = bytes_prefix_sums_in_eights(values);
    return bytes_add(sums,
                     vector_shuffle_bytes(sums, simde_mm256_setr_epi64x(-1, seventh, -1, seventh)));
}

static inline vector bytes_prefix_sums(vector values) {
    const vector sums = bytes_prefix_sums_in_sixteens(values);
    const vector totals = vector_shuffle_bytes(sums, bytes_of(15));
    return bytes_add(sums, simde_mm256_permute2x128_si256(totals, totals, 0x08));
}

static inline vector eights_prefix_sums(vector sums) {
    sums = vector_add(sums, simde_mm256_slli_si256(sums, 8));
    const vector totals = simde_mm256_unpackhi_epi64(sums, sums);
    return vector_add(sums, simde_mm256_permute2x128_si256(totals, totals, 0x08));
}

/* Each eight bytes of the result fetch their `width` packed bytes. The upper four values are then
 * shifted to their own 32 bits, the upper two of each four to their own 16, and so on. */
struct unpacker {
    vector bytes;
    simde__m128i fours, twos, ones;
    unsigned width;
};

static inline struct unpacker unpacker_for(unsigned width) {
    const int64_t first = 0x0706050403020100, second = first + width * INT64_C(0x0101010101010101);
    return (struct unpacker){.width = width,
                             .bytes = simde_mm256_setr_epi64x(first, second, first, second),
                             .fours = simde_mm_cvtsi32_si128(32 - 4 * (int)width),
                             .twos = simde_mm_cvtsi32_si128(16 - 2 * (int)width),
                             .ones = simde_mm_cvtsi32_si128(8 - (int)width)};
}

static inline vector bytes_unpack(const struct unpacker *unpacker, const uint8_t *packed) {
    vector v = vector_shuffle_bytes(bytes_load_two(packed, packed + 2 * (size_t)unpacker->width),
                                    unpacker->bytes);
    v = simde_mm256_blend_epi32(v, simde_mm256_sll_epi64(v, unpacker->fours), 0xAA);
    v = simde_mm256_blend_epi16(v, simde_mm256_sll_epi32(v, unpacker->twos), 0xAA);
    return simde_mm256_blendv_epi8(v, simde_mm256_sll_epi16(v, unpacker->ones),
                                   vector_of(0xFF00FF00));
}

/* A chosen byte's source is the number of chosen bytes before it. */
static inline vector bytes_expand(vector into, byte_bits bits, const uint8_t *from) {
    const vector chosen = bytes_from_bits(bits);
    const vector places =
        bytes_add(bytes_prefix_sums_in_sixteens(vector_and(chosen, bytes_of(1))), chosen);
    const vector values = bytes_load_two(from, from + __builtin_popcount(bits & 0xFFFF));
    return simde_mm256_blendv_epi8(into, vector_shuffle_bytes(values, places), chosen);
}

#endif

/* The places of the bits that are set among eight, a byte for each, lowest first. */
static inline uint64_t places_of_bits(uint8_t bits) {
    static const uint32_t of_four[16] = {0,      0,        0x01,     0x0100,    0x02,   0x0200,
                                         0x0201, 0x020100, 0x03,     0x0300,    0x0301, 0x030100,
                                         0x0302, 0x030200, 0x030201, 0x03020100};
    return of_four[bits & 15] | (uint64_t)(of_four[bits >> 4] + 0x04040404)
                                    << 8 * __builtin_popcount(bits & 15);
}

/* Copies the bytes at `from` whose bit is set to to[0], to[1], ... It may write a whole vector. */
static inline void bytes_compress(const uint8_t *from, byte_bits bits, uint8_t *to) {
#if defined(ISA_AVX512) && defined(SIMDE_X86_AVX512VBMI2_NATIVE)
    vector_store(to, _mm512_maskz_compress_epi8(bits, vector_load(from)));
#else
    if (!bits || !~bits) { /* as most are, when a range of rows is picked */
        vector_store(to, vector_load(from));
        return;
    }
    for (unsigned i = 0; i < BYTE_LANES; i += 8) {
        const uint8_t eight = (uint8_t)(bits >> i);
        const simde__m128i places = simde_mm_cvtsi64_si128((int64_t)places_of_bits(eight));
        simde_mm_storeu_si64(to, simde_mm_shuffle_epi8(simde_mm_loadu_si64(from + i), places));
        to += __builtin_popcount(eight);
    }
#endif
}

static inline unsigned byte_bits_count(byte_bits bits) {
    return (unsigned)__builtin_popcountll(bits);
}

/* The bits of a bitmap that belong to the vector starting at value `first`. */
static inline byte_bits byte_bits_load(const void *bitmap, unsigned first) {
    byte_bits bits;
    memcpy(&bits, (const uint8_t *)bitmap + first / 8, sizeof bits);
    return bits;
}

static inline void byte_bits_store(void *bitmap, unsigned first, byte_bits bits) {
    memcpy((uint8_t *)bitmap + first / 8, &bits, sizeof bits);
}
