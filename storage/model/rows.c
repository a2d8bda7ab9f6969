#include "storage/model/rows.h"

#include "storage/kernels/kernels.h"

struct rows rows_slice(const struct rows *rows, size_t begin, size_t end) {
    struct rows slice = rows_like(rows);
    slice.count = slice.capacity = end - begin;
    if (!slice.count) return slice;
    for (unsigned k = 0; k < rows->keys; k++) slice.key[k] = rows->key[k] + begin;
    for (unsigned m = 0; m < rows->measures; m++) slice.measure[m] = rows->measure[m] + begin;
    return slice;
}

int rows_compare(const struct rows *a, size_t i, const struct rows *b, size_t j, unsigned keys) {
    for (unsigned k = 0; k < keys; k++)
        if (a->key[k][i] != b->key[k][j]) return a->key[k][i] < b->key[k][j] ? -1 : 1;
    return 0;
}

size_t rows_count_below(const struct rows *rows, const struct rows *other, size_t j, unsigned keys,
                        bool or_equal) {
    size_t low = 0, high = rows->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (rows_compare(rows, middle, other, j, keys) < (int)or_equal)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool rows_reserve(struct rows *rows, size_t more, struct error *err) {
    if (rows->count + more <= rows->capacity) return true;
    size_t capacity = max_u64(rows->count + more, 2 * rows->capacity);
    for (unsigned k = 0; k < rows->keys; k++)
        if (!reallocate(&rows->key[k], capacity + BLOCK_ROOM - BLOCK_VALUES, sizeof(uint32_t), err))
            return false;
    for (unsigned m = 0; m < rows->measures; m++)
        if (!reallocate(&rows->measure[m], capacity, sizeof(uint64_t), err)) return false;
    rows->capacity = capacity;
    return true;
}

static void move_rows(struct rows *to, size_t at, const struct rows *from, size_t first,
                      size_t count) {
    for (unsigned k = 0; count && k < to->keys; k++)
        memmove(to->key[k] + at, from->key[k] + first, count * sizeof(uint32_t));
    for (unsigned m = 0; count && m < to->measures; m++)
        memmove(to->measure[m] + at, from->measure[m] + first, count * sizeof(uint64_t));
}

bool rows_append(struct rows *rows, const struct rows *more, struct error *err) {
    if (!rows_reserve(rows, more->count, err)) return false;
    move_rows(rows, rows->count, more, 0, more->count);
    rows->count += more->count;
    return true;
}

bool rows_pick(struct rows *rows, const uint32_t *numbers, size_t count, struct error *err) {
    struct rows picked = rows_like(rows);
    if (!rows_reserve(&picked, count, err)) {
        rows_free(&picked);
        return false;
    }
    for (unsigned k = 0; k < rows->keys; k++)
        for (size_t i = 0; i < count; i++) picked.key[k][i] = rows->key[k][numbers[i]];
    for (unsigned m = 0; m < rows->measures; m++)
        for (size_t i = 0; i < count; i++) picked.measure[m][i] = rows->measure[m][numbers[i]];
    picked.count = count;
    rows_free(rows);
    *rows = picked;
    return true;
}

void rows_drop_first(struct rows *rows, size_t count) {
    rows->count -= count;
    move_rows(rows, 0, rows, count, rows->count);
}

static void keep_one_by_one(struct rows *rows, const uint8_t *flags) {
    const size_t count = rows->count;
    for (unsigned k = 0; k < rows->keys; k++) {
        uint32_t *column = rows->key[k];
        for (size_t i = 0, kept = 0; i < count; kept += flags[i++]) column[kept] = column[i];
    }
    for (unsigned m = 0; m < rows->measures; m++) {
        uint64_t *column = rows->measure[m];
        for (size_t i = 0, kept = 0; i < count; kept += flags[i++]) column[kept] = column[i];
    }
}

static void keep_by_stretches(struct rows *rows, const uint8_t *flags) {
    const struct rows all = *rows;
    for (size_t begin = 0, end, kept = 0; begin < all.count; kept += end - begin, begin = end + 1) {
        const uint8_t *dropped = memchr(flags + begin, 0, all.count - begin);
        end = dropped ? (size_t)(dropped - flags) : all.count;
        if (kept != begin) move_rows(rows, kept, &all, begin, end - begin);
    }
}

void rows_keep(struct rows *rows, const uint8_t *flags) {
    enum { SHORTEST_STRETCH = 16 };
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) kept += flags[i];
    const bool drops_few = SHORTEST_STRETCH * (rows->count - kept) <= rows->count;
    (drops_few ? keep_by_stretches : keep_one_by_one)(rows, flags);
    rows->count = kept;
}

bool rows_take_slots(struct rows *rows, uint64_t slots, struct rows *taken, struct error *err) {
    uint8_t *flags = allocate_raw(rows->count, 1, err);
    if (!flags) return false;
    const uint32_t *column = rows->key[KEY_SLOT];
    const size_t count = rows->count;
    for (size_t i = 0; i < count; i++) flags[i] = !(slots >> column[i] & 1);
    bool ok = true;
    for (const uint8_t *at = flags; ok && (at = memchr(at, 0, (size_t)(flags + count - at)));
         at++) {
        const struct rows one = rows_slice(rows, (size_t)(at - flags), (size_t)(at - flags) + 1);
        ok = rows_append(taken, &one, err);
    }
    if (ok) rows_keep(rows, flags);
    free(flags);
    return ok;
}

VECTORISED bool rows_drop_zeros(struct rows *rows, struct error *err) {
    const size_t count = rows->count;
    uint8_t *restrict flags = allocate(count, 1, err);
    if (!flags) return false;
    for (unsigned m = 0; m < rows->measures; m++) {
        const uint64_t *column = rows->measure[m];
        for (size_t i = 0; i < count; i++) flags[i] |= column[i] != 0;
    }
    rows_keep(rows, flags);
    free(flags);
    return true;
}

void rows_free(struct rows *rows) {
    for (unsigned k = 0; k < rows->keys; k++) free(rows->key[k]);
    for (unsigned m = 0; m < rows->measures; m++) free(rows->measure[m]);
    *rows = rows_like(rows);
}
