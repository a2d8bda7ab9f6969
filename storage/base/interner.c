#include "storage/base/interner.h"

#include "storage/base/buffer.h"
#include "storage/base/checksum.h"
#include "storage/base/numbers.h"

#define HASHED (UINT64_C(1) << 63)

static inline uint64_t fingerprint(struct text text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    const size_t size = text.size;
    if (size > 7) return checksum(text, 0) | HASHED;
    if (size >= 4)
        return size << 56 | load_u32(bytes) |
               (uint64_t)load_u32(bytes + size - 4) << 8 * (size - 4);
    if (!size) return 0;
    return size << 56 | (uint64_t)(bytes[0] | bytes[size / 2] << 8 * (size / 2) |
                                   bytes[size - 1] << 8 * (size - 1));
}

/* The slot that holds `text`, or the free one where it belongs. */
static inline struct interner_slot *probe(const struct interner *set, struct text text,
                                          uint64_t print) {
    for (size_t i = interner_home(print);; i++) {
        struct interner_slot *slot = &set->slots[i & (set->slot_count - 1)];
        if (!slot->number) return slot;
        if (slot->print == print &&
            (!(print & HASHED) || text_equal(set->texts.items[slot->number - 1], text)))
            return slot;
    }
}

static bool grow(struct interner *set, struct error *err) {
    struct interner_slot *old = set->slots;
    size_t old_count = set->slot_count, count = max_u64(4 * old_count, 64);
    struct interner_slot *slots = allocate(count, sizeof *slots, err);
    if (!slots) return false;
    set->slots = slots;
    set->slot_count = count;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].number) *probe(set, set->texts.items[old[i].number - 1], old[i].print) = old[i];
    free(old);
    return true;
}

/* A small table is kept sparse, since a collision costs a mispredicted branch (bench: ingest). */
bool interner_add(struct interner *set, struct text text, uint32_t *number, struct error *err) {
    if ((set->slot_count < 4096 ? 8 : 2) * set->texts.count >= set->slot_count && !grow(set, err))
        return false;
    uint64_t print = fingerprint(text);
    struct interner_slot *slot = probe(set, text, print);
    if (!slot->number) {
        if (!text_copy(&set->arena, &text, err) || !list_push(&set->texts, text, err)) return false;
        *slot = (struct interner_slot){print, (uint32_t)set->texts.count};
    }
    *number = slot->number - 1;
    return true;
}

bool interner_find(const struct interner *set, struct text text, uint32_t *number) {
    if (!set->slot_count) return false;
    const struct interner_slot *slot = probe(set, text, fingerprint(text));
    *number = slot->number - 1;
    return slot->number != 0;
}

void interner_prefetch(const struct interner *set, struct text text) {
    if (set->slot_count)
        prefetch(&set->slots[interner_home(fingerprint(text)) & (set->slot_count - 1)]);
}

void interner_free(struct interner *set) {
    free(set->texts.items);
    free(set->slots);
    arena_free(&set->arena);
    *set = (struct interner){0};
}
