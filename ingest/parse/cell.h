/* A cell is one value of a row as the JSON or CSV parser found it, before its field gives it a
 * type. These functions convert it to an id, a dimension's value, a boolean or a count.
 *
 * Each returns NULL on success. Otherwise it returns the rest of a sentence that starts with the
 * value, for the message that rejects the row. */
#pragma once

#include "ingest/parse/number.h"
#include "storage/model/schema.h"

enum cell_kind {
    CELL_NULL,
    CELL_INTEGER, /* up to 18 digits with no sign or leading zero, whose value is in `integer` */
    CELL_NUMBER,  /* any other JSON number */
    CELL_BOOLEAN,
    CELL_TEXT,
    CELL_CSV, /* text that may have been a number to the program that wrote it */
    CELL_NESTED,
};

struct cell {
    enum cell_kind kind;
    struct text text;
    uint64_t integer;
};

const char *cell_as_id(const struct cell *cell, struct text *id);
/* The unknown value is empty. */
const char *cell_as_value(const struct cell *cell, struct text *value);
const char *cell_as_truth(const struct cell *cell, bool *truth);

bool is_dash(struct text text);
/* Such as "Total", "Total: Ads" or "Subtotal (2 ads)". */
bool is_total_label(struct text text);
/* Whether an id is a mark such as --, n/a or Total, which a report puts in a subtotal's row. */
bool id_is_mark(struct text id);

/* How a body writes its numbers. */
struct number_style {
    char delimiter;    /* of CSV; 0 for JSON */
    char decimal_mark; /* 0 unless it was given */
};

/* A measure's value, in units of its last decimal. */
const char *cell_as_amount(const struct cell *cell, unsigned decimals, struct number_style style,
                           uint64_t *amount);

static inline const char *cell_as_count(const struct cell *cell, uint64_t *count) {
    *count = cell->integer;
    return cell->kind == CELL_INTEGER && *count <= LARGEST_TOTAL
               ? NULL
               : count_parse(text_trim(cell->text), cell->kind == CELL_CSV, count);
}
