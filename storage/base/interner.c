#include "storage/base/interner.h"

#include "storage/base/checksum.h"
#include "storage/base/numbers.h"

struct interner_slot {
    uint64_t print;
    uint32_t number; /* + 1; 0 marks a free slot */
};

#define HASHED (UINT64_C(1) << 63)

/* Up to 7 bytes are their own fingerprint, so a country or a device needs neither a hash of its
 * bytes nor a comparison (bench: ingest). */
static uint64_t fingerprint(struct text text) {
    if (text.size > 7) return checksum(text, 0) | HASHED;
    uint64_t print = text.size;
    for (size_t i = 0; i < text.size; i++) print = print << 8 | (uint8_t)text.data[i];
    return print;
}

/* The slot that holds `text`, or the free one where it belongs. */
static struct interner_slot *probe(const struct interner *set, struct text text, uint64_t print) {
    for (size_t i = mix_bits(print);; i++) {
        struct interner_slot *slot = &set->slots[i & (set->slot_count - 1)];
        if (!slot->number) return slot;
        if (slot->print == print &&
            (!(print & HASHED) || text_equal(set->texts.items[slot->number - 1], text)))
            return slot;
    }
}

static bool grow(struct interner *set, struct error *err) {
    struct interner_slot *old = set->slots;
    size_t old_count = set->slot_count, count = max_u64(4 * old_count, 16);
    struct interner_slot *slots = allocate(count, sizeof *slots, err);
    if (!slots) return false;
    set->slots = slots;
    set->slot_count = count;
    for (size_t i = 0; i < old_count; i++)
        if (old[i].number) *probe(set, set->texts.items[old[i].number - 1], old[i].print) = old[i];
    free(old);
    return true;
}

bool interner_add(struct interner *set, struct text text, uint32_t *number, struct error *err) {
    if (2 * set->texts.count >= set->slot_count && !grow(set, err)) return false;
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

void interner_free(struct interner *set) {
    free(set->texts.items);
    free(set->slots);
    arena_free(&set->arena);
    *set = (struct interner){0};
}
