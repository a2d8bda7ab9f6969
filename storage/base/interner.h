/* String interning: a hash table that numbers distinct texts 0, 1, 2, ... in the order in which
 * they are first added. For one thread at a time. */
#pragma once

#include "storage/base/text/text.h"

/* Up to 7 bytes are their own fingerprint, with their number in the top byte. So a country or a
 * device needs neither a hash of its bytes nor a comparison (bench: ingest). */
struct interner_slot {
    uint64_t print;
    uint32_t number; /* + 1; 0 marks a free slot */
};

/* Starts as {0}. */
struct interner {
    struct text_list texts; /* by number; the bytes are the interner's own, and never move */
    struct interner_slot *slots;
    size_t slot_count;
    struct arena arena;
};

bool interner_add(struct interner *set, struct text text, uint32_t *number, struct error *err);
bool interner_find(const struct interner *set, struct text text, uint32_t *number);
/* A hint that `text` will soon be added. */
void interner_prefetch(const struct interner *set, struct text text);
void interner_free(struct interner *set);

/* Where the search for a fingerprint starts. */
static inline size_t interner_home(uint64_t print) {
    return (print ^ print >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

/* As interner_find, for the text in the lowest `size` bytes of `word`. `size` is at most 7. */
static inline bool interner_find_short(const struct interner *set, uint64_t word, unsigned size,
                                       uint32_t *number) {
    const uint64_t print = (uint64_t)size << 56 | (word & ((UINT64_C(1) << 8 * size) - 1));
    for (size_t i = interner_home(print); set->slot_count; i++) {
        const struct interner_slot *slot = &set->slots[i & (set->slot_count - 1)];
        *number = slot->number - 1;
        if (!slot->number || slot->print == print) return slot->number != 0;
    }
    return false;
}
