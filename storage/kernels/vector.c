/* The kernels in SIMDe. Built once for each ISA, with -DISA=avx2, neon, or avx512 -DISA_AVX512. */
#include "storage/base/numbers.h"
#include "storage/kernels/kernels.h"
#include "storage/kernels/vector_bytes.h"

/* The lanes of the vector that starts at value `first` that are below `count`. */
static inline byte_bits lanes_below(unsigned count, unsigned first) {
    return (byte_bits)low_bits((int)(count - first));
}

static unsigned unpack_bytes(const uint8_t *packed, unsigned width, uint8_t base, unsigned count,
                             uint8_t *out, struct bits *full) {
    const struct unpacker unpacker = unpacker_for(width);
    const vector mask = bytes_of((uint8_t)((1U << width) - 1)), bases = bytes_of(base);
    const size_t step = width * BYTE_LANES / 8;
    if (!full) {
        for (size_t i = 0; i < count; i += BYTE_LANES, packed += step) {
            const vector values = width == 8 ? vector_load(packed)
                                             : vector_and(bytes_unpack(&unpacker, packed), mask);
            vector_store(out + i, bytes_add(values, bases));
        }
        return 0;
    }
    unsigned found = 0;
    *full = (struct bits){0};
    for (unsigned i = 0; i < count; i += BYTE_LANES, packed += step) {
        const vector values = vector_and(bytes_unpack(&unpacker, packed), mask);
        byte_bits are_full = bytes_are_equal(values, mask);
        if (count - i < BYTE_LANES) are_full &= lanes_below(count, i);
        vector_store(out + i, bytes_add(values, bases));
        byte_bits_store(full, i, are_full);
        found += byte_bits_count(are_full);
    }
    return found;
}

static void expand_bytes(const uint8_t *values, const struct bits *rows, unsigned count,
                         uint8_t *out) {
    for (unsigned i = 0; i < count; i += BYTE_LANES) {
        const byte_bits chosen = byte_bits_load(rows, i);
        vector_store(out + i, bytes_expand(vector_load(out + i), chosen, values));
        values += byte_bits_count(chosen);
    }
}

static void compress_bytes(const uint8_t *values, const struct bits *rows, unsigned count,
                           uint8_t *out) {
    for (unsigned i = 0; i < count; i += BYTE_LANES) {
        const byte_bits chosen = byte_bits_load(rows, i);
        bytes_compress(values + i, chosen, out);
        out += byte_bits_count(chosen);
    }
}

static unsigned mark_outside(const uint8_t *values, unsigned count, uint8_t base, uint8_t limit,
                             struct bits *rows) {
    const vector minus_base = bytes_of((uint8_t)-base), limits = bytes_of(limit);
    unsigned found = 0;
    *rows = (struct bits){0};
    for (unsigned i = 0; i < count; i += BYTE_LANES) {
        const vector offsets = bytes_add(vector_load(values + i), minus_base);
        byte_bits outside = bytes_are_equal(bytes_min(offsets, limits), limits);
        if (count - i < BYTE_LANES) outside &= lanes_below(count, i);
        byte_bits_store(rows, i, outside);
        found += byte_bits_count(outside);
    }
    return found;
}

static void add_up_bytes(uint8_t *values, unsigned count, uint8_t mask) {
    vector before = bytes_of(0);
    for (unsigned i = 0; i < count; i += BYTE_LANES) {
        const vector sums = bytes_prefix_sums(vector_load(values + i));
        vector_store(values + i, vector_and(bytes_add(before, sums), bytes_of(mask)));
        before = bytes_add(before, bytes_last(sums));
    }
}

/* A shuffle looks in 16 bytes, and gives 0 for a place of 128 or more. The XOR leaves a place below
 * 16 only for the value's own quarter of the table. */
static void look_up_bytes(uint8_t *values, unsigned count, const uint8_t table[64]) {
    for (unsigned i = 0; i < count; i += BYTE_LANES) {
        const vector places = vector_and(vector_load(values + i), bytes_of(63));
        vector found = bytes_of(0);
        for (uint8_t first = 0; first < 64; first += 16) {
            const vector own = bytes_add(vector_xor(places, bytes_of(first)), bytes_of(128 - 16));
            found = vector_or(found, vector_shuffle_bytes(bytes_table(table + first), own));
        }
        vector_store(values + i, found);
    }
}

