#include "storage/base/text/case_fold.h"
#include "tests/unit.h"

static void check_folds_to(struct text text, const char *want) {
    struct arena arena = {0};
    must(case_fold(&arena, &text, &err));
    assert_string_equal(text.data, want);
    assert_int_equal(text.size, strlen(want));
    arena_free(&arena);
}

TEST(letter_case_makes_no_difference_in_any_script) {
    static const struct {
        const char *text, *want;
    } cases[] = {
        {"", ""},
        {"Red BOOTS @[`{ 300x250", "red boots @[`{ 300x250"},
        {"Straße", "strasse"},
        {"STRAẞE", "strasse"},
        {"ОСЕНЬ", "осень"},
        {"ΟΔΟΣ οδος", "οδοσ οδοσ"},
        {"İıIi", "iiii"},
        {"CAFE\u0301 CAF\u00C9", "caf\u00E9 caf\u00E9"}, /* either way of writing an accent */
        {"\uFB03", "ffi"},
        {"\u212A", "k"}, /* the kelvin sign */
        {"秋の靴 👢 300×250", "秋の靴 👢 300×250"},
        {"A\tB\nC", "a b c"},
        {"Ä\r\nB", "ä  b"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        check_folds_to(text_of(cases[i].text), cases[i].want);
        check_folds_to(text_of(cases[i].want), cases[i].want);
    }
}

TEST(it_goes_by_the_size_and_not_by_a_terminator) {
    check_folds_to((struct text){"AB", 1}, "a");
    check_folds_to((struct text){"ÄÖ", 2}, "ä");
    check_folds_to((struct text){"A\0B", 3}, "a b");
    check_folds_to((struct text){"Ä\0B", 4}, "ä b");
}

/* A search that is all ASCII must find a name that isn't. */
TEST(the_quick_way_for_ascii_agrees_with_the_library) {
    for (unsigned round = 0; round < 500; round++) {
        char name[40] = "×";
        const size_t start = strlen(name), size = random_below(sizeof name - start);
        for (size_t i = 0; i < size; i++) name[start + i] = (char)random_below(128);
        struct arena arena = {0};
        struct text ascii = {name + start, size}, whole = {name, start + size};
        must(case_fold(&arena, &ascii, &err) && case_fold(&arena, &whole, &err));
        assert_string_equal(whole.data + start, ascii.data);
        assert_int_equal(strlen(ascii.data), size);
        arena_free(&arena);
    }
}

TEST(what_is_not_utf8_is_refused) {
    static const char *const cases[] = {"caf\xE9",  "\x80",         "\xE2\x82",
                                        "\xC0\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80"};
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text text = text_of(cases[i]);
        assert_false(case_fold(&arena, &text, &err));
        assert_int_equal(err.code, ERR_INVALID);
    }
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(letter_case_makes_no_difference_in_any_script),
        cmocka_unit_test(it_goes_by_the_size_and_not_by_a_terminator),
        cmocka_unit_test(the_quick_way_for_ascii_agrees_with_the_library),
        cmocka_unit_test(what_is_not_utf8_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
