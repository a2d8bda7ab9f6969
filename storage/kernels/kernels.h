/* The inner loops of a scan: unpacking, filtering and summing. Each works on one block of up to
 * 256 32-bit values, and cannot fail. They are called through a table of functions. There is a
 * scalar table, and a SIMD one for each instruction set; the fastest that the CPU can run is
 * chosen at start-up. */
#pragma once

#include "storage/base/error.h"

#include <stdint.h>

enum {
    BLOCK_VALUES = 256,
    /* Kernels work in whole vectors: they may read and write this far past `count` values. */
    BLOCK_ROOM = BLOCK_VALUES + 16,
    /* They may read, and ignore, this many bytes past packed input. */
    PACKED_OVERREAD = 64,
};

/* One bit for each row of a block, or for each of 256 codes. */
struct bits {
    uint64_t words[BLOCK_VALUES / 64];
};

struct kernels {
    const char *isa;
    /* out[i] = base + bits [i × width, (i + 1) × width) of `packed`, lowest first; width ≤ 32. */
    void (*unpack)(const uint8_t *packed, unsigned width, uint32_t base, unsigned count,
                   uint32_t *out);
    /* out[i] = values[the number of bits set in `changes`, up to and including bit i]. */
    void (*repeat)(const uint32_t *values, const uint8_t *changes, unsigned count, uint32_t *out);
    /* Clears bit i of `rows` unless values[i] % 256 is in `set`. Bits past `count` must be 0. */
    void (*keep_members)(const uint32_t *values, unsigned count, const struct bits *set,
                         struct bits *rows);
    /* The sum, modulo 2^32, of the values whose bit is set. Bits past `count` must be 0. */
    uint32_t (*sum)(const uint32_t *values, unsigned count, const struct bits *rows);
    /* out[i] = the sum, modulo 2^32, of the values before i whose bit is set; i ≤ count. */
    void (*running_sums)(const uint32_t *values, unsigned count, const struct bits *rows,
                         uint32_t *out);
};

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

static inline uint64_t low_bits(int count) {
    return count <= 0 ? 0 : count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* Bits [begin, end) set. */
static inline struct bits bits_between(unsigned begin, unsigned end) {
    struct bits bits;
    for (int i = 0; i < BLOCK_VALUES / 64; i++)
        bits.words[i] = low_bits((int)end - 64 * i) & ~low_bits((int)begin - 64 * i);
    return bits;
}
