#include "storage/segment/key_filter.h"

#include "storage/base/checksum.h"
#include "storage/segment/reader.h"

#include <stdlib.h>

/* A lookup costs about as much as filtering this many keys, which says when a filter will pay. One
 * for a larger segment would hold up the writer too long. */
enum { KEYS_PER_LOOKUP = 32, FEWEST_FILTERED_ROWS = 2048, MOST_FILTERED_ROWS = 8 << 20 };
enum { KEYS_PER_WORD = 4, ROWS_AT_ONCE = 4096, VALUES_REMEMBERED = 256, PREFETCH_KEYS = 32 };

static uint64_t hash_step(uint64_t hash, uint64_t part) {
    hash = (hash + part) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static void hash_in_values(const uint32_t *codes, size_t count, const struct text_list *values,
                           uint64_t *hashes) {
    uint32_t known_codes[VALUES_REMEMBERED];
    uint64_t known_hashes[VALUES_REMEMBERED];
    memset(known_codes, 0xFF, sizeof known_codes);
    for (size_t i = 0; i < count; i++) {
        const uint32_t code = codes[i], place = code % VALUES_REMEMBERED;
        if (known_codes[place] != code) known_hashes[place] = checksum(values->items[code], 0);
        known_codes[place] = code;
        hashes[i] = hash_step(hashes[i], known_hashes[place]);
    }
}

void key_hashes(const struct rows *rows, const struct text_list *values, uint64_t *hashes) {
    for (size_t i = 0; i < rows->count; i++)
        hashes[i] = hash_step(rows->key[KEY_AD][i], (uint64_t)rows->key[KEY_SLOT][i] << 32);
    for (unsigned k = KEY_DIMENSIONS; k < rows->keys; k++)
        hash_in_values(rows->key[k], rows->count, &values[k - KEY_DIMENSIONS], hashes);
}

static size_t filter_bytes(uint32_t word_count) {
    return sizeof(struct key_filter) + word_count * sizeof(uint64_t);
}

static struct key_filter *create(size_t rows, struct error *err) {
    const uint32_t word_count = (uint32_t)(rows / KEYS_PER_WORD + 1);
    struct key_filter *filter = allocate(1, filter_bytes(word_count), err);
    if (filter) filter->word_count = word_count;
    return filter;
}

static void attach(struct open_segment *opened, struct key_filter *filter) {
    opened->heap_bytes += filter_bytes(filter->word_count);
    opened->keys = filter;
}

static void add_rows(struct key_filter *filter, const struct rows *rows,
                     const struct text_list *values) {
    uint64_t hashes[ROWS_AT_ONCE + PREFETCH_KEYS] = {0};
    for (size_t first = 0; first < rows->count; first += ROWS_AT_ONCE) {
        const struct rows some =
            rows_slice(rows, first, min_u64(first + ROWS_AT_ONCE, rows->count));
        key_hashes(&some, values, hashes);
        for (size_t i = 0; i < some.count; i++) {
            prefetch(key_filter_word(filter, hashes[i + PREFETCH_KEYS]));
            *key_filter_word(filter, hashes[i]) |= key_filter_bits(hashes[i]);
        }
    }
}

static bool add_keys(struct key_filter *filter, struct reader *reader,
                     const struct text_list *values, struct error *err) {
    struct rows rows = {.keys = KEY_DIMENSIONS + reader->opened->table.dimensions};
    bool ok = true;
    for (; ok && !reader_done(reader); rows.count = 0) {
        while (ok && rows.count < ROWS_AT_ONCE && !reader_done(reader))
            ok = reader_next(reader, &rows, err);
        if (ok) add_rows(filter, &rows, values);
    }
    rows_free(&rows);
    return ok;
}

static bool build(struct segment *segment, struct open_segment *opened, struct error *err) {
    struct key_filter *filter = create(opened->table.rows, err);
    struct text_list values[MOST_DIMENSIONS] = {0};
    struct reader reader = {0};
    if (!filter) return false;
    bool ok = reader_open(&reader, segment, err);
    for (unsigned d = 0; ok && d < opened->table.dimensions; d++)
        ok = dictionary_list(&opened->dictionaries[d], &values[d], err);
    ok = ok && add_keys(filter, &reader, values, err);
    reader_close(&reader);
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) free(values[d].items);
    if (ok)
        attach(opened, filter);
    else
        free(filter);
    return ok;
}

bool key_filter_of_rows(const struct rows *rows, const struct text_list *values,
                        struct key_filter **out, struct error *err) {
    *out = create(rows->count, err);
    if (*out) add_rows(*out, rows, values);
    return *out != NULL;
}

void key_filter_give(struct segment *segment, struct key_filter *filter) {
    struct open_segment *opened;
    struct error ignored;
    if (!segment_open(segment, &opened, &ignored)) {
        free(filter);
        return;
    }
    attach(opened, filter);
    segment_unpin(opened);
}

/* The filter is built once lookups have cost a quarter of what it will. */
bool key_filter_for(struct segment *segment, struct open_segment *opened, size_t lookups,
                    const struct key_filter **out, struct error *err) {
    const uint32_t rows = opened->table.rows;
    bool ok = true;
    if (!opened->keys && rows >= FEWEST_FILTERED_ROWS && rows <= MOST_FILTERED_ROWS &&
        4 * KEYS_PER_LOOKUP * (atomic_fetch_add(&opened->lookups, lookups) + lookups) >= rows) {
        pthread_mutex_lock(&opened->keys_lock);
        ok = opened->keys || build(segment, opened, err) ||
             err->code == ERR_NOMEM; /* it is optional */
        pthread_mutex_unlock(&opened->keys_lock);
    }
    *out = opened->keys;
    return ok;
}
