#include "ingest/parse/number.h"
#include "storage/model/schema.h"
#include "tests/unit.h"

#include <inttypes.h>

#define REFUSED UINT64_MAX

static uint64_t amount_of(const char *text, unsigned decimals, enum number_origin origin) {
    uint64_t amount;
    return amount_parse(text_of(text), decimals, origin, &amount) ? REFUSED : amount;
}

static uint64_t sum_of(const char *text, unsigned decimals) {
    uint64_t sum;
    return sum_parse(text_of(text), decimals, &sum) ? sum : REFUSED;
}

struct number_case {
    const char *text;
    unsigned decimals;
    uint64_t want;
};

static void check_amounts(const struct number_case *cases, size_t count) {
    for (const struct number_case *c = cases; c < cases + count; c++)
        for (enum number_origin origin = FROM_JSON; origin <= FROM_EUROPEAN_CSV; origin++)
            if (amount_of(c->text, c->decimals, origin) != c->want)
                fail_msg("%s from origin %d is %" PRIu64, c->text, origin,
                         amount_of(c->text, c->decimals, origin));
}

TEST(amounts_are_read_as_people_and_programs_write_them) {
    static const struct number_case cases[] = {
        {"69.80", 2, 6980},
        {"69,80", 2, 6980},
        {"+069.8", 6, 69800000},
        {"7", 1, 70},
        {"7.", 1, 70},
        {".5", 2, 50},
        {"0,125", 3, 125},
        {"1234,567", 3, 1234567},
        {"-0.00", 2, 0},
        {"1,234.5", 2, 123450},
        {"1.234,5", 2, 123450},
        {"1 234,5", 2, 123450},
        {"1\u202f234", 2, 123400},
        {"1'234.50", 2, 123450},
        {"1,234,567", 1, 12345670},
        {"1.234.567", 1, 12345670},
        {"5E-3", 6, 5000},
        {"1.5e+2", 2, 15000},
        {"0e999", 6, 0},
        {"1e-999", 6, 0},
    };
    check_amounts(cases, COUNT_OF(cases));
}

TEST(further_digits_are_rounded_half_to_even) {
    static const struct number_case cases[] = {
        {"0.124", 2, 12},
        {"0.125", 2, 12},
        {"0.135", 2, 14},
        {"0.126", 2, 13},
        {"0.12500", 2, 12},
        {"0.125000000000000000000000000001", 2, 13},
        {"0.134999999999999999999999999999", 2, 13},
        {"0.995", 2, 100},
        {"0.30000000000000004", 6, 300000},
        {"125e-3", 2, 12},
        {"1251e-4", 2, 13},
        {"5e-7", 6, 0},
        {"15e-7", 6, 2},
        {"6e-7", 6, 1},
        {"6e-8", 6, 0},
    };
    check_amounts(cases, COUNT_OF(cases));
}

TEST(the_limit_holds_after_scaling_and_rounding) {
    static const struct number_case cases[] = {
        {"281474976.710655", 6, LARGEST_TOTAL},     {"281474976.7106554", 6, LARGEST_TOTAL},
        {"281474976.7106555", 6, REFUSED},          {"281474976.710656", 6, REFUSED},
        {"28,147,497,671,065.5", 1, LARGEST_TOTAL}, {"1844674407370955161.7", 1, REFUSED},
        {"18,446,744,073,709,551,617", 1, REFUSED}, {"1e999", 1, REFUSED},
        {"1000000000000000000000000e-24", 2, 100},
    };
    check_amounts(cases, COUNT_OF(cases));
}

TEST(other_text_is_no_amount) {
    static const char *const texts[] = {
        "",    ".",  "-",  "e5",   "1e",    "1e1000",   "-1",      "-0.001",    "+-0",
        "NaN", "$5", "5%", "0x10", "1.2.3", "1,23,456", "1,234,5", "1,234.5e2", "1,234"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        check_amounts(&(struct number_case){texts[i], 2, REFUSED}, 1);
}

TEST(what_a_spreadsheet_may_have_changed_is_refused) {
    assert_int_equal(amount_of("1.234", 3, FROM_JSON), 1234);
    assert_int_equal(amount_of("1.234", 3, FROM_CSV), 1234);
    assert_int_equal(amount_of("1.234", 3, FROM_EUROPEAN_CSV), REFUSED);
    assert_int_equal(amount_of("1.23457E+11", 2, FROM_JSON), 12345700000000);
    assert_int_equal(amount_of("1.23457E+11", 2, FROM_CSV), REFUSED);
    assert_int_equal(amount_of("1.23457E+10", 2, FROM_CSV), 1234570000000);
    assert_int_equal(amount_of("1.23456789012E+11", 2, FROM_CSV), 12345678901200);
}

TEST(sums_are_read_exactly_or_refused) {
    static const struct number_case cases[] = {
        {"0", 0, 0},
        {"12.0", 0, 12},
        {"69.8", 6, 69800000},
        {"0.1200", 2, 12},
        {"1200e-2", 0, 12},
        {"1.5E+3", 1, 15000},
        {"9223372036854775807", 0, INT64_MAX},
        {"9223372036854.775807", 6, INT64_MAX},
        {"9223372036854775808", 0, REFUSED},
        {"9223372036854.775808", 6, REFUSED},
        {"18446744073709551628", 0, REFUSED},
        {"1e999", 0, REFUSED},
        {"1e-999", 6, REFUSED},
        {"0.125", 2, REFUSED},
        {"15e-1", 0, REFUSED},
        {"", 2, REFUSED},
        {".5", 2, REFUSED},
        {"-1", 2, REFUSED},
        {"+1", 2, REFUSED},
        {"1,5", 2, REFUSED},
        {"1 ", 2, REFUSED},
        {"1e", 2, REFUSED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (sum_of(cases[i].text, cases[i].decimals) != cases[i].want)
            fail_msg("%s", cases[i].text);
}

/* The point is put anywhere among the digits, and an exponent moves it back. */
TEST(random_numbers_agree_with_integer_arithmetic) {
    for (unsigned round = 0; round < 50000; round++) {
        const unsigned decimals = 1 + random_below(MOST_DECIMALS), extra = random_below(4),
                       point = 1 + random_below(15);
        const uint64_t digits = random_bits(random_below(64)), unit = power_of_ten(extra),
                       one = power_of_ten(point);
        char text[64];
        snprintf(text, sizeof text, "%" PRIu64 ".%0*" PRIu64 "e%d", digits / one, (int)point,
                 digits % one, (int)point - (int)(decimals + extra));
        const uint64_t whole = digits / unit, twice_rest = digits % unit * 2;
        const uint64_t rounded = whole + (twice_rest > unit || (twice_rest == unit && whole % 2));
        if (amount_of(text, decimals, FROM_JSON) !=
                (rounded <= LARGEST_TOTAL ? rounded : REFUSED) ||
            sum_of(text, decimals) != (twice_rest ? REFUSED : whole))
            fail_msg("%s with %u decimals", text, decimals);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(amounts_are_read_as_people_and_programs_write_them),
        cmocka_unit_test(further_digits_are_rounded_half_to_even),
        cmocka_unit_test(the_limit_holds_after_scaling_and_rounding),
        cmocka_unit_test(other_text_is_no_amount),
        cmocka_unit_test(what_a_spreadsheet_may_have_changed_is_refused),
        cmocka_unit_test(sums_are_read_exactly_or_refused),
        cmocka_unit_test(random_numbers_agree_with_integer_arithmetic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
