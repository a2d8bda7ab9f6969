/* The rows of one write, on their way from a parser to the store, and what became of them. */
#pragma once

#include "storage/base/interner.h"
#include "storage/base/time/span_set.h"
#include "storage/catalog/catalog.h"
#include "storage/model/rows.h"
#include "storage/model/tier.h"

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
    REJECT_CORRUPT,
    REJECT_CODES,
};

const char *reject_code_name(enum reject_code code);

/* A row as it was sent. The text is borrowed, and must outlive the batch. */
struct row_source {
    const char *text;
    uint32_t size, line;
};

static inline struct row_source row_source(struct text text, uint32_t line) {
    return (struct row_source){text.data, (uint32_t)text.size, line};
}

struct reject {
    struct row_source source;
    enum reject_code code;
    char *message; /* NULL if memory ran out */
};

/* A batch keeps its first rejects for the reply, and its last for the reject log. */
enum { MOST_LISTED_REJECTS = 100, MOST_LOGGED_REJECTS = 20000 };

/* A message of the topic. Its rows have its index + 1 for their line. */
struct delivery {
    uint32_t partition;
    int64_t offset, written_at;
    uint32_t rows;
    uint32_t rejected; /* through a fault of their own */
    uint32_t expired;  /* or rejected because the total to compare them with is gone or damaged */
};

/* What a batch from the topic has besides its rows. */
struct consignment {
    struct text topic;
    uint64_t generation; /* of the topic; offsets compare only within one */
    struct delivery *deliveries;
    struct text
        offsets;       /* stored in one step with the rows, unless one is rejected; may be empty */
    int64_t held_at;   /* asOf may go no further from now on */
    size_t superseded; /* rows that a correction has kept out */
};

struct batch {
    enum tier tier;
    const char *origin;              /* for the reject log: a route */
    struct consignment *consignment; /* or this */

    struct rows rows;
    LIST(struct row_ids) ids;
    LIST(struct row_source) sources;
    struct arena texts;                      /* for ids */
    struct interner values[MOST_DIMENSIONS]; /* a row's codes are numbers in these */
    int64_t watermark;                       /* 0 for none */

    size_t accepted, raised, rejected, rejected_by_code[REJECT_CODES];
    struct span_set unreadable;    /* the windows of the rows that were rejected as corrupt */
    int64_t newest_minute;         /* among the stream's accepted rows */
    uint64_t risen[MOST_MEASURES]; /* the sum of the rises */
    LIST(struct reject) rejects;
};

void batch_init(struct batch *batch, const struct schema *schema, enum tier tier);
void batch_free(struct batch *batch);

struct total {
    struct row_source source;
    struct row_ids ids; /* texts must be in the batch's arena */
    int64_t start;      /* of a window of the batch's tier */
    uint32_t codes[MOST_DIMENSIONS];
    uint64_t measures[MOST_MEASURES];
};

bool batch_reserve(struct batch *batch, size_t more, struct error *err);
bool batch_add(struct batch *batch, const struct total *total, struct error *err);
/* Moves the rows and rejects of `more`, whose lines count from after `lines_before`, to the end. */
bool batch_append(struct batch *batch, struct batch *more, uint32_t lines_before,
                  struct error *err);

/* Keeps the rows whose flag is 1, with their ids and sources. */
void batch_keep(struct batch *batch, const uint8_t *flags);
void batch_reject(struct batch *batch, struct row_source source, enum reject_code code,
                  const char *format, ...) PRINTF_LIKE(4);
/* Puts the rejects in order of line. */
void batch_sort_rejects(struct batch *batch);

static inline int64_t batch_start(const struct batch *batch, size_t row) {
    return window_start(batch->tier, batch->rows.key[KEY_PARTITION][row],
                        batch->rows.key[KEY_SLOT][row]);
}
