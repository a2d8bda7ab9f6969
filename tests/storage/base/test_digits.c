#include "storage/base/text/digits.h"
#include "tests/unit.h"

static void check_digits(uint64_t value) {
    char ours[U64_DIGITS], right[U64_DIGITS + 1];
    const int size = snprintf(right, sizeof right, "%llu", (unsigned long long)value);
    assert_int_equal(u64_to_digits(ours, value) - ours, size);
    assert_memory_equal(ours, right, (size_t)size);
}

TEST(numbers_of_every_length_are_written_as_printf_does) {
    for (uint64_t value = 0; value < 20000; value++) check_digits(value);
    for (uint64_t power = 1, zeros = 0; zeros < U64_DIGITS; zeros++, power *= 10) {
        check_digits(power - 1);
        check_digits(power);
    }
    for (unsigned bits = 1; bits <= 64; bits++) check_digits(random_bits(bits));
    check_digits(UINT64_MAX);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_of_every_length_are_written_as_printf_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
