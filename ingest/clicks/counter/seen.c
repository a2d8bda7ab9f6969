#include "ingest/clicks/counter/seen.h"

#include "storage/base/numbers.h"

enum {
    TAG_MASK = GENERATION_TAGS - 1,
    PAGE_SLOTS = 512,
    /* A generation ends after this part of the time or of the capacity. */
    GENERATIONS_IN_TIME = 256,
    GENERATIONS_IN_CAPACITY = 64,
    /* A tag is used again, so each shard is cleared of a forgotten generation well before that. */
    MOST_GENERATIONS = GENERATION_TAGS / 2,
    SHARDS_CLEARED_AT_ONCE = 4,
    /* The largest shard is rebuilt when it is 7/8 full. At capacity, the gap to that decides how
       often. */
    PERCENT_FULL_AT_CAPACITY = 81,
};

void seen_init(struct seen *seen, int64_t seconds, uint64_t bytes) {
    const uint64_t slots = bytes / sizeof(uint64_t);
    *seen = (struct seen){.seconds = seconds,
                          .capacity = slots * PERCENT_FULL_AT_CAPACITY / 100,
                          .most_slots = (uint32_t)(slots / SHARDS)};
}

static void shard_free(struct shard *shard) {
    if (shard->slots) huge_free(shard->slots, shard->size * sizeof(uint64_t));
}

void seen_clear(struct seen *seen) {
    for (size_t i = 0; i < SHARDS; i++) shard_free(&seen->shards[i]);
    free(seen->queues);
    *seen = (struct seen){
        .seconds = seen->seconds, .capacity = seen->capacity, .most_slots = seen->most_slots};
}

/* The lowest bit of a fingerprint is set, so that no slot in use is 0. */
static uint64_t slot_for(const struct seen *seen, uint64_t print) {
    return (print | 1) << SHARD_BITS | (seen->newest & TAG_MASK);
}

static bool is_live(const struct seen *seen, uint64_t slot) {
    return slot && ((slot - seen->oldest) & TAG_MASK) <= seen->newest - seen->oldest;
}

/* The slot that has the same fingerprint, or else the free one where it belongs. */
static uint64_t *shard_find(const struct shard *shard, uint64_t slot) {
    for (uint32_t i = shard_home(shard, slot);; i = i + 1 < shard->size ? i + 1 : 0)
        if (!shard->slots[i] || (shard->slots[i] ^ slot) <= TAG_MASK) return &shard->slots[i];
}

/* A fuller table takes far longer to search, so only one that may not grow gets past 3/4. */
static bool is_crowded(const struct seen *seen, const struct shard *shard) {
    return shard->used >= shard->size / 8 * (shard->size < seen->most_slots ? 6 : 7);
}

/* Each has a mapping of its own, since a heap would be left full of holes as they all grow
 * together. */
static bool shard_create(const struct seen *seen, uint64_t count, uint64_t wanted,
                         struct shard *shard, struct error *err) {
    const uint64_t size = max_u64(min_u64(wanted, seen->most_slots), count * 6 / 5 + 1);
    *shard = (struct shard){.size = (uint32_t)(divide_up(size, PAGE_SLOTS) * PAGE_SLOTS)};
    shard->slots = huge_allocate(shard->size * sizeof(uint64_t), err);
    if (shard->slots) huge_populate(shard->slots, shard->size * sizeof(uint64_t));
    return shard->slots != NULL;
}

static bool shard_rebuild(const struct seen *seen, struct shard *shard, struct error *err) {
    uint64_t live = 0;
    for (uint32_t i = 0; i < shard->size; i++) live += is_live(seen, shard->slots[i]);
    struct shard next;
    if (!shard_create(seen, live, 2 * live, &next, err)) return false;
    for (uint32_t i = 0; i < shard->size; i++)
        if (is_live(seen, shard->slots[i])) *shard_find(&next, shard->slots[i]) = shard->slots[i];
    next.used = (uint32_t)live;
    next.queued = shard->queued;
    shard_free(shard);
    *shard = next;
    return true;
}

/* Filling many slots of one shard together spares most TLB misses, which cost more than all the
 * rest of an insertion (bench: clicks). */
static bool enter_queued(struct seen *seen, struct shard *shard, struct error *err) {
    enum { AHEAD = 16 };
    for (uint32_t i = 0; i < shard->queued; i++) {
        const uint64_t *queue = seen->queues + (size_t)(shard - seen->shards) * seen->queue_size;
        if (is_crowded(seen, shard) && !shard_rebuild(seen, shard, err)) return false;
        if (i + AHEAD < shard->queued) shard_prefetch(shard, queue[i + AHEAD]);
        if (!is_live(seen, queue[i])) continue;
        uint64_t *found = shard_find(shard, queue[i]);
        shard->used += !*found;
        *found = queue[i];
    }
    shard->queued = 0;
    return true;
}

