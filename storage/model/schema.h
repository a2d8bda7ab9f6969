/* The columns of a store, besides the ids and the time that every row has. A dimension is a text
 * column that is part of a row's key, such as the country; a measure is a number that is summed,
 * such as the valid clicks. Plain data, which may be copied. */
#pragma once

#include "storage/base/buffer.h"

enum { MOST_DIMENSIONS = 8, MOST_MEASURES = 8, LONGEST_NAME = 63, LONGEST_VALUE = 128 };
enum { MEASURE_VALID, MEASURE_INVALID, BUILT_IN_MEASURES };

enum { MOST_DECIMALS = 6 };
#define LARGEST_TOTAL ((UINT64_C(1) << 48) - 1)

enum column_kind { COLUMN_DIMENSION, COLUMN_MEASURE };
enum letter_case { CASE_KEPT, CASE_UPPER, CASE_LOWER };

/* Whether a measure is money, to which only valid clicks add. If the config doesn't say, invalid
 * clicks add to it too, with a warning. */
enum money { MONEY_UNSAID, MONEY_NO, MONEY_YES };

struct column_def {
    char name[LONGEST_NAME + 1];
    enum column_kind kind;
    /* For a dimension: */
    enum letter_case letter_case; /* values are stored as sent, and queries read them in this */
    int64_t since;                /* if not 0, the stream has no value for it before this instant */
    /* For a measure: */
    unsigned decimals; /* the stored integer is the value × 10^decimals */
    enum money money;
};

/* The columns of one kind, in the order in which rows hold them. */
struct column_defs {
    unsigned count;
    struct column_def items[MOST_DIMENSIONS];
};

_Static_assert(MOST_MEASURES <= MOST_DIMENSIONS, "struct column_defs holds either kind");

struct schema {
    struct column_defs dimensions;
    struct column_defs measures; /* the built-in ones first */
};

/* What a config asks for. Where it is silent, the stored names stand. */
struct schema_wish {
    struct schema schema;
    bool names_dimensions, names_measures;
    /* If set, it may refuse the schema that would result, before anything is stored. */
    bool (*check)(const void *context, const struct schema *schema, struct error *err);
    const void *context;
};

/* country and device; valid and invalid. */
struct schema schema_default(void);
/* The index of `name`, or -1. */
int column_defs_find(const struct column_defs *defs, struct text name);
/* Fails with ERR_INVALID, and suggests a measure. */
bool schema_find_measure(const struct schema *schema, struct text name, unsigned *measure,
                         struct error *err);
/* Appends a column with the defaults for its name: the dimension `country` is read in upper case,
 * and `device` in lower. Fails with ERR_INVALID if the list is full or the name isn't
 * [a-z][a-z0-9_]*. */
bool column_defs_add(struct column_defs *defs, enum column_kind kind, struct text name,
                     struct error *err);

/* `value` in that case. The result is `value` itself, or is written to `room`. */
struct text apply_case(enum letter_case letter_case, struct text value, char room[LONGEST_VALUE]);

/* Whether a dimension's value, with no spaces around it, is a way to write "unknown". */
static inline bool means_unknown(struct text value) {
    return !value.size || text_is(value, "\\N") ||
           (value.size == 4 && text_is_any_case(value, "null"));
}

/* Changes a stored schema as `wish` asks: it may append dimensions and measures, and set `money`.
 */
bool schema_evolve(struct schema *stored, const struct schema_wish *wish, struct error *err);
/* Checks the `since` of the dimensions from `first_new` on, against the newest minute that the
 * stream has. A replay of an earlier row with a new dimension would split its key, and so count
 * twice. The message gives the line to write, with an hour that is after `now` too. */
bool schema_check_since(const struct schema *schema, unsigned first_new, int64_t newest_minute,
                        int64_t now, struct error *err);

static inline bool schema_wish_check(const struct schema_wish *wish, const struct schema *schema,
                                     struct error *err) {
    return !wish->check || wish->check(wish->context, schema, err);
}

/* For the dimensions, then the measures: a varint count, and each name after its varint size. */
void schema_encode(const struct schema *schema, struct buffer *out);
void schema_decode(struct schema *schema, struct cursor *in);
/* What format 1 lacks, as varints: each dimension's `since`, then each measure's `decimals` and
 * `money`. */
void schema_encode_traits(const struct schema *schema, struct buffer *out);
void schema_decode_traits(struct schema *schema, struct cursor *in);
