/* The SIMD operations that vector.c is written in. A vector has 32-bit lanes, and is as wide as
 * the instruction set that the file is being compiled for; SIMDe maps each call to an
 * instruction. Everything here is static, so no vector type crosses between object files. */
#pragma once

#include <stdint.h>
#include <string.h>

#ifdef ISA_AVX512

#include <simde/x86/avx512.h>

enum { LANES = 16 };
typedef simde__m512i vector;
#define VECTOR(operation) simde_mm512_##operation
#define VECTOR_BITWISE(operation) simde_mm512_##operation##_si512

/* Lane i of the result is lane `lanes[i] % LANES` of `from`. */
static inline vector vector_permute(vector from, vector lanes) {
    return simde_mm512_permutexvar_epi32(lanes, from);
}

/* 16 bytes from `low` twice in lanes 0 to 7, and from `high` twice in the rest. */
static inline vector vector_load_halves(const void *low, const void *high) {
    const simde__m256i first = simde_mm256_broadcastsi128_si256(simde_mm_loadu_si128(low));
    const simde__m256i second = simde_mm256_broadcastsi128_si256(simde_mm_loadu_si128(high));
    return simde_mm512_inserti64x4(simde_mm512_castsi256_si512(first), second, 1);
}

/* Lane i of the result is lane i − `by` of `from`, or 0. */
static inline vector vector_move_up(vector from, unsigned by) {
    const vector lanes =
        simde_mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    return simde_mm512_maskz_permutexvar_epi32(
        (uint16_t)(0xFFFF << by), VECTOR(sub_epi32)(lanes, VECTOR(set1_epi32)((int)by)), from);
}

/* Lane i of the result is the sum of lanes 0 to i. */
static inline vector vector_prefix_sums(vector sums) {
    for (unsigned by = 1; by < LANES; by *= 2)
        sums = VECTOR(add_epi32)(sums, vector_move_up(sums, by));
    return sums;
}

#else

#include <simde/x86/avx2.h>

enum { LANES = 8 };
typedef simde__m256i vector;
#define VECTOR(operation) simde_mm256_##operation
#define VECTOR_BITWISE(operation) simde_mm256_##operation##_si256

static inline vector vector_permute(vector from, vector lanes) {
    return simde_mm256_permutevar8x32_epi32(from, lanes);
}

static inline vector vector_load_halves(const void *low, const void *high) {
    (void)high;
    return simde_mm256_broadcastsi128_si256(simde_mm_loadu_si128(low));
}

static inline vector vector_prefix_sums(vector sums) {
    sums = simde_mm256_add_epi32(sums, simde_mm256_slli_si256(sums, 4));
    sums = simde_mm256_add_epi32(sums, simde_mm256_slli_si256(sums, 8));
    vector half_totals = simde_mm256_shuffle_epi32(sums, 0xFF);
    vector low_total = simde_mm256_permute2x128_si256(half_totals, half_totals, 0x08);
    return simde_mm256_add_epi32(sums, low_total);
}

#endif

static inline vector vector_load(const void *from) {
    vector values;
    memcpy(&values, from, sizeof values);
    return values;
}

static inline void vector_store(void *to, vector values) { memcpy(to, &values, sizeof values); }
static inline vector vector_of(uint32_t value) { return VECTOR(set1_epi32)((int32_t)value); }
static inline vector vector_add(vector a, vector b) { return VECTOR(add_epi32)(a, b); }
static inline vector vector_subtract(vector a, vector b) { return VECTOR(sub_epi32)(a, b); }
static inline vector vector_multiply(vector a, vector b) { return VECTOR(mullo_epi32)(a, b); }
static inline vector vector_and(vector a, vector b) { return VECTOR_BITWISE(and)(a, b); }
static inline vector vector_or(vector a, vector b) { return VECTOR_BITWISE(or)(a, b); }
static inline vector vector_xor(vector a, vector b) { return VECTOR_BITWISE(xor)(a, b); }
/* Within each 16 bytes. */
static inline vector vector_shuffle_bytes(vector a, vector from) {
    return VECTOR(shuffle_epi8)(a, from);
}
/* A shift of 32 or more gives 0. */
static inline vector vector_shift_up(vector a, vector by) { return VECTOR(sllv_epi32)(a, by); }
static inline vector vector_shift_down(vector a, vector by) { return VECTOR(srlv_epi32)(a, by); }

/* 0, 1, 2, ... */
static inline vector vector_lanes(void) {
    static const uint32_t lanes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return vector_load(lanes);
}
