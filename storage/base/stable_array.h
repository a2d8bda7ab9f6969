/* An array whose items never move, so that other threads can read them while one appends. A reader
 * must learn an index from an acquire load or under a lock. */
#pragma once

#include "storage/base/memory.h"

#include <stdint.h>

enum { STABLE_PAGE_ITEMS = 1 << 21, STABLE_PAGES = 1 << 9 };

/* Starts as {0}. */
struct stable_array {
    char *pages[STABLE_PAGES];
    size_t page_bytes;
};

static inline void *stable_item(const struct stable_array *array, uint32_t index, size_t size) {
    return array->pages[index / STABLE_PAGE_ITEMS] + index % STABLE_PAGE_ITEMS * size;
}

/* Makes item `index` exist, zeroed if it is new. Pages must be added in order. */
static inline bool stable_reserve(struct stable_array *array, uint32_t index, size_t size,
                                  struct error *err) {
    if (index / STABLE_PAGE_ITEMS >= STABLE_PAGES) return error_nomem(err);
    char **page = &array->pages[index / STABLE_PAGE_ITEMS];
    array->page_bytes = STABLE_PAGE_ITEMS * size;
    if (!*page) *page = huge_allocate(array->page_bytes, err);
    return *page != NULL;
}

static inline void stable_free(struct stable_array *array) {
    for (size_t i = 0; i < STABLE_PAGES && array->pages[i]; i++)
        huge_free(array->pages[i], array->page_bytes);
}
