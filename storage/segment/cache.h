/* The cache of open segments: least recently used, and bounded by both heap bytes and entries.
 *
 * Most open segments take a few kilobytes, but one with a large decoded dictionary can take more
 * than the whole budget. So that it can't push the others out, small and large entries wait in
 * separate lists. Each list is sure of half the budget, and may use what the other doesn't. An
 * entry of more than half the budget stays only as long as nothing else needs the room.
 *
 * An entry is pinned while it is in use. A pinned entry is never freed, and doesn't count towards
 * the bounds. Safe from any thread; the lock is never held while an entry is freed. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* Takes the place of a key: the owner of something that can be cached keeps one, and so finds its
 * entry without a search. Starts as {0}. */
struct cache_slot {
    struct cache_entry *entry;
};

/* Embedded in what is cached. Its fields belong to the cache. */
struct cache_entry {
    struct cache_slot *slot; /* NULL once it has been removed */
    unsigned pins;
    size_t bytes;
    struct cache_entry *older, *newer;
};

struct cache_options {
    size_t most_bytes, most_entries;
    void (*free_entry)(struct cache_entry *entry);
};

/* Unpinned entries. */
struct cache_list {
    struct cache_entry head; /* of a ring: its `newer` is the oldest entry */
    size_t count, bytes;
};

struct cache {
    struct cache_options options;
    pthread_mutex_t lock;
    struct cache_list small, large;
};

/* `cache` must not move. It owns nothing once every slot has been cleared. */
void cache_init(struct cache *cache, const struct cache_options *options);

bool cache_has(struct cache *cache, const struct cache_slot *slot);
/* The slot's entry, pinned, or NULL if it has none. */
struct cache_entry *cache_pin(struct cache *cache, struct cache_slot *slot);
/* Takes over `entry`, and returns the slot's entry, pinned. If another thread has filled the slot
 * first, `entry` is freed. */
struct cache_entry *cache_insert(struct cache *cache, struct cache_slot *slot,
                                 struct cache_entry *entry);
/* `bytes` is the entry's size by now. Evicts whatever no longer fits, which may be this entry. */
void cache_unpin(struct cache *cache, struct cache_entry *entry, size_t bytes);

/* Empties the slot of a pinned entry, if it is still there. Its last unpin will free it. */
void cache_remove(struct cache *cache, struct cache_entry *entry);
/* Empties a slot, as its owner must before freeing it. */
void cache_clear(struct cache *cache, struct cache_slot *slot);
