#include "ingest/parse/number.h"
#include "tests/unit.h"

#define REFUSED UINT64_MAX

TEST(counts_are_read_exactly_or_refused) {
    static const struct {
        const char *text;
        uint64_t in_json, in_csv;
    } cases[] = {
        {"12", 12, 12},
        {"+012.0", 12, 12},
        {"-0.0", 0, 0},
        {"12.000", 12, REFUSED},
        {"12,00", 12, 12},
        {"1.2E+3", 1200, 1200},
        {"1.200e3", 1200, 1200},
        {"1200e-2", 12, 12},
        {"1.0E11", 100000000000, 100000000000},
        {"1.23457E+11", 123457000000, REFUSED},
        {"1,234", 1234, 1234},
        {"1,234,567.000", 1234567, 1234567},
        {"1.234.567", 1234567, 1234567},
        {"1.234,00", 1234, 1234},
        {"1\u202f234", 1234, 1234},
        {"281474976710655", 281474976710655, 281474976710655},
        {"281474976710656", REFUSED, REFUSED},
        {"18446744073709551628", REFUSED, REFUSED},
        {"1e999", REFUSED, REFUSED},
        {"1.5", REFUSED, REFUSED},
        {"1.696", REFUSED, REFUSED},
        {"15e-1", REFUSED, REFUSED},
        {"0,123", REFUSED, REFUSED},
        {"1234,000", REFUSED, REFUSED},
        {"1,23", REFUSED, REFUSED},
        {"1,234,56", REFUSED, REFUSED},
        {"-1", REFUSED, REFUSED},
        {"NaN", REFUSED, REFUSED},
        {"12%", REFUSED, REFUSED},
        {"", REFUSED, REFUSED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (int from_csv = 0; from_csv <= 1; from_csv++) {
            uint64_t count;
            if (count_parse(text_of(cases[i].text), from_csv, &count)) count = REFUSED;
            if (count != (from_csv ? cases[i].in_csv : cases[i].in_json))
                fail_msg("%s", cases[i].text);
        }
    }
}

TEST(ids_lose_only_a_zero_fraction) {
    static const char *const cases[][2] = {
        {"7.0", "7"},       {"9007199254740993.00", "9007199254740993"},
        {"007.0", "007.0"}, {"7.5", "7.5"},
        {"1.0.0", "1.0.0"}, {"5e123", "5e123"},
        {"2.38E+16", NULL}, {"2,38E+16", NULL},
        {"1E+16", NULL},    {"2.38e16", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text text = text_of(cases[i][0]);
        if (id_tidy(&text, true) ? cases[i][1] != NULL
                                 : !cases[i][1] || !text_is(text, cases[i][1]))
            fail_msg("%s", cases[i][0]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(counts_are_read_exactly_or_refused),
                                       cmocka_unit_test(ids_lose_only_a_zero_fraction)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
