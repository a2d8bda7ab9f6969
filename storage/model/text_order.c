#include "storage/model/text_order.h"

#include "storage/base/buffer.h"
#include "storage/base/numbers.h"

enum { KEY_BYTES = 7, GOES_ON = KEY_BYTES + 1, FEW_TEXTS = 32, PREFETCH_TEXTS = 16 };

/* The bytes from `depth` on, with the first highest, above a count of them or GOES_ON. */
static uint64_t key_of(struct text text, size_t depth) {
    text = text_after(text, depth);
    if (text.size > KEY_BYTES) return (__builtin_bswap64(load_u64(text.data)) >> 8 << 8) | GOES_ON;
    uint64_t key = text.size;
    for (size_t i = 0; i < text.size; i++) key |= (uint64_t)(uint8_t)text.data[i] << (56 - 8 * i);
    return key;
}

static void insertion_sort(struct ordered_text *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const struct ordered_text item = items[i];
        size_t j = i;
        for (; j > 0 && items[j - 1].key > item.key; j--) items[j] = items[j - 1];
        items[j] = item;
    }
}

/* Splits the items by the highest eight bits in which their keys differ, and sorts each part. */
static void sort_keys(struct ordered_text *items, struct ordered_text *spare, size_t count) {
    uint64_t differing = 0;
    for (size_t i = 1; i < count; i++) differing |= items[i].key ^ items[0].key;
    if (!differing || count <= FEW_TEXTS) {
        insertion_sort(items, count);
        return;
    }
    const unsigned shift = max_u32(bit_width(differing), 8) - 8;
    uint32_t ends[257] = {0};
    for (size_t i = 0; i < count; i++) ends[(uint8_t)(items[i].key >> shift) + 1]++;
    for (unsigned digit = 1; digit < 256; digit++) ends[digit] += ends[digit - 1];
    for (size_t i = 0; i < count; i++) spare[ends[(uint8_t)(items[i].key >> shift)]++] = items[i];
    memcpy(items, spare, count * sizeof *items);
    for (uint32_t digit = 0, begin = 0; digit < 256; begin = ends[digit++])
        if (ends[digit] - begin > 1) sort_keys(items + begin, spare, ends[digit] - begin);
}

/* The texts agree in their first `depth` bytes. */
static void sort_from(const struct text *texts, struct ordered_text *items,
                      struct ordered_text *spare, size_t count, size_t depth) {
    for (size_t i = 0; i < count; i++) {
        if (i + PREFETCH_TEXTS < count) prefetch(texts[items[i + PREFETCH_TEXTS].number].data);
        items[i].key = key_of(texts[items[i].number], depth);
    }
    sort_keys(items, spare, count);
    for (size_t begin = 0, end; begin < count; begin = end) {
        for (end = begin + 1; end < count && items[end].key == items[begin].key;) end++;
        if (end - begin > 1 && (uint8_t)items[begin].key == GOES_ON)
            sort_from(texts, items + begin, spare, end - begin, depth + KEY_BYTES);
        else
            for (size_t i = begin; i < end; i++) items[i].is_repeat = i > begin;
    }
}

bool text_order(const struct text_list *texts, struct ordered_text *items, size_t count,
                struct error *err) {
    struct ordered_text *spare = allocate_raw(count, sizeof *spare, err);
    if (!spare) return false;
    sort_from(texts->items, items, spare, count, 0);
    free(spare);
    return true;
}
