/* A set of 64-bit fingerprints that forgets them after a while, or sooner if they outgrow their
 * memory. Each belongs to a generation, and generations are forgotten whole, oldest first.
 *
 * It is one hash table, so that a lookup is one cache miss however many generations there are. The
 * top 10 bits of a fingerprint choose a shard, which leaves room in its 8-byte slot for the
 * generation. A forgotten slot is cleared when its shard is next rebuilt. For one thread at a time.
 */
#pragma once

#include "storage/base/memory.h"

#include <stdint.h>

enum { SHARD_BITS = 10, SHARDS = 1 << SHARD_BITS, GENERATION_TAGS = 1 << SHARD_BITS };

struct seen {
    int64_t seconds;     /* how long a fingerprint is kept, at least */
    uint64_t capacity;   /* in fingerprints */
    uint32_t most_slots; /* in a shard */

    uint64_t count;
    uint64_t log_file;       /* that is being read */
    int64_t forgotten_to;    /* the last arrival that was forgotten early; 0 if none was */
    uint32_t oldest, newest; /* generations, which are numbered on and on */
    struct generation {
        uint64_t count, log_file;
        int64_t horizon; /* when it began */
        int64_t last_arrival;
    } generations[GENERATION_TAGS];
    struct shard {
        uint64_t *slots; /* 0 marks a free one */
        uint32_t size, used;
        uint32_t queued; /* of its part of `queues` */
    } shards[SHARDS];
    uint64_t *queues; /* only while it is being restored */
    uint32_t queue_size;
};

void seen_init(struct seen *seen, int64_t seconds, uint64_t bytes);
/* Leaves it empty, and fit for use again. */
void seen_clear(struct seen *seen);

/* These three fill an empty set with about `count` fingerprints that were saved from one, several
 * times as fast as seen_add. Until the last returns, it must not be searched. */
bool seen_begin_restoring(struct seen *seen, uint64_t count, struct error *err);
bool seen_restore(struct seen *seen, uint64_t print, struct error *err);
bool seen_end_restoring(struct seen *seen, struct error *err);

/* When the fingerprints that are about to be added arrived. */
struct seen_moment {
    int64_t last_arrival;
    int64_t horizon; /* none that is added later arrived before this */
    uint64_t log_file;
};

/* Forgets what is too old by then. Call it before adding. */
bool seen_advance(struct seen *seen, struct seen_moment moment, struct error *err);
/* The first file of the log from which it still has fingerprints. */
uint64_t seen_first_log_file(const struct seen *seen);

bool seen_has(const struct seen *seen, uint64_t print);
/* Adding one again doesn't prolong its life. */
bool seen_add(struct seen *seen, uint64_t print, bool *is_new, struct error *err);

/* Where the search for a fingerprint starts. */
static inline uint32_t shard_home(const struct shard *shard, uint64_t slot) {
    return (uint32_t)((slot >> 32) * shard->size >> 32);
}

/* A search often runs into the next cache line. */
static inline void shard_prefetch(const struct shard *shard, uint64_t slot) {
    if (!shard->slots) return;
    const uint32_t home = shard_home(shard, slot);
    prefetch(shard->slots + home);
    prefetch(shard->slots + (home + 8 < shard->size ? home + 8 : 0));
}

/* A hint that `print` will soon be looked up. */
static inline void seen_prefetch(const struct seen *seen, uint64_t print) {
    shard_prefetch(&seen->shards[print >> (64 - SHARD_BITS)], print << SHARD_BITS);
}
