/* The rows of one write, on their way from a parser to the store, and what became of them. */
#pragma once

#include "storage/base/interner.h"
#include "storage/catalog.h"
#include "storage/rows.h"
#include "storage/tier.h"

enum reject_code {
    REJECT_MALFORMED,
    REJECT_MISSING_FIELD,
    REJECT_BAD_VALUE,
    REJECT_UNALIGNED,
    REJECT_FUTURE,
    REJECT_EXPIRED,
    REJECT_OWNER_CONFLICT,
    REJECT_OUT_OF_RANGE,
    REJECT_UNKNOWN_FIELD,
};

const char *reject_code_name(enum reject_code code);

struct reject {
    uint32_t line;
    enum reject_code code;
    char *message; /* NULL if memory ran out */
};

enum { MOST_LISTED_REJECTS = 100 };

struct batch {
    enum tier tier;
    struct rows rows;
    LIST(struct row_ids) ids;
    struct arena texts;                      /* for ids */
    struct interner values[MOST_DIMENSIONS]; /* a row's codes are numbers in these */

    size_t accepted, raised, rejected;
    uint64_t risen[MOST_MEASURES];              /* the sum of the rises */
    struct reject rejects[MOST_LISTED_REJECTS]; /* those with the lowest lines, in order */
};

void batch_init(struct batch *batch, const struct schema *schema, enum tier tier);
void batch_free(struct batch *batch);

struct total {
    struct row_ids ids; /* texts must be in the batch's arena */
    int64_t start;      /* of a window of the batch's tier */
    uint32_t codes[MOST_DIMENSIONS];
    uint64_t measures[MOST_MEASURES];
};

bool batch_add(struct batch *batch, const struct total *total, struct error *err);
/* Moves the rows and rejects of `more`, whose lines count from after `lines_before`, to the end. */
bool batch_append(struct batch *batch, struct batch *more, uint32_t lines_before,
                  struct error *err);
void batch_reject(struct batch *batch, uint32_t line, enum reject_code code, const char *format,
                  ...) PRINTF_LIKE(4);

static inline int64_t batch_start(const struct batch *batch, size_t row) {
    return window_start(batch->tier, batch->rows.key[KEY_PARTITION][row],
                        batch->rows.key[KEY_SLOT][row]);
}

static inline size_t batch_listed_rejects(const struct batch *batch) {
    return min_u64(batch->rejected, MOST_LISTED_REJECTS);
}
