#include "storage/model/recode.h"
#include "tests/unit.h"

/* A list with each letter as a value. */
static struct text_list list_of(const char *letters) {
    struct text_list list = {0};
    for (; *letters; letters++)
        must(list_push(&list, ((struct text){.data = letters, .size = 1}), &err));
    return list;
}

static void assert_letters(const struct text_list *list, const char *letters) {
    assert_int_equal(list->count, strlen(letters));
    for (size_t i = 0; i < list->count; i++) assert_int_equal(list->items[i].data[0], letters[i]);
}

TEST(a_union_has_each_value_once_and_in_order) {
    struct text_list all = {0}, lists = list_of("bdfadeg");
    uint32_t map[7];
    must(recode_unite(&lists, &all, map, &err));
    assert_letters(&all, "abdefg");
    assert_memory_equal(map, ((uint32_t[]){1, 2, 4, 0, 2, 3, 5}), sizeof map);
    free(all.items);
    free(lists.items);
}

TEST(a_column_keeps_only_the_values_that_it_uses) {
    struct text_list as_sent = list_of("zcxa"), sorted = {0}, few = {0};
    struct recoder recoder = {0};
    uint32_t column[] = {0, 3, 0, 1};
    must(recode_to_used(&recoder, column, 4, &as_sent, false, &sorted, &err));
    assert_letters(&sorted, "acz");
    assert_memory_equal(column, ((uint32_t[]){2, 0, 2, 1}), sizeof column);
    must(recode_to_used(&recoder, column + 2, 2, &sorted, true, &few, &err));
    assert_letters(&few, "cz");
    assert_memory_equal(column, ((uint32_t[]){2, 0, 1, 0}), sizeof column);
    recoder_free(&recoder);
    free(as_sent.items);
    free(sorted.items);
    free(few.items);
}

TEST(many_values_come_out_sorted) {
    enum { VALUES = 5000 };
    struct interner values = {0};
    struct text_list sorted = {0}, repeated = {0}, united = {0};
    struct recoder recoder = {0};
    static uint32_t before[VALUES], column[VALUES];
    for (size_t i = 0; i < VALUES; i++) {
        char bytes[80] = {0};
        const size_t shared = random_below(2) ? 60 : 0, size = shared + random_below(9);
        for (size_t at = shared; at < size; at++) bytes[at] = (char)(85 * random_below(4));
        must(interner_add(&values, (struct text){bytes, size}, &before[i], &err));
        column[i] = before[i];
    }
    must(recode_to_used(&recoder, column, VALUES, &values.texts, false, &sorted, &err));
    assert_int_equal(sorted.count, values.texts.count);
    for (size_t i = 1; i < sorted.count; i++)
        assert_true(text_compare(sorted.items[i - 1], sorted.items[i]) < 0);
    for (size_t i = 0; i < VALUES; i++)
        assert_true(text_equal(sorted.items[column[i]], values.texts.items[before[i]]));

    for (size_t i = 0; i < VALUES; i++) must(list_push(&repeated, sorted.items[column[i]], &err));
    must(recode_unite(&repeated, &united, before, &err));
    assert_int_equal(united.count, sorted.count);
    assert_memory_equal(before, column, sizeof column);
    free(repeated.items);
    free(united.items);
    recoder_free(&recoder);
    free(sorted.items);
    interner_free(&values);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_union_has_each_value_once_and_in_order),
        cmocka_unit_test(a_column_keeps_only_the_values_that_it_uses),
        cmocka_unit_test(many_values_come_out_sorted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
