#include "storage/base/time/span_set.h"
#include "tests/unit.h"

enum { INSTANTS = 40 };

static struct span some_span(void) {
    const int64_t from = random_below(INSTANTS);
    return (struct span){from, min_i64(from + random_below(9), INSTANTS)};
}

TEST(a_set_holds_what_was_added_and_not_removed) {
    struct span_set set = {0};
    bool holds[INSTANTS] = {0};
    for (int step = 0; step < 2000; step++) {
        const struct span span = some_span(), asked = some_span();
        const bool adds = random_below(2);
        must((adds ? span_set_add : span_set_remove)(&set, span, &err));
        for (int64_t t = span.from; t < span.to; t++) holds[t] = adds;

        for (size_t i = 0; i < set.count; i++)
            must(set.items[i].from < set.items[i].to &&
                 (!i || set.items[i - 1].to < set.items[i].from));
        assert_int_equal(span_set_overlap(&set, asked) != NULL,
                         memchr(holds + asked.from, true, (size_t)(asked.to - asked.from)) != NULL);
    }
    free(set.items);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_set_holds_what_was_added_and_not_removed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
