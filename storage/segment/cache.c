#include "storage/segment/cache.h"

/* An entry is large if fewer than this many like it would fill the budget. */
enum { LARGE_SHARE = 64 };

void cache_init(struct cache *cache, const struct cache_options *options) {
    *cache = (struct cache){
        .options = *options,
        .small = {.head = {.older = &cache->small.head, .newer = &cache->small.head}},
        .large = {.head = {.older = &cache->large.head, .newer = &cache->large.head}},
        /* Every loop takes it for each segment, and so briefly that sleeping would cost more than
         * spinning (bench: throughput). */
        .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
    };
}

static struct cache_list *list_for(struct cache *cache, const struct cache_entry *entry) {
    return entry->bytes > cache->options.most_bytes / LARGE_SHARE ? &cache->large : &cache->small;
}

static void join_list(struct cache *cache, struct cache_entry *entry) {
    struct cache_list *list = list_for(cache, entry);
    const bool is_first_to_go = entry->bytes > cache->options.most_bytes / 2;
    entry->older = is_first_to_go ? &list->head : list->head.older;
    entry->newer = entry->older->newer;
    entry->older->newer = entry->newer->older = entry;
    list->count++;
    list->bytes += entry->bytes;
}

static void leave_list(struct cache *cache, struct cache_entry *entry) {
    struct cache_list *list = list_for(cache, entry);
    entry->older->newer = entry->newer;
    entry->newer->older = entry->older;
    list->count--;
    list->bytes -= entry->bytes;
}

static void leave_slot(struct cache_entry *entry) {
    if (entry->slot) entry->slot->entry = NULL;
    entry->slot = NULL;
}

/* The list that must give up an entry, or NULL if everything fits. */
static struct cache_list *overfull_list(struct cache *cache) {
    struct cache_list *small = &cache->small, *large = &cache->large;
    if (small->bytes + large->bytes > cache->options.most_bytes)
        return large->bytes > cache->options.most_bytes / 2 ? large : small;
    if (small->count + large->count > cache->options.most_entries)
        return small->count ? small : large;
    return NULL;
}

/* Returns the evicted entries, chained by `newer`, to be freed once the lock is released. */
static struct cache_entry *evict(struct cache *cache) {
    struct cache_entry *evicted = NULL;
    for (struct cache_list *list; (list = overfull_list(cache));) {
        struct cache_entry *oldest = list->head.newer;
        leave_list(cache, oldest);
        leave_slot(oldest);
        oldest->newer = evicted;
        evicted = oldest;
    }
    return evicted;
}

bool cache_has(struct cache *cache, const struct cache_slot *slot) {
    pthread_mutex_lock(&cache->lock);
    const bool found = slot->entry != NULL;
    pthread_mutex_unlock(&cache->lock);
    return found;
}

static struct cache_entry *pin_locked(struct cache *cache, struct cache_slot *slot) {
    struct cache_entry *entry = slot->entry;
    if (entry && entry->pins++ == 0) leave_list(cache, entry);
    return entry;
}

struct cache_entry *cache_pin(struct cache *cache, struct cache_slot *slot) {
    pthread_mutex_lock(&cache->lock);
    struct cache_entry *entry = pin_locked(cache, slot);
    pthread_mutex_unlock(&cache->lock);
    return entry;
}

struct cache_entry *cache_insert(struct cache *cache, struct cache_slot *slot,
                                 struct cache_entry *entry) {
    *entry = (struct cache_entry){.slot = slot, .pins = 1};
    pthread_mutex_lock(&cache->lock);
    struct cache_entry *earlier = pin_locked(cache, slot);
    if (!earlier) slot->entry = entry;
    pthread_mutex_unlock(&cache->lock);
    if (!earlier) return entry;
    cache->options.free_entry(entry);
    return earlier;
}

void cache_unpin(struct cache *cache, struct cache_entry *entry, size_t bytes) {
    struct cache_entry *unwanted = NULL;
    pthread_mutex_lock(&cache->lock);
    entry->bytes = bytes;
    entry->pins--;
    if (!entry->pins && entry->slot) {
        join_list(cache, entry);
        unwanted = evict(cache);
    } else if (!entry->pins) {
        entry->newer = NULL;
        unwanted = entry;
    }
    pthread_mutex_unlock(&cache->lock);
    for (struct cache_entry *next; unwanted; unwanted = next) {
        next = unwanted->newer;
        cache->options.free_entry(unwanted);
    }
}

void cache_remove(struct cache *cache, struct cache_entry *entry) {
    pthread_mutex_lock(&cache->lock);
    leave_slot(entry);
    pthread_mutex_unlock(&cache->lock);
}

void cache_clear(struct cache *cache, struct cache_slot *slot) {
    struct cache_entry *entry = cache_pin(cache, slot);
    if (!entry) return;
    cache_remove(cache, entry);
    cache_unpin(cache, entry, 0);
}
