/* Translates dictionary codes. A dimension such as `country` is stored as a column of codes, each
 * an index into a list of values. Every batch and every segment has its own list, so rows that
 * move from one to another need new codes:
 *
 *   from {"US", "DE"} to {"DE", "FR", "US"}, the map is {2, 0}, and column 0 0 1 becomes 2 2 0
 *
 * A map gives the new code for each old one. The lists here borrow the bytes of their values. */
#pragma once

#include "storage/base/interner.h"

/* Replaces each code of the column with its entry in `map`. */
void recode_column(uint32_t *column, size_t count, const uint32_t *map);

/* Adds `count` values to `to`, and sets map[i] to the number that values[i] has there. */
bool recode_map_to_interner(const struct text *values, size_t count, struct interner *to,
                            uint32_t *map, struct error *err);

/* Sets the empty list `all` to the values of `from`, sorted and each once, and map[i] to the index
 * there of from->items[i]. */
bool recode_unite(const struct text_list *from, struct text_list *all, uint32_t *map,
                  struct error *err);

/* Working memory for recode_to_used, kept so that a call costs little by the length of the list.
 * Starts as {0}. */
struct recoder {
    LIST(uint32_t) map;
    LIST(uint64_t) marks; /* a bit for each code; all are clear between calls */
    LIST(struct ordered_text) used;
};

/* Sets `to` to the values of `from` that the column uses, sorted, and recodes the column to it.
 * `from_is_sorted` saves comparing texts. After a failure, `recoder` can only be freed. */
bool recode_to_used(struct recoder *recoder, uint32_t *column, size_t count,
                    const struct text_list *from, bool from_is_sorted, struct text_list *to,
                    struct error *err);
void recoder_free(struct recoder *recoder);
