#include "query/report/figure.h"
#include "tests/unit.h"

typedef unsigned __int128 u128;

enum { VALID, SHOWN, COST, CTR, CPM, LARGEST, PER_COST };

static struct figures some_figures(void) {
    static const struct schema schema = {
        .measures = {.count = 3,
                     .items = {{.name = "valid", .kind = COLUMN_MEASURE},
                               {.name = "shown", .kind = COLUMN_MEASURE},
                               {.name = "cost", .kind = COLUMN_MEASURE, .decimals = 6}}}};
    struct figures figures = {.schema = &schema};
    must(figures_add_ratio(&figures, "ctr", TEXT("valid/shown"), &err) &&
         figures_add_ratio(&figures, "cpm", TEXT(" 1000 * cost / shown "), &err) &&
         figures_add_ratio(&figures, "largest", TEXT("1000000000*valid/cost"), &err) &&
         figures_add_ratio(&figures, "per_cost", TEXT("valid/cost"), &err));
    return figures;
}

/* Up to that many bits, of which there may be 128. */
static u128 random_wide(unsigned bits) {
    return bits ? ((u128)random_u64() << 64 | random_u64()) >> (128 - bits) : 0;
}

/* Long multiplication, with the lowest word first. */
static void multiply(u128 a, u128 b, uint64_t product[4]) {
    memset(product, 0, 4 * sizeof *product);
    for (unsigned i = 0; i < 2; i++) {
        u128 carry = 0;
        for (unsigned j = 0; j < 2; j++, carry >>= 64) {
            carry += (u128)(uint64_t)(a >> 64 * i) * (uint64_t)(b >> 64 * j) + product[i + j];
            product[i + j] = (uint64_t)carry;
        }
        product[i + 2] = (uint64_t)carry;
    }
}

/* Returns whether a cross product needs more than 128 bits. */
static bool check_order(struct fraction a, struct fraction b) {
    uint64_t left[4], right[4];
    multiply(a.numerator, b.denominator, left);
    multiply(b.numerator, a.denominator, right);
    int want = 0;
    for (unsigned i = 4; !want && i-- > 0;) want = (left[i] > right[i]) - (left[i] < right[i]);
    assert_int_equal(fraction_compare(a, b), want);
    assert_int_equal(fraction_compare(b, a), -want);
    return left[2] || left[3] || right[2] || right[3];
}

static struct fraction random_fraction(unsigned most_bits) {
    return (struct fraction){.numerator = random_wide(random_below(most_bits + 1)),
                             .denominator = random_wide(random_below(most_bits + 1)) | 1};
}

static struct fraction scaled(struct fraction fraction, u128 by) {
    return (struct fraction){fraction.numerator * by, fraction.denominator * by};
}

TEST(fractions_compare_exactly_where_cross_products_overflow) {
    unsigned overflows = 0;
    for (unsigned round = 0; round < 20000; round++) {
        overflows += check_order(random_fraction(128), random_fraction(128));
        /* Two forms of one value, and then its neighbours. */
        const unsigned bits = 1 + random_below(120);
        const struct fraction value = random_fraction(bits),
                              a = scaled(value, random_wide(127 - bits) | 1),
                              b = scaled(value, random_wide(127 - bits) | 1);
        overflows += check_order(a, b);
        check_order(a, (struct fraction){b.numerator + 1, b.denominator});
        check_order(a, (struct fraction){b.numerator, b.denominator + 1});
    }
    assert_true(overflows > 10000);
}

/* They are the worst case of Euclid's algorithm. */
TEST(ratios_of_fibonacci_numbers_are_told_apart) {
    for (u128 a = 1, b = 1, next; !__builtin_add_overflow(a, b, &next); a = b, b = next)
        check_order((struct fraction){b, a}, (struct fraction){next, b});
}