/* The set sits in two registers. Each lane fetches its byte of the set from both, and the value's
 * top bit turns one of the two to 0. */
static void keep_members(const uint8_t *values, unsigned count, const struct bits *set,
                         struct bits *rows) {
    static const uint8_t single_bits[16] = {1, 2, 4, 8, 16, 32, 64, 128};
    const vector low = bytes_table(&set->words[0]), high = bytes_table(&set->words[2]),
                 powers = bytes_table(single_bits), top = bytes_of(0x80);
    for (unsigned i = 0; i < count; i += BYTE_LANES) {
        const vector codes = vector_load(values + i);
        const vector place =
            vector_or(vector_and(vector_shift_down(codes, vector_of(3)), bytes_of(15)),
                      vector_and(codes, top));
        const vector eight = vector_or(vector_shuffle_bytes(low, place),
                                       vector_shuffle_bytes(high, bytes_add(place, top)));
        const vector own = vector_shuffle_bytes(powers, vector_and(codes, bytes_of(7)));
        byte_bits_store(rows, i,
                        byte_bits_load(rows, i) & bytes_are_equal(vector_and(eight, own), own));
    }
}

static inline uint32_t sum_of_bytes(uint64_t word) {
    const uint64_t even = UINT64_C(0x00ff00ff00ff00ff);
    return (uint32_t)(((word & even) + (word >> 8 & even)) * UINT64_C(0x0001000100010001) >> 48);
}

/* One instruction sums each eight bytes. The sum up to an edge is then that of the eights before
 * it, and of a few bytes of its own. */
static void sum_ranges(const uint8_t *values, unsigned count, const struct bits *rows,
                       const uint32_t *edges, unsigned ranges, uint32_t *out) {
    _Alignas(64) uint64_t kept[BLOCK_VALUES / 8 + 1];
    _Alignas(64) uint32_t before[2 * COUNT_OF(kept)]; /* every other one is used */
    vector total = vector_of(0);
    unsigned i = 0;
    for (; i < count; i += BYTE_LANES) {
        const vector chosen = bytes_keep(vector_load(values + i), byte_bits_load(rows, i));
        const vector eights = bytes_sum_eights(chosen), sums = eights_prefix_sums(eights);
        vector_store(kept + i / 8, chosen);
        vector_store(before + i / 4, vector_add(total, vector_subtract(sums, eights)));
        total = vector_add(total, vector_permute(sums, vector_of(LANES - 2)));
    }
    kept[i / 8] = 0;
    memcpy(before + i / 4, &total, sizeof *before);
    for (uint32_t r = 0, previous = 0; r <= ranges; r++) {
        const size_t eight = edges[r] / 8;
        const uint64_t own = kept[eight] & ((UINT64_C(1) << edges[r] % 8 * 8) - 1);
        const uint32_t sum = before[2 * eight] + sum_of_bytes(own);
        if (r) out[r - 1] = sum - previous;
        previous = sum;
    }
}

static void running_sums(const uint32_t *values, unsigned count, uint32_t *out) {
    vector before = vector_of(0);
    out[0] = 0;
    for (unsigned i = 0; i < count; i += LANES) {
        const vector sums = vector_prefix_sums(vector_load(values + i));
        vector_store(out + i + 1, vector_add(before, sums));
        before = vector_add(before, vector_permute(sums, vector_of(LANES - 1)));
    }
}

/* Up to 16 bits wide, eight values fit in 16 bytes. A byte shuffle then fetches each, at a third of
 * the cost of permuting words. */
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

#define QUOTE(word) #word
#define DEFINE_KERNELS_AS(isa) const struct kernels kernels_##isa = KERNEL_TABLE(QUOTE(isa))
#define DEFINE_KERNELS(isa) DEFINE_KERNELS_AS(isa)

DEFINE_KERNELS(ISA);
