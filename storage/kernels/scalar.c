/* The kernels as plain loops: the fallback, and the definition that the vector ones must match.
 * SIMDe's own fallback would be some 50 times slower than its instructions. */
#include "storage/base/buffer.h"
#include "storage/kernels/kernels.h"

static unsigned unpack_bytes(const uint8_t *packed, unsigned width, uint8_t base, unsigned count,
                             uint8_t *out, struct bits *full) {
    const uint32_t mask = (1U << width) - 1;
    struct bits found = {0};
    for (unsigned i = 0, bit = 0; i < count; i++, bit += width) {
        const uint32_t value = load_u32(packed + bit / 8) >> bit % 8 & mask;
        found.words[i / 64] |= (uint64_t)(value == mask) << i % 64;
        out[i] = (uint8_t)(base + value);
    }
    if (full) *full = found;
    return full ? bits_count(full) : 0;
}

static void expand_bytes(const uint8_t *values, const struct bits *rows, unsigned count,
                         uint8_t *out) {
    for (unsigned i = bits_next(rows, 0); i < count; i = bits_next(rows, i + 1)) out[i] = *values++;
}

static void compress_bytes(const uint8_t *values, const struct bits *rows, unsigned count,
                           uint8_t *out) {
    for (unsigned i = bits_next(rows, 0); i < count; i = bits_next(rows, i + 1)) *out++ = values[i];
}

static unsigned mark_outside(const uint8_t *values, unsigned count, uint8_t base, uint8_t limit,
                             struct bits *rows) {
    struct bits outside = {0};
    for (unsigned i = 0; i < count; i++)
        outside.words[i / 64] |= (uint64_t)((uint8_t)(values[i] - base) >= limit) << i % 64;
    *rows = outside;
    return bits_count(rows);
}

static void add_up_bytes(uint8_t *values, unsigned count, uint8_t mask) {
    for (unsigned i = 0, sum = 0; i < count; i++) values[i] = (uint8_t)(sum += values[i]) & mask;
}

static void look_up_bytes(uint8_t *values, unsigned count, const uint8_t table[64]) {
    for (unsigned i = 0; i < count; i++) values[i] = table[values[i] % 64];
}

static void keep_members(const uint8_t *values, unsigned count, const struct bits *set,
                         struct bits *rows) {
    for (unsigned first = 0; first < count; first += 64) {
        uint64_t members = 0;
        for (unsigned i = first; i < count && i < first + 64; i++)
            members |= (uint64_t)bits_has(set, values[i]) << i % 64;
        rows->words[first / 64] &= members;
    }
}

static void sum_ranges(const uint8_t *values, unsigned count, const struct bits *rows,
                       const uint32_t *edges, unsigned ranges, uint32_t *out) {
    (void)count;
    for (unsigned r = 0; r < ranges; r++) {
        uint32_t sum = 0;
        for (unsigned i = edges[r]; i < edges[r + 1]; i++)
            sum += (uint32_t)values[i] * bits_has(rows, i);
        out[r] = sum;
    }
}

static void running_sums(const uint32_t *values, unsigned count, uint32_t *out) {
    out[0] = 0;
    for (unsigned i = 0; i < count; i++) out[i + 1] = out[i] + values[i];
}

static void unpack(const uint8_t *packed, unsigned width, uint32_t base, unsigned count,
                   uint32_t *out) {
    const uint64_t mask = low_bits((int)width);
    for (unsigned i = 0, bit = 0; i < count; i++, bit += width)
        out[i] = base + (uint32_t)(load_u64(packed + bit / 8) >> bit % 8 & mask);
}

static void repeat(const uint32_t *values, const uint8_t *changes, unsigned count, uint32_t *out) {
    for (unsigned i = 0; i < count; i++) {
        values += changes[i / 8] >> i % 8 & 1;
        out[i] = *values;
    }
}

const struct kernels kernels_scalar = KERNEL_TABLE("scalar");
