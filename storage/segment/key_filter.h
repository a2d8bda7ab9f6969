/* A Bloom filter of a segment's keys, in memory. Nearly every key that a write looks up is new, and
 * this says so from one word, without decoding anything (bench: ingest). */
#pragma once

#include "storage/rows.h"

struct key_filter {
    uint32_t word_count;
    uint64_t words[];
};

/* About 1 in 200 absent keys gets through. The caller frees it. */
static inline struct key_filter *key_filter_create(uint32_t keys, struct error *err) {
    const uint32_t word_count = keys / 4 + 1;
    struct key_filter *filter =
        allocate(1, sizeof *filter + word_count * sizeof *filter->words, err);
    if (filter) filter->word_count = word_count;
    return filter;
}

/* A key's hash starts as its ad, and takes a step for its slot and for each of its codes. */
static inline uint64_t key_hash_step(uint64_t hash, uint32_t part) {
    hash = (hash + ((uint64_t)part << 32)) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static inline uint32_t key_filter_word(const struct key_filter *filter, uint64_t hash) {
    return (uint32_t)((hash >> 32) * filter->word_count >> 32);
}

static inline uint64_t key_filter_bits(uint64_t hash) {
    const uint64_t one = 1;
    return one << hash % 64 | one << (hash >> 6) % 64 | one << (hash >> 12) % 64 |
           one << (hash >> 18) % 64;
}

static inline void key_filter_add(struct key_filter *filter, uint64_t hash) {
    filter->words[key_filter_word(filter, hash)] |= key_filter_bits(hash);
}

static inline bool key_filter_may_have(const struct key_filter *filter, uint64_t hash) {
    return !(key_filter_bits(hash) & ~filter->words[key_filter_word(filter, hash)]);
}
