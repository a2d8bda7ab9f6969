#include "storage/model/recode.h"

#include "storage/base/numbers.h"
#include "storage/model/text_order.h"

void recode_column(uint32_t *restrict column, size_t count, const uint32_t *restrict map) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) column[i] = map[column[i]];
}

/* A large interner misses the CPU's cache on every value, so a step's misses are overlapped. */
bool recode_map_to_interner(const struct text *values, size_t count, struct interner *to,
                            uint32_t *map, struct error *err) {
    enum { STEP = 64 };
    for (size_t first = 0; first < count; first += STEP) {
        const size_t end = min_u64(first + STEP, count);
        for (size_t i = first; i < end; i++) interner_prefetch(to, values[i]);
        for (size_t i = first; i < end; i++)
            if (!interner_add(to, values[i], &map[i], err)) return false;
    }
    return true;
}

bool recode_unite(const struct text_list *from, struct text_list *all, uint32_t *map,
                  struct error *err) {
    struct ordered_text *order = allocate_raw(from->count, sizeof *order, err);
    for (uint32_t i = 0; order && i < from->count; i++) order[i].number = i;
    bool ok = order && text_order(from, order, from->count, err);
    for (size_t i = 0; ok && i < from->count; i++) {
        ok = order[i].is_repeat || list_push(all, from->items[order[i].number], err);
        map[order[i].number] = (uint32_t)all->count - 1;
    }
    free(order);
    return ok;
}

static bool reserve(struct recoder *recoder, size_t codes, size_t rows, struct error *err) {
    while (64 * recoder->marks.count < codes)
        if (!list_push(&recoder->marks, 0, err)) return false;
    recoder->used.count = 0;
    return list_reserve(&recoder->map, codes, err) &&
           list_reserve(&recoder->used, min_u64(codes, rows), err);
}

/* Lists the codes that the column has, in order. */
VECTORISED static void list_used(struct recoder *recoder, const uint32_t *column, size_t count,
                                 size_t codes) {
    uint64_t *marks = recoder->marks.items;
    if (codes <= 64) { /* in a register, where one row needn't wait for another (bench: ingest) */
        uint64_t word = 0;
        for (size_t i = 0; i < count; i++) word |= UINT64_C(1) << column[i];
        if (word) marks[0] = word;
    } else {
        for (size_t i = 0; i < count; i++) marks[column[i] / 64] |= UINT64_C(1) << column[i] % 64;
    }
    for (size_t w = 0; 64 * w < codes; w++)
        for (; marks[w]; marks[w] &= marks[w] - 1)
            recoder->used.items[recoder->used.count++].number =
                (uint32_t)(64 * w) + (uint32_t)__builtin_ctzll(marks[w]);
}

bool recode_to_used(struct recoder *recoder, uint32_t *column, size_t count,
                    const struct text_list *from, bool from_is_sorted, struct text_list *to,
                    struct error *err) {
    to->count = 0;
    if (!reserve(recoder, from->count, count, err)) return false;
    list_used(recoder, column, count, from->count);
    struct ordered_text *used = recoder->used.items;
    if (!list_reserve(to, recoder->used.count, err) ||
        (!from_is_sorted && !text_order(from, used, recoder->used.count, err)))
        return false;
    bool changes = false;
    for (uint32_t code = 0; code < recoder->used.count; code++) {
        changes |= used[code].number != code;
        recoder->map.items[used[code].number] = code;
        to->items[to->count++] = from->items[used[code].number];
    }
    if (changes) recode_column(column, count, recoder->map.items);
    return true;
}

void recoder_free(struct recoder *recoder) {
    free(recoder->map.items);
    free(recoder->marks.items);
    free(recoder->used.items);
}
