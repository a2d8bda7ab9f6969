/* A figure is a number in a report's row: a measure, or a ratio of two. Figures are compared as
 * exact fractions, never as doubles, so that pages neither overlap nor skip a row. */
#pragma once

#include "storage/model/schema.h"

enum { MOST_RATIOS = 16, MOST_FIGURES = MOST_MEASURES + MOST_RATIOS };
enum { LARGEST_RATIO_FACTOR = 1000000000 };

/* `factor` × one measure ÷ another. */
struct ratio {
    const char *name;
    uint64_t factor;
    unsigned dividend, divisor;
};

/* Figures are numbered: the schema's measures, and then the ratios. */
struct figures {
    const struct schema *schema;
    unsigned ratio_count;
    struct ratio ratios[MOST_RATIOS];
};

static inline unsigned figure_count(const struct figures *figures) {
    return figures->schema->measures.count + figures->ratio_count;
}

/* NULL for a measure. */
static inline const struct ratio *figure_ratio(const struct figures *figures, unsigned figure) {
    const unsigned measures = figures->schema->measures.count;
    return figure < measures ? NULL : &figures->ratios[figure - measures];
}

const char *figure_name(const struct figures *figures, unsigned figure);

/* Adds a ratio from a formula such as 1000*cost/impressions. `name` is borrowed. Fails with
 * ERR_INVALID. */
bool figures_add_ratio(struct figures *figures, const char *name, struct text formula,
                       struct error *err);

/* A denominator of 0 stands for null. */
struct fraction {
    unsigned __int128 numerator, denominator;
};

/* The figure of a row that has these sums. Each is below 2^63. */
struct fraction figure_value(const struct figures *figures, unsigned figure, const uint64_t *sums);
/* Neither may be null. */
int fraction_compare(struct fraction a, struct fraction b);
/* A decimal from 0 up, with up to 36 digits, and perhaps an exponent. */
bool fraction_parse(struct text text, struct fraction *out);

/* Writes a JSON number: a measure exactly, and a ratio to twelve significant digits. It writes
 * nothing for null. Needs room for FIGURE_BYTES, and returns its end. */
enum { FIGURE_BYTES = 32 };
char *figure_to_digits(char *out, const struct figures *figures, unsigned figure,
                       const uint64_t *sums);
