/* Gives the values that a query groups by one number each, across all the segments that it reads.
 * Safe from any thread. */
#pragma once

#include "query/field.h"
#include "query/plan/plan.h"
#include "query/scan/budget.h"
#include "storage/base/interner.h"

#include <pthread.h>

/* Of one dimension. */
struct numbering {
    unsigned dimension;
    enum letter_case letter_case;
    pthread_mutex_t lock;
    /* The plan's largest dictionary may serve as a base. Its codes are then the first numbers, and
     * its values are neither hashed nor copied (bench: dimension). */
    struct open_segment *base;
    uint32_t base_count;
    struct interner others; /* in the case in which they are read */

    /* Set by numbering_fill: for each read, the number of each of its codes. */
    uint32_t **by_read;
    size_t read_count, charged_bytes;
    struct allowance *allowance;
};

void numbering_init(struct numbering *numbering, const struct schema *schema, unsigned dimension,
                    struct allowance *allowance);
void numbering_free(struct numbering *numbering);

static inline uint32_t numbering_count(const struct numbering *numbering) {
    return numbering->base_count + (uint32_t)numbering->others.texts.count;
}

/* Copies the value that has this number to `arena`. */
bool numbering_copy_value(const struct numbering *numbering, uint32_t number, struct arena *arena,
                          struct text *value, struct error *err);

/* Numbers a value when a scan first meets it. Not for use after numbering_fill. */
bool numbering_add(struct numbering *numbering, const struct open_segment *opened, uint32_t code,
                   uint32_t *number, struct error *err);
/* Numbers all the plan's values before the scan. When it will meet most of very many, that is ten
 * times as fast, since they come in order and no thread waits for another. */
bool numbering_fill(struct numbering *numbering, const struct plan *plan, struct error *err);
