#include "storage/catalog/id_table.h"

#include "storage/base/numbers.h"

/* Open addressing. A slot holds 32 bits of the hash above the ordinal; 0 marks a free one. An
 * outgrown table is kept to the end, since a reader may still be in it; together they are no larger
 * than the newest. */
struct id_slots {
    struct id_slots *outgrown;
    uint32_t mask;
    _Atomic uint64_t slots[];
};

enum { FIRST_SLOT_COUNT = 1024 };

static size_t slots_bytes(size_t count) {
    return sizeof(struct id_slots) + count * sizeof(uint64_t);
}

static inline uint32_t tag_of(struct id id) {
    return (uint32_t)((id_is_number(id) ? mix_bits(id.word) : id_hash(id)) >> 32);
}

static void insert(struct id_slots *table, uint64_t slot) {
    uint32_t i = (uint32_t)(slot >> 32);
    while (atomic_load_explicit(&table->slots[i & table->mask], memory_order_relaxed)) i++;
    atomic_store_explicit(&table->slots[i & table->mask], slot, memory_order_release);
}

static bool grow(struct id_table *table, struct error *err) {
    struct id_slots *old = atomic_load_explicit(&table->slots, memory_order_relaxed);
    size_t count = old ? 2 * ((size_t)old->mask + 1) : FIRST_SLOT_COUNT;
    struct id_slots *larger = huge_allocate(slots_bytes(count), err);
    if (!larger) return false;
    larger->outgrown = old;
    larger->mask = (uint32_t)(count - 1);
    for (size_t i = 0; old && i <= old->mask; i++) {
        uint64_t slot = atomic_load_explicit(&old->slots[i], memory_order_relaxed);
        if (slot) insert(larger, slot);
    }
    atomic_store_explicit(&table->slots, larger, memory_order_release);
    return true;
}

bool id_table_init(struct id_table *table, struct error *err) {
    table->count = 1;
    return stable_reserve(&table->ids, 0, sizeof(struct id), err) && grow(table, err);
}

void id_table_free(struct id_table *table) {
    for (struct id_slots *slots = table->slots, *older; slots; slots = older) {
        older = slots->outgrown;
        huge_free(slots, slots_bytes((size_t)slots->mask + 1));
    }
    arena_free(&table->texts);
    stable_free(&table->ids);
}

bool id_table_find(const struct id_table *table, struct id id, uint32_t *ordinal) {
    *ordinal = 0;
    if (id_is_null(id)) return true;
    const struct id_slots *slots = atomic_load_explicit(&table->slots, memory_order_acquire);
    const uint32_t tag = tag_of(id);
    for (uint32_t i = tag;; i++) {
        uint64_t slot = atomic_load_explicit(&slots->slots[i & slots->mask], memory_order_acquire);
        if (!slot) return false;
        if (slot >> 32 == tag && id_equal(id_table_id(table, (uint32_t)slot), id)) {
            *ordinal = (uint32_t)slot;
            return true;
        }
    }
}

void id_table_prefetch(const struct id_table *table, struct id id) {
    /* A small table stays in the cache, so hashing the id would be wasted (bench: ingest). */
    enum { MOST_CACHED_IDS = 1024 };
    if (id_table_count(table) <= MOST_CACHED_IDS) return;
    const struct id_slots *slots = table->slots;
    prefetch((const void *)&slots->slots[tag_of(id) & slots->mask]);
}

void id_table_guess(const struct id_table *table, const struct row_ids *rows, enum id_kind kind,
                    size_t count, uint32_t *ordinals) {
    const struct id_slots *slots = table->slots;
    const uint32_t mask = slots->mask;
    for (size_t row = 0; row < count; row++) {
        ordinals[row] = tag_of(rows[row].ids[kind]);
        prefetch((const void *)&slots->slots[ordinals[row] & mask]);
    }
    for (size_t row = 0; row < count; row++) {
        const uint32_t tag = ordinals[row];
        uint64_t slot;
        for (uint32_t i = tag; (slot = slots->slots[i & mask]) && slot >> 32 != tag;) i++;
        ordinals[row] = (uint32_t)slot;
    }
}

static bool make_room(struct id_table *table, struct error *err) {
    return id_table_count(table) + table->spare_slots <= table->slots->mask / 2 || grow(table, err);
}

/* The old id's slot stays, and matches nothing. */
bool id_table_reserve_renaming(struct id_table *table, struct id *id, struct error *err) {
    table->spare_slots++;
    return make_room(table, err) && id_copy(id, &table->texts, err);
}

void id_table_rename(struct id_table *table, uint32_t ordinal, struct id id) {
    _Atomic uint64_t *word = stable_item(&table->ids, ordinal, sizeof id);
    insert(table->slots, (uint64_t)tag_of(id) << 32 | ordinal);
    atomic_store_explicit(word, id.word, memory_order_release);
}

bool id_table_intern(struct id_table *table, struct id id, uint32_t *ordinal, struct error *err) {
    if (id_table_find(table, id, ordinal)) return true;
    const uint32_t next = id_table_count(table);
    if (!make_room(table, err) || !stable_reserve(&table->ids, next, sizeof id, err) ||
        !id_copy(&id, &table->texts, err))
        return false;
    *(struct id *)stable_item(&table->ids, next, sizeof id) = id;
    atomic_store_explicit(&table->count, next + 1, memory_order_release);
    insert(table->slots, (uint64_t)tag_of(id) << 32 | next);
    *ordinal = next;
    return true;
}
