/* The inner loops of reading and writing columns: unpacking, filtering and summing. Each works on
 * one block of up to 256 values, and cannot fail. They are called through a table of functions.
 * There is a scalar table, and a SIMD one for each instruction set; the fastest that the CPU can
 * run is chosen at start-up.
 *
 * Most work on bytes, since nearly every slot, code and count fits in one, and a vector holds four
 * times as many of them as of 32-bit words (bench: full_scan). */
#pragma once

#include "storage/base/error.h"

#include <stdint.h>

enum {
    BLOCK_VALUES = 256,
    /* Kernels work in whole vectors, so an array of words, or of bytes, must be this long. What
     * they leave past `count` values means nothing. */
    BLOCK_ROOM = BLOCK_VALUES + 16,
    BYTES_ROOM = BLOCK_VALUES + 64,
    /* They may read, and ignore, this many bytes past packed input. */
    PACKED_OVERREAD = 64,
};

/* An array for a kernel's bytes. No vector of it straddles two cache lines (bench: full_scan). */
typedef uint8_t block_bytes[BYTES_ROOM] __attribute__((aligned(64)));

/* One bit for each row of a block, or for each of 256 codes. */
struct bits {
    uint64_t words[BLOCK_VALUES / 64];
};

/* In every set of rows, the bits from `count` on are 0. Arithmetic on bytes is modulo 256. */
struct kernels {
    const char *isa;

    /* out[i] = base + bits [i × width, (i + 1) × width) of `packed`, lowest first; width ≤ 8.
     * Marks the values whose bits are all ones in `full`, and returns how many those are. If `full`
     * is NULL, it returns 0. */
    unsigned (*unpack_bytes)(const uint8_t *packed, unsigned width, uint8_t base, unsigned count,
                             uint8_t *out, struct bits *full);
    /* Puts values[0], values[1], ... in the places of `out` that are in `rows`. */
    void (*expand_bytes)(const uint8_t *values, const struct bits *rows, unsigned count,
                         uint8_t *out);
    /* The reverse: copies the values that are in `rows` to out[0], out[1], ... */
    void (*compress_bytes)(const uint8_t *values, const struct bits *rows, unsigned count,
                           uint8_t *out);
    /* Marks the values for which value − base is `limit` or more, and returns how many. */
    unsigned (*mark_outside)(const uint8_t *values, unsigned count, uint8_t base, uint8_t limit,
                             struct bits *rows);
    /* Replaces each value by the sum of those up to and including it, ANDed with `mask`. */
    void (*add_up_bytes)(uint8_t *values, unsigned count, uint8_t mask);
    /* Replaces each value by table[value % 64]. */
    void (*look_up_bytes)(uint8_t *values, unsigned count, const uint8_t table[64]);
    /* Clears bit i of `rows` unless values[i] is in `set`. */
    void (*keep_members)(const uint8_t *values, unsigned count, const struct bits *set,
                         struct bits *rows);
    /* out[r] = the sum of the values in `rows` from edges[r] up to edges[r + 1], for r < ranges.
     * The edges don't descend, and none is above `count`. */
    void (*sum_ranges)(const uint8_t *values, unsigned count, const struct bits *rows,
                       const uint32_t *edges, unsigned ranges, uint32_t *out);

    /* out[i] = the sum, modulo 2^32, of the values before i; i ≤ count. */
    void (*running_sums)(const uint32_t *values, unsigned count, uint32_t *out);

    /* For segments of format 1. As unpack_bytes, but width ≤ 32. */
    void (*unpack)(const uint8_t *packed, unsigned width, uint32_t base, unsigned count,
                   uint32_t *out);
    /* out[i] = values[the number of bits set in `changes`, up to and including bit i]. */
    void (*repeat)(const uint32_t *values, const uint8_t *changes, unsigned count, uint32_t *out);
};

/* For a file that defines a function with the name of each member. */
#define KERNEL_TABLE(isa)                                                                          \
    {isa,           unpack_bytes, expand_bytes, compress_bytes, mark_outside, add_up_bytes,        \
     look_up_bytes, keep_members, sum_ranges,   running_sums,   unpack,       repeat}

/* The kernels in use: scalar until kernels_choose is called. */
extern const struct kernels *kernels;

/* Those that this CPU can run, slowest first, then NULL. */
const struct kernels *kernels_supported(unsigned index);
/* Picks the fastest, but none past the one named `cap`, which may be NULL. Call it before any
 * thread starts. */
bool kernels_choose(const char *cap, struct error *err);

static inline bool bits_has(const struct bits *bits, unsigned index) {
    return bits->words[index / 64] >> index % 64 & 1;
}

static inline void bits_set(struct bits *bits, unsigned index) {
    bits->words[index / 64] |= UINT64_C(1) << index % 64;
}

static inline void bits_clear(struct bits *bits, unsigned index) {
    bits->words[index / 64] &= ~(UINT64_C(1) << index % 64);
}

/* The first bit set from `index` on, or BLOCK_VALUES. */
static inline unsigned bits_next(const struct bits *bits, unsigned index) {
    for (; index < BLOCK_VALUES; index = (index | 63) + 1) {
        uint64_t rest = bits->words[index / 64] >> index % 64;
        if (rest) return index + (unsigned)__builtin_ctzll(rest);
    }
    return BLOCK_VALUES;
}

static inline struct bits bits_not(struct bits a) {
    return (struct bits){{~a.words[0], ~a.words[1], ~a.words[2], ~a.words[3]}};
}

static inline struct bits bits_and(struct bits a, struct bits b) {
    for (int i = 0; i < BLOCK_VALUES / 64; i++) a.words[i] &= b.words[i];
    return a;
}

static inline struct bits bits_or(struct bits a, struct bits b) {
    return bits_not(bits_and(bits_not(a), bits_not(b)));
}

/* Writes the index of each bit that is set, and returns how many there are. */
static inline unsigned bits_list(struct bits bits, uint16_t out[BLOCK_VALUES]) {
    unsigned count = 0;
    for (unsigned w = 0; w < BLOCK_VALUES / 64; w++) {
        if (bits.words[w] == UINT64_MAX) {
            for (unsigned i = 0; i < 64; i++) (out + count)[i] = (uint16_t)(64 * w + i);
            count += 64;
            continue;
        }
        for (uint64_t word = bits.words[w]; word; word &= word - 1)
            out[count++] = (uint16_t)(64 * w + (unsigned)__builtin_ctzll(word));
    }
    return count;
}

static inline bool bits_any(const struct bits *bits) {
    return bits->words[0] | bits->words[1] | bits->words[2] | bits->words[3];
}

static inline unsigned bits_count(const struct bits *bits) {
    int count = 0;
    for (int i = 0; i < BLOCK_VALUES / 64; i++) count += __builtin_popcountll(bits->words[i]);
    return (unsigned)count;
}

static inline uint64_t low_bits(int count) {
    const uint64_t part = (UINT64_C(1) << (count & 63)) - 1;
    return (part | -(uint64_t)(count >= 64)) & -(uint64_t)(count > 0);
}

/* Bits [begin, end) set. */
static inline struct bits bits_between(unsigned begin, unsigned end) {
    struct bits bits;
    for (int i = 0; i < BLOCK_VALUES / 64; i++)
        bits.words[i] = low_bits((int)end - 64 * i) & ~low_bits((int)begin - 64 * i);
    return bits;
}
