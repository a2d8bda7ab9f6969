#include "storage/base/memory.h"

#include "storage/base/numbers.h"

#include <malloc.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void *allocate(size_t count, size_t size, struct error *err) {
    void *memory = calloc(max_u64(count, 1), max_u64(size, 1));
    if (!memory) error_nomem(err);
    return memory;
}

void *allocate_raw(size_t count, size_t size, struct error *err) {
    void *memory = reallocarray(NULL, max_u64(count, 1), max_u64(size, 1));
    if (!memory) error_nomem(err);
    return memory;
}

void *allocate_aligned(size_t size, struct error *err) {
    enum { CACHE_LINE_BYTES = 64 };
    void *item = NULL;
    if (posix_memalign(&item, CACHE_LINE_BYTES, size) != 0) error_nomem(err);
    return item;
}

enum { HUGE_PAGE_BYTES = 2 << 20 };

void *huge_allocate(size_t bytes, struct error *err) {
    char *table = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (table == MAP_FAILED) {
        error_nomem(err);
        return NULL;
    }
    /* Not the start, so that a table that is hardly used stays small. */
    if (bytes > HUGE_PAGE_BYTES)
        madvise(table + HUGE_PAGE_BYTES / 8, bytes - HUGE_PAGE_BYTES / 8, MADV_HUGEPAGE);
    return table;
}

#ifndef MADV_POPULATE_WRITE /* before glibc 2.35 */
#define MADV_POPULATE_WRITE 23
#endif

void huge_populate(void *table, size_t bytes) { madvise(table, bytes, MADV_POPULATE_WRITE); }

void huge_free(void *table, size_t bytes) { munmap(table, bytes); }

bool memory_is_resident(const void *data, size_t size) {
    const size_t page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    const char *const end = (const char *)data + size;
    unsigned char states[16];
    for (const char *at = (const char *)data - (uintptr_t)data % page_bytes; at < end;
         at += sizeof states * page_bytes) {
        const size_t length = min_u64((size_t)(end - at), sizeof states * page_bytes);
        if (mincore((void *)at, length, states) != 0) return false;
        for (size_t i = 0; i * page_bytes < length; i++)
            if (!(states[i] & 1)) return false;
    }
    return true;
}

/* realloc copies with a heap's lock held, and the event loop may be waiting to use that heap
 * (bench: fair). Small blocks are quick to copy. One that ends with a page has a mapping of its
 * own, which is moved without a copy. */
static void *resize(void *old, size_t bytes) {
    enum { SLOW_COPY_BYTES = 1 << 20, SMALLEST_PAGE_BYTES = 4096 };
    const size_t old_bytes = malloc_usable_size(old);
    const bool is_mapped = ((uintptr_t)old + old_bytes) % SMALLEST_PAGE_BYTES == 0;
    if (old_bytes < SLOW_COPY_BYTES || is_mapped || bytes <= old_bytes) return realloc(old, bytes);
    void *larger = malloc(bytes);
    if (!larger) return NULL;
    memcpy(larger, old, old_bytes);
    free(old);
    return larger;
}

bool reallocate(void *pointer, size_t count, size_t size, struct error *err) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes)) return error_nomem(err);
    void *memory;
    memcpy(&memory, pointer, sizeof memory);
    memory = resize(memory, max_u64(bytes, 1));
    if (!memory) return error_nomem(err);
    memcpy(pointer, &memory, sizeof memory);
    return true;
}

bool array_grow(void *pointer, size_t *capacity, size_t needed, size_t size, struct error *err) {
    size_t larger = max_u64(max_u64(needed, 2 * *capacity), 8);
    if (!reallocate(pointer, larger, size, err)) return false;
    *capacity = larger;
    return true;
}

enum { FIRST_CHUNK_BYTES = 1024, LARGEST_CHUNK_BYTES = 1 << 20 };

struct arena_chunk {
    struct arena_chunk *older;
    size_t size;
    char bytes[];
};

void *arena_allocate(struct arena *arena, size_t size, struct error *err) {
    size = divide_up(size, 8) * 8;
    struct arena_chunk *chunk = arena->newest;
    if (!chunk || size > chunk->size - arena->used) {
        size_t usual = chunk ? min_u64(2 * chunk->size, LARGEST_CHUNK_BYTES) : FIRST_CHUNK_BYTES;
        size_t room = max_u64(usual, size);
        chunk = allocate_raw(1, sizeof *chunk + room, err);
        if (!chunk) return NULL;
        chunk->older = arena->newest;
        chunk->size = room;
        *arena = (struct arena){chunk, 0};
    }
    arena->used += size;
    return chunk->bytes + arena->used - size;
}

void arena_take(struct arena *arena, struct arena *other) {
    if (!other->newest) return;
    struct arena_chunk *oldest = other->newest;
    while (oldest->older) oldest = oldest->older;
    oldest->older = arena->newest;
    *arena = *other;
    *other = (struct arena){0};
}

void arena_free(struct arena *arena) {
    while (arena->newest) {
        struct arena_chunk *chunk = arena->newest;
        arena->newest = chunk->older;
        free(chunk);
    }
}
