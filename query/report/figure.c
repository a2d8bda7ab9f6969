#include "query/report/figure.h"

#include "storage/base/numbers.h"

#include <stdio.h>

const char *figure_name(const struct figures *figures, unsigned figure) {
    const struct ratio *ratio = figure_ratio(figures, figure);
    return ratio ? ratio->name : figures->schema->measures.items[figure].name;
}

static bool bad_formula(struct error *err) {
    return error_set(err, ERR_INVALID,
                     "it must be a measure over a measure, with an optional whole factor from 1 to "
                     "%d, as in \"1000*cost/impressions\"",
                     LARGEST_RATIO_FACTOR);
}

bool figures_add_ratio(struct figures *figures, const char *name, struct text formula,
                       struct error *err) {
    if (figures->ratio_count == MOST_RATIOS)
        return error_set(err, ERR_INVALID, "there may be at most %d ratios", MOST_RATIOS);
    struct ratio ratio = {.name = name, .factor = 1};
    struct text dividend = text_split(&formula, '/');
    if (!formula.data || memchr(formula.data, '*', formula.size)) return bad_formula(err);
    if (memchr(dividend.data, '*', dividend.size) &&
        (!text_to_u64(text_trim(text_split(&dividend, '*')), &ratio.factor) || !ratio.factor ||
         ratio.factor > LARGEST_RATIO_FACTOR))
        return bad_formula(err);
    if (!schema_find_measure(figures->schema, text_trim(dividend), &ratio.dividend, err) ||
        !schema_find_measure(figures->schema, text_trim(formula), &ratio.divisor, err))
        return false;
    figures->ratios[figures->ratio_count++] = ratio;
    return true;
}

static uint64_t scale_of(const struct figures *figures, unsigned measure) {
    return power_of_ten(figures->schema->measures.items[measure].decimals);
}

/* The numerator has at most 63 + 30 + 20 bits. */
struct fraction figure_value(const struct figures *figures, unsigned figure, const uint64_t *sums) {
    const struct ratio *ratio = figure_ratio(figures, figure);
    if (!ratio) return (struct fraction){sums[figure], scale_of(figures, figure)};
    const uint64_t factor = ratio->factor * scale_of(figures, ratio->divisor);
    return (struct fraction){.numerator = (unsigned __int128)sums[ratio->dividend] * factor,
                             .denominator = (unsigned __int128)sums[ratio->divisor] *
                                            scale_of(figures, ratio->dividend)};
}

static int compare_u128(unsigned __int128 a, unsigned __int128 b) { return (a > b) - (a < b); }

/* Where the cross products wouldn't fit, it compares the whole parts, and then the reciprocals of
 * what is left, as in Euclid's algorithm. */
int fraction_compare(struct fraction a, struct fraction b) {
    unsigned __int128 left, right;
    if (!__builtin_mul_overflow(a.numerator, b.denominator, &left) &&
        !__builtin_mul_overflow(b.numerator, a.denominator, &right))
        return compare_u128(left, right);
    const int order = compare_u128(a.numerator / a.denominator, b.numerator / b.denominator);
    left = a.numerator % a.denominator;
    right = b.numerator % b.denominator;
    if (order || !left || !right) return order ? order : compare_u128(left, right);
    return fraction_compare((struct fraction){b.denominator, right},
                            (struct fraction){a.denominator, left});
}

static bool append_digit(unsigned __int128 *value, int digit) {
    return !__builtin_mul_overflow(*value, 10, value) &&
           !__builtin_add_overflow(*value, digit, value);
}

bool fraction_parse(struct text text, struct fraction *out) {
    *out = (struct fraction){.denominator = 1};
    int digits = 0, shift = 0, exponent = 0;
    bool has_point = false;
    for (; text.size && (is_digit(*text.data) || (*text.data == '.' && !has_point));
         text = text_after(text, 1)) {
        has_point |= *text.data == '.';
        if (*text.data == '.') continue;
        if (!append_digit(&out->numerator, *text.data - '0')) return false;
        digits++;
        shift -= has_point;
    }
    if (text_skip(&text, "e") || text_skip(&text, "E")) {
        /* A + that isn't escaped arrives as a space. */
        const bool is_negative =
            !text_skip(&text, "+") && !text_skip(&text, " ") && text_skip(&text, "-");
        if (!text_take_digits(&text, 1, 3, &exponent)) return false;
        shift += is_negative ? -exponent : exponent;
    }
    for (; shift; shift += shift < 0 ? 1 : -1)
        if (!append_digit(shift < 0 ? &out->denominator : &out->numerator, 0)) return false;
    return digits && !text.size;
}

/* printf would take longer than all the rest of a row, so it gets only what needs an exponent
 * (bench: reports). */
static char *ratio_to_digits(char *out, double value) {
    enum { MOST_PLACES = 18 };
    if (value == 0) return u64_to_digits(out, 0);
    if (value < 1e-7 || value >= 1e12) return out + snprintf(out, FIGURE_BYTES, "%.12g", value);
    unsigned places = 0;
    double scale = 1;
    for (; places < MOST_PLACES && value * scale < 1e11; places++) scale *= 10;
    return amount_to_digits(out, (uint64_t)(value * scale + 0.5), places);
}

char *figure_to_digits(char *out, const struct figures *figures, unsigned figure,
                       const uint64_t *sums) {
    if (!figure_ratio(figures, figure))
        return amount_to_digits(out, sums[figure],
                                figures->schema->measures.items[figure].decimals);
    const struct fraction value = figure_value(figures, figure, sums);
    if (!value.denominator) return out;
    return ratio_to_digits(out, (double)value.numerator / (double)value.denominator);
}
