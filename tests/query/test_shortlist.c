#include "query/scan/shortlist.h"
#include "tests/unit.h"

/* Ends a first round in which each of the list's places has gone to an ad with this sum, and
 * returns the least bound that the second round reads. */
static uint64_t second_round_after(uint64_t sum) {
    const uint32_t pages[65] = {[1] = 9000, [2] = 3000, [3] = 1000, [4] = 40, [6] = 30, [8] = 10};
    struct read read = {.rows = 1000000};
    const struct plan plan = {.reads = {.items = &read, .count = 1}, .rows = read.rows};
    struct shortlist list = {.plan = &plan, .size = 10};
    shortlist_first_round(&list, pages);
    assert_int_equal(list.least, 128);
    for (uint32_t ad = 1; ad <= list.size; ad++)
        must(shortlist_offer(&list, &read, &ad, &sum, 1, &list.candidates, &err));
    bool another;
    must(shortlist_next_round(&list, &another, &err));
    assert_true(another);
    assert_int_equal(list.beyond, 128);
    rows_free(&list.candidates);
    return list.least;
}

TEST(the_last_round_waits_until_the_bar_would_keep_the_crowd_out) {
    assert_int_equal(second_round_after(100), 1);
    assert_int_equal(second_round_after(2), 32);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_round_waits_until_the_bar_would_keep_the_crowd_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
