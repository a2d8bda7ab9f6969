/* The encoding of up to 256 values of one column: bit-packing, with an optional frame of
 * reference (BASED), run-length encoding (REPEATS) and a list of outliers (PATCHED). The number
 * of values isn't stored; the reader knows it.
 *
 *   u8       bits 0-4: the width (31 stands for 32); bit 5: BASED; 6: REPEATS; 7: PATCHED
 *   varint   if BASED: the base, which is added to each packed value
 *   u8, bits if REPEATS: the number of bits set; then a bit a row, set where its value differs
 *            from the row's before. Only the first value of each stretch is stored below.
 *   bits     the values, `width` bits each, lowest first, padded to a byte
 *   if PATCHED, for the values that don't fit:
 *     u8     how many
 *     u8     their width
 *     u8...  their places among the stored values
 *     bits   the values, whole
 *
 * A measure is cut into limbs of 24 bits, so that a block's sum fits a 32-bit lane. Each limb is
 * such a column, lowest first; the byte 0xFF before a limb says that another follows it.
 *
 * Slots are below 64, and climb through an ad's rows. The byte 0xFF before their column says that
 * it holds the step from each to the next, modulo 64, starting at 0. */
#pragma once

#include "storage/base/buffer.h"
#include "storage/base/numbers.h"
#include "storage/kernels/kernels.h"

enum { LIMB_BITS = 24, MOST_LIMBS = 3 };

/* What a sum of values from limb `limb` is worth; SUM_OVERFLOWED at most. */
static inline uint64_t limb_weigh(uint32_t sum, unsigned limb) {
    const unsigned shift = limb % MOST_LIMBS * LIMB_BITS;
    return min_u64(sum, SUM_OVERFLOWED >> shift) << shift;
}

/* Points into the stored bytes. */
struct column {
    const uint8_t *changes; /* NULL without REPEATS */
    const uint8_t *packed, *patch_places, *patch_values;
    uint32_t base;
    uint16_t rows, stored;
    uint8_t width, patches, patch_width;
    bool holds_steps;
};

struct measure_column {
    unsigned limb_count;
    struct column limbs[MOST_LIMBS];
};

/* These choose the smallest form. `count` is from 1 to BLOCK_VALUES. */
void column_encode(struct buffer *out, const uint32_t *values, unsigned count);
void slot_column_encode(struct buffer *out, const uint32_t *slots, unsigned count);
void measure_column_encode(struct buffer *out, const uint64_t *values, unsigned count);

/* Bad bytes set `in->failed`, and the column must then not be decoded. */
void column_parse(struct column *column, struct cursor *cursor, unsigned count);
void slot_column_parse(struct column *column, struct cursor *in, unsigned count);
void measure_column_parse(struct measure_column *column, struct cursor *in, unsigned count);

/* For a column of values below 64: a bit for each that it may hold. */
static inline uint64_t column_possible_values(const struct column *column) {
    if (column->holds_steps || column->patches || column->width > 5 || column->base >= 64)
        return UINT64_MAX;
    return low_bits(1 << column->width) << column->base;
}

/* PACKED_OVERREAD bytes after the column must be readable. */
void column_decode(const struct column *column, uint32_t out[BLOCK_ROOM]);
/* Writes `count` values and no more. A column with no limbs is all zeros. */
void measure_column_decode(const struct measure_column *column, unsigned count, uint64_t *out);
