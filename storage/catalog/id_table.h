/* A hash table from ids of one kind to ordinals, and an array back. Ordinals are given in the
 * order first seen, and 0 is the null id. One thread adds, while any number read without a lock. */
#pragma once

#include "storage/base/stable_array.h"
#include "storage/model/id.h"

#include <stdatomic.h>

struct id_table {
    _Atomic(struct id_slots *) slots;
    _Atomic uint32_t count;
    uint32_t spare_slots; /* that id_table_reserve_renaming has set aside */
    struct arena texts;
    struct stable_array ids;
};

/* `table` must be zeroed. id_table_free is safe even after a failure. */
bool id_table_init(struct id_table *table, struct error *err);
void id_table_free(struct id_table *table);

bool id_table_find(const struct id_table *table, struct id id, uint32_t *ordinal);
/* A hint that `id` will soon be looked for. */
void id_table_prefetch(const struct id_table *table, struct id id);
/* Gives the likely ordinal of each row's id of that kind, or 0, without comparing the ids. */
void id_table_guess(const struct id_table *table, const struct row_ids *rows, enum id_kind kind,
                    size_t count, uint32_t *ordinals);
/* Finds `id`, or adds a copy of it. */
bool id_table_intern(struct id_table *table, struct id id, uint32_t *ordinal, struct error *err);

/* Prepares to rename one more id, and makes `id` live as long as the table. */
bool id_table_reserve_renaming(struct id_table *table, struct id *id, struct error *err);
/* Gives an ordinal such an id in place of its own, which is then no longer found. */
void id_table_rename(struct id_table *table, uint32_t ordinal, struct id id);

/* One more than the largest ordinal. */
static inline uint32_t id_table_count(const struct id_table *table) {
    return atomic_load_explicit(&table->count, memory_order_acquire);
}

static inline struct id id_table_id(const struct id_table *table, uint32_t ordinal) {
    const _Atomic uint64_t *word = stable_item(&table->ids, ordinal, sizeof(struct id));
    return (struct id){.word = atomic_load_explicit(word, memory_order_acquire)};
}

static inline void id_table_prefetch_id(const struct id_table *table, uint32_t ordinal) {
    prefetch(stable_item(&table->ids, ordinal, sizeof(struct id)));
}
