/* The dimensions and measures of a store. */
#pragma once

#include "storage/base/buffer.h"

enum { MOST_DIMENSIONS = 8, MOST_MEASURES = 8, LONGEST_NAME = 63, LONGEST_VALUE = 128 };
enum { MEASURE_VALID, MEASURE_INVALID, BUILT_IN_MEASURES };

#define LARGEST_TOTAL ((UINT64_C(1) << 48) - 1)

struct names {
    unsigned count;
    char items[MOST_DIMENSIONS][LONGEST_NAME + 1];
};

_Static_assert(MOST_MEASURES <= MOST_DIMENSIONS, "struct names holds either");

struct schema {
    struct names dimensions;
    struct names measures; /* the built-in ones first */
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
int names_find(const struct names *names, struct text name);
/* Fails with ERR_INVALID if the list is full or the name isn't [a-z][a-z0-9_]*. */
bool names_add(struct names *names, struct text name, struct error *err);

/* Whether a dimension's value, with no spaces around it, is a way to write "unknown". */
static inline bool means_unknown(struct text value) {
    return !value.size || text_is(value, "\\N") ||
           (value.size == 4 && text_is_any_case(value, "null"));
}

/* Changes a stored schema as `wish` asks. Only appending measures is possible. */
bool schema_evolve(struct schema *stored, const struct schema_wish *wish, struct error *err);

static inline bool schema_wish_check(const struct schema_wish *wish, const struct schema *schema,
                                     struct error *err) {
    return !wish->check || wish->check(wish->context, schema, err);
}

/* For the dimensions, then the measures: a varint count, and each name after its varint size. */
void schema_encode(const struct schema *schema, struct buffer *out);
void schema_decode(struct schema *schema, struct cursor *in);
