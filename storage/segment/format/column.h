/* A column: up to 256 integers, compressed. The number of values isn't stored; the reader knows it.
 *
 * Values are cut into bytes, called limbs, and each limb of the column is coded on its own
 * (layers.h). Most columns have one. A column of keys may hold steps instead of values: the
 * difference from each value to the next, starting at 0, modulo a power of two. Steps are small
 * where keys are sorted, and 0 where they repeat.
 *
 *   u8     the size of the rest; if 255, that follows as a u16
 *   and then one of these:
 *     nothing, if all the values are 0
 *     the layers of values below 256
 *     a byte with 15 in bits 0-3 and n in bits 4-7; the layers of such values' steps modulo 2^n
 *     for wider values:
 *       u8     14 in bits 0-3; bit 4: SPARSE
 *       u8     0 for values, or n for steps modulo 2^n
 *       bits   if SPARSE: a bit for each that isn't 0. Only those are stored below.
 *       the layers of each limb, lowest first, up to the column's end
 *
 * Segments of format 1 have other bytes (column_format_1.h), behind the same functions. */
#pragma once

#include "storage/base/buffer.h"
#include "storage/base/numbers.h"
#include "storage/kernels/kernels.h"

enum { SIZE_FOLLOWS = 255, MARKER_FIELD = 15, MARKS_STEPS = 15, MARKS_WIDE = 14, SPARSE = 1 << 4 };

enum column_format { FORMAT_2, FORMAT_1_KEYS, FORMAT_1_MEASURE };

/* Points into the stored bytes, of which PACKED_OVERREAD after it must be readable. With no size,
 * its values are all 0. */
struct column {
    const uint8_t *bytes;
    uint16_t size, rows;
    enum column_format format;
};

enum { MOST_LIMBS = 8 };

/* A decoded column of a measure. Value i is the sum of each bytes[limb][i] × 256^limb. */
struct limbs {
    block_bytes bytes[MOST_LIMBS];
    unsigned count; /* at least 1 */
};

static inline uint64_t limbs_value(const struct limbs *limbs, unsigned i) {
    uint64_t value = 0;
    for (unsigned l = limbs->count; l-- > 0;) value = value << 8 | limbs->bytes[l][i];
    return value;
}

/* What a sum of values from limb `limb` is worth; SUM_OVERFLOWED at most. */
static inline uint64_t limb_weigh(uint32_t sum, unsigned limb) {
    const unsigned shift = limb % MOST_LIMBS * 8;
    return min_u64(sum, SUM_OVERFLOWED >> shift) << shift;
}

/* These choose the smallest form. `count` is from 1 to BLOCK_VALUES. Only keys may become steps. */
void column_encode_keys(struct buffer *out, const uint32_t *values, unsigned count);
void column_encode_measure(struct buffer *out, const uint64_t *values, unsigned count);

/* Finds the column without reading its values. Bad bytes set `in->failed`, and the column must then
 * not be decoded. Bad bytes within it decode to arbitrary values; checksums keep those out. */
static inline void column_parse(struct column *column, struct cursor *in, unsigned count) {
    unsigned size = cursor_u8(in);
    if (size == SIZE_FOLLOWS) {
        size = cursor_u8(in);
        size |= (unsigned)cursor_u8(in) << 8;
    }
    *column = (struct column){
        .bytes = cursor_take(in, size), .size = (uint16_t)size, .rows = (uint16_t)count};
}

/* For a column of keys. */
void column_decode(const struct column *column, uint32_t out[BLOCK_ROOM]);
/* The same, for keys that are known to be below 256. */
void column_decode_bytes(const struct column *column, uint8_t out[BYTES_ROOM]);

/* For a column of a measure. */
void column_decode_limbs(const struct column *column, struct limbs *out);
/* Writes `count` values and no more. */
void limbs_join(const struct limbs *limbs, unsigned count, uint64_t *out);
