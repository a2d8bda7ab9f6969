/* The kernels as plain loops: the fallback, and the definition that the vector ones must match.
 * SIMDe's own fallback would be some 50 times slower than its instructions. */
#include "storage/base/buffer.h"
#include "storage/kernels/kernels.h"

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

static void keep_members(const uint32_t *values, unsigned count, const struct bits *set,
                         struct bits *rows) {
    for (unsigned first = 0; first < count; first += 64) {
        uint64_t members = 0;
        for (unsigned i = first; i < count && i < first + 64; i++)
            members |= (uint64_t)bits_has(set, values[i] % 256) << i % 64;
        rows->words[first / 64] &= members;
    }
}

static uint32_t sum_chosen(const uint32_t *values, unsigned count, const struct bits *rows) {
    uint32_t sum = 0;
    for (unsigned i = 0; i < count; i++) sum += values[i] * bits_has(rows, i);
    return sum;
}

static void running_sums(const uint32_t *values, unsigned count, const struct bits *rows,
                         uint32_t *out) {
    uint32_t sum = 0;
    for (unsigned i = 0; i < count; i++) {
        out[i] = sum;
        sum += values[i] * bits_has(rows, i);
    }
    out[count] = sum;
}

const struct kernels kernels_scalar = {"scalar",     unpack,     repeat,
                                       keep_members, sum_chosen, running_sums};
