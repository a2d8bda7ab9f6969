/* A Bloom filter of the row keys in one segment. A write looks up each of its rows in the stored
 * segments, and nearly always finds nothing; the filter says so from one word, without decoding
 * anything (bench: ingest). It isn't stored: it is built on demand, and lives as long as the
 * open segment. */
#pragma once

#include "storage/model/rows.h"
#include "storage/segment/segment.h"

struct key_filter {
    uint32_t word_count;
    uint64_t words[];
};

/* Hashes each row's key, which gives the same in every segment of its partition. The rows' codes
 * are places in `values`. */
void key_hashes(const struct rows *rows, const struct text_list *values, uint64_t *hashes);

/* Notes that `lookups` keys are about to be looked up in the open segment, and gives its filter,
 * or NULL while there have been too few for one to pay. Safe from any thread. */
bool key_filter_for(struct segment *segment, struct open_segment *opened, size_t lookups,
                    const struct key_filter **out, struct error *err);

/* The filter of a segment that is being built of these rows, which spares decoding them later
 * (bench: ingest). The caller frees it, or gives it away. */
bool key_filter_of_rows(const struct rows *rows, const struct text_list *values,
                        struct key_filter **out, struct error *err);
/* The segment takes the filter over. It must be in memory, and no other thread may have it yet. */
void key_filter_give(struct segment *segment, struct key_filter *filter);

static inline uint64_t *key_filter_word(const struct key_filter *filter, uint64_t hash) {
    return (uint64_t *)&filter->words[(hash >> 32) * filter->word_count >> 32];
}

static inline uint64_t key_filter_bits(uint64_t hash) {
    const uint64_t one = 1;
    return one << hash % 64 | one << (hash >> 6) % 64 | one << (hash >> 12) % 64 |
           one << (hash >> 18) % 64;
}

/* About 1 in 200 absent keys gets through. */
static inline bool key_filter_may_have(const struct key_filter *filter, uint64_t hash) {
    return !(key_filter_bits(hash) & ~*key_filter_word(filter, hash));
}
