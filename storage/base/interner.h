/* String interning: a hash table that numbers distinct texts 0, 1, 2, ... in the order in which
 * they are first added. For one thread at a time. */
#pragma once

#include "storage/base/text/text.h"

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