static struct generation *generation(struct seen *seen, uint32_t number) {
    return &seen->generations[number & TAG_MASK];
}

static bool forget_oldest(struct seen *seen, struct error *err) {
    seen->count -= generation(seen, seen->oldest++)->count;
    for (uint32_t i = 0; i < SHARDS_CLEARED_AT_ONCE; i++) {
        struct shard *shard = &seen->shards[(seen->oldest * SHARDS_CLEARED_AT_ONCE + i) % SHARDS];
        if (!enter_queued(seen, shard, err) || (shard->used && !shard_rebuild(seen, shard, err)))
            return false;
    }
    return true;
}

static bool forget_early(struct seen *seen, struct error *err) {
    const struct generation *oldest = generation(seen, seen->oldest);
    if (oldest->count) seen->forgotten_to = max_i64(seen->forgotten_to, oldest->last_arrival);
    return forget_oldest(seen, err);
}

static bool begin_generation(struct seen *seen, struct generation next, struct error *err) {
    *generation(seen, ++seen->newest) = next;
    return seen->newest - seen->oldest < MOST_GENERATIONS || forget_early(seen, err);
}

bool seen_advance(struct seen *seen, struct seen_moment moment, struct error *err) {
    seen->log_file = moment.log_file;
    const bool has_ended = !generation(seen, seen->newest)->log_file ||
                           moment.horizon - generation(seen, seen->newest)->horizon >
                               seen->seconds / GENERATIONS_IN_TIME;
    if (has_ended &&
        !begin_generation(
            seen, (struct generation){.log_file = moment.log_file, .horizon = moment.horizon}, err))
        return false;
    struct generation *newest = generation(seen, seen->newest);
    newest->last_arrival = max_i64(newest->last_arrival, moment.last_arrival);
    while (seen->oldest != seen->newest &&
           generation(seen, seen->oldest)->last_arrival + seen->seconds < moment.horizon)
        if (!forget_oldest(seen, err)) return false;
    return true;
}

uint64_t seen_first_log_file(const struct seen *seen) {
    return seen->generations[seen->oldest & TAG_MASK].log_file;
}

bool seen_has(const struct seen *seen, uint64_t print) {
    const struct shard *shard = &seen->shards[print >> (64 - SHARD_BITS)];
    return shard->size && is_live(seen, *shard_find(shard, slot_for(seen, print)));
}

static bool make_room(struct seen *seen, struct error *err) {
    struct generation next = *generation(seen, seen->newest);
    const bool is_full = next.count > seen->capacity / GENERATIONS_IN_CAPACITY;
    next.count = 0;
    next.log_file = seen->log_file;
    return (!is_full || begin_generation(seen, next, err)) &&
           (seen->count < seen->capacity || forget_early(seen, err));
}

static bool count_one_more(struct seen *seen, struct error *err) {
    seen->count++;
    return (++generation(seen, seen->newest)->count <= seen->capacity / GENERATIONS_IN_CAPACITY &&
            seen->count < seen->capacity) ||
           make_room(seen, err);
}

bool seen_add(struct seen *seen, uint64_t print, bool *is_new, struct error *err) {
    struct shard *shard = &seen->shards[print >> (64 - SHARD_BITS)];
    if (is_crowded(seen, shard) && !shard_rebuild(seen, shard, err)) return false;
    const uint64_t slot = slot_for(seen, print);
    uint64_t *found = shard_find(shard, slot);
    *is_new = !is_live(seen, *found);
    if (!*is_new) return true;
    shard->used += !*found;
    *found = slot;
    return count_one_more(seen, err);
}

bool seen_begin_restoring(struct seen *seen, uint64_t count, struct error *err) {
    enum { LONGEST_QUEUE = 8000 };
    const uint64_t each = min_u64(count, seen->capacity) / SHARDS;
    for (size_t i = 0; each > PAGE_SLOTS && i < SHARDS; i++)
        if (!shard_create(seen, each, each * 3 / 2, &seen->shards[i], err)) return false;
    seen->queue_size = (uint32_t)min_u64(each / 8 + 2, LONGEST_QUEUE);
    seen->queues = allocate_raw((size_t)SHARDS * seen->queue_size, sizeof *seen->queues, err);
    return seen->queues != NULL;
}

bool seen_restore(struct seen *seen, uint64_t print, struct error *err) {
    const size_t number = print >> (64 - SHARD_BITS);
    struct shard *shard = &seen->shards[number];
    seen->queues[number * seen->queue_size + shard->queued++] = slot_for(seen, print);
    return (shard->queued < seen->queue_size || enter_queued(seen, shard, err)) &&
           count_one_more(seen, err);
}

bool seen_end_restoring(struct seen *seen, struct error *err) {
    for (size_t i = 0; i < SHARDS; i++)
        if (!enter_queued(seen, &seen->shards[i], err)) return false;
    free(seen->queues);
    seen->queues = NULL;
    return true;
}