TEST(a_bound_is_read_exactly) {
    const u128 e18 = 1000000000000000000, e36 = e18 * e18;
    const struct {
        const char *text;
        struct fraction want;
    } cases[] = {
        {"0", {0, 1}},
        {"007", {7, 1}},
        {"0.1", {1, 10}},
        {".5", {1, 2}},
        {"5.", {5, 1}},
        {"1.25e2", {125, 1}},
        {"1E+3", {1000, 1}},
        {"1e 3", {1000, 1}},
        {"25e-3", {1, 40}},
        {"1e36", {e36, 1}},
        {"1e-36", {1, e36}},
        {"9007199254740993", {9007199254740993, 1}},
        {"999999999999999999999999999999999999", {e36 - 1, 1}},
        {"0.999999999999999999999999999999999999", {e36 - 1, e36}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fraction got;
        if (!fraction_parse(text_of(cases[i].text), &got) || !got.denominator ||
            fraction_compare(got, cases[i].want) != 0)
            fail_msg("%s", cases[i].text);
    }
}

TEST(a_bound_that_is_no_decimal_or_does_not_fit_is_refused) {
    static const char *const cases[] = {"",
                                        ".",
                                        "-1",
                                        "+1",
                                        "1.2.3",
                                        "1,5",
                                        "1 ",
                                        "e5",
                                        "1e",
                                        "1e+-2",
                                        "1e1.5",
                                        "0x10",
                                        "nan",
                                        "1e39",
                                        "1e-39",
                                        "1e1000",
                                        "340282366920938463463374607431768211456"};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (fraction_parse(text_of(cases[i]), &(struct fraction){0})) fail_msg("%s", cases[i]);
}

struct digits {
    char text[FIGURE_BYTES + 1];
};

static struct digits digits_of(const struct figures *figures, unsigned figure,
                               const uint64_t *sums) {
    struct digits digits;
    *figure_to_digits(digits.text, figures, figure, sums) = '\0';
    return digits;
}

TEST(a_measure_is_written_exactly_and_a_ratio_to_twelve_digits) {
    static const struct {
        unsigned figure;
        uint64_t sums[3];
        const char *want;
    } cases[] = {
        {VALID, {INT64_MAX}, "9223372036854775807"},
        {COST, {0, 0, INT64_MAX}, "9223372036854.775807"},
        {CTR, {0, 0}, ""},
        {CTR, {5, 0}, ""},
        {CTR, {0, 5}, "0"},
        {CTR, {1, 10}, "0.1"},
        {CTR, {600, 3}, "200"},
        {CTR, {1, 3}, "0.333333333333"},
        {CTR, {200, 3}, "66.6666666667"},
        {CTR, {9999999999999, 10000000000000}, "1"},
        {CTR, {1, 3000000}, "0.000000333333333333"},
        {CTR, {1, 30000000}, "3.33333333333e-08"},
        {CTR, {999999999999, 1}, "999999999999"},
        {CTR, {1000000000000, 1}, "1e+12"},
        {CPM, {0, 2000, 2500000}, "1.25"},
        {PER_COST, {3, 0, 1500000}, "2"},
        {LARGEST, {INT64_MAX, 0, 1}, "9.22337203685e+33"},
    };
    const struct figures figures = some_figures();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct digits got = digits_of(&figures, cases[i].figure, cases[i].sums);
        assert_string_equal(got.text, cases[i].want);
    }
}

TEST(any_ratio_is_right_to_its_twelfth_digit) {
    const struct figures figures = some_figures();
    for (unsigned round = 0; round < 50000; round++) {
        uint64_t sums[3];
        for (size_t m = 0; m < COUNT_OF(sums); m++) sums[m] = random_bits(random_below(64)) | 1;
        const long double valid = sums[VALID], shown = sums[SHOWN], cost = sums[COST] / 1e6L;
        const long double wants[] = {valid / shown, 1000 * cost / shown, 1e9L * valid / cost,
                                     valid / cost};
        const unsigned ratio = random_below(COUNT_OF(wants));
        const struct digits got = digits_of(&figures, CTR + ratio, sums);
        char *end;
        const long double error = strtold(got.text, &end) / wants[ratio] - 1;
        if (*end || !is_digit(got.text[0]) || !is_digit(end[-1]) || error > 5.01e-12L ||
            error < -5.01e-12L)
            fail_msg("%s for %.18Lg", got.text, wants[ratio]);
    }
}

TEST(a_formula_is_a_measure_over_a_measure) {
    static const char *const cases[] = {"",
                                        "valid",
                                        "valid/",
                                        "/shown",
                                        "valid/other",
                                        "valid/ctr",
                                        "valid/shown/cost",
                                        "0*valid/shown",
                                        "1.5*valid/shown",
                                        "1000000001*valid/shown",
                                        "valid*2/shown",
                                        "valid/2*shown"};
    struct figures figures = some_figures();
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (figures_add_ratio(&figures, "bad", text_of(cases[i]), &err) || err.code != ERR_INVALID)
            fail_msg("%s", cases[i]);
    while (figures_add_ratio(&figures, "more", TEXT("cost/valid"), &err)) continue;
    assert_int_equal(figures.ratio_count, MOST_RATIOS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fractions_compare_exactly_where_cross_products_overflow),
        cmocka_unit_test(ratios_of_fibonacci_numbers_are_told_apart),
        cmocka_unit_test(a_bound_is_read_exactly),
        cmocka_unit_test(a_bound_that_is_no_decimal_or_does_not_fit_is_refused),
        cmocka_unit_test(a_measure_is_written_exactly_and_a_ratio_to_twelve_digits),
        cmocka_unit_test(any_ratio_is_right_to_its_twelfth_digit),
        cmocka_unit_test(a_formula_is_a_measure_over_a_measure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
