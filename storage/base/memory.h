/* Allocation that reports failure through `struct error`, with growing arrays and arenas. Unless
 * a function says otherwise, free() releases what it returns. */
#pragma once

#include "storage/base/error.h"

#include <stddef.h>
#include <stdlib.h>

/* `count` zeroed items, or NULL with ERR_NOMEM. A count of 0 is no failure. */
void *allocate(size_t count, size_t size, struct error *err) __attribute__((malloc));
/* The same, not zeroed. */
void *allocate_raw(size_t count, size_t size, struct error *err) __attribute__((malloc));
/* One item, not zeroed, of a type whose alignment may be as large as a cache line. */
void *allocate_aligned(size_t size, struct error *err) __attribute__((malloc));

/* Zeroed memory for a large table that is read at random. It is in huge pages if the system has
 * them, which spares a walk of the page tables at each miss (bench: ingest). Released with
 * huge_free. */
void *huge_allocate(size_t bytes, struct error *err);
/* A hint that all of it will be written, which spares two faults for each page. */
void huge_populate(void *table, size_t bytes);
void huge_free(void *table, size_t bytes);

/* A hint that the address will soon be read. Without the empty statement, GCC takes a function that
 * only prefetches for one with no effect, and drops the calls of it. */
static inline void prefetch(const void *address) {
    __builtin_prefetch(address);
    __asm__ volatile("");
}

/* Whether all these bytes are in RAM, so that reading them won't wait for a disk. It is a system
 * call. */
bool memory_is_resident(const void *data, size_t size);

/* Resizes the array whose pointer is at `pointer`. A failure leaves it as it was. */
bool reallocate(void *pointer, size_t count, size_t size, struct error *err);
bool array_grow(void *pointer, size_t *capacity, size_t needed, size_t size, struct error *err);

/* A growing array: `LIST(int) numbers = {0}`. The owner frees `items`. */
#define LIST(...)                                                                                  \
    struct {                                                                                       \
        __VA_ARGS__ *items;                                                                        \
        size_t count, capacity;                                                                    \
    }

#define list_reserve(list, more, err)                                                              \
    (((list)->items && (list)->count + (more) <= (list)->capacity) ||                              \
     array_grow(&(list)->items, &(list)->capacity, (list)->count + (more), sizeof *(list)->items,  \
                err))

#define list_push(list, item, err)                                                                 \
    (list_reserve(list, 1, err) && ((list)->items[(list)->count++] = (item), true))

#define list_sort(list, compare)                                                                   \
    ((list)->count > 1 ? qsort((list)->items, (list)->count, sizeof *(list)->items, compare)       \
                       : (void)0)

/* Many small allocations that never move and are freed together. Starts as {0}. */
struct arena {
    struct arena_chunk *newest;
    size_t used;
};

/* Aligned to 8 bytes, not zeroed; NULL with ERR_NOMEM. */
void *arena_allocate(struct arena *arena, size_t size, struct error *err);
/* What is in `other` then lives as long as `arena`. */
void arena_take(struct arena *arena, struct arena *other);
void arena_free(struct arena *arena);
