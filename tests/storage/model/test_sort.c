#include "storage/model/sort.h"
#include "tests/unit.h"

struct plain_row {
    uint32_t keys[MOST_KEYS];
    uint64_t value;
};

static int compare_plain(const void *left, const void *right) {
    const struct plain_row *a = left, *b = right;
    for (unsigned k = 0; k < MOST_KEYS; k++)
        if (a->keys[k] != b->keys[k]) return compare_u64(a->keys[k], b->keys[k]);
    return 0;
}

static void fill(struct rows *rows, struct plain_row *plain) {
    for (unsigned k = 0; k < rows->keys; k++) {
        const unsigned bits = random_below(2) ? random_below(3) : random_below(33);
        for (size_t i = 0; i < rows->count; i++) plain[i].keys[k] = (uint32_t)random_bits(bits);
    }
    for (size_t i = 0; i < rows->count; i++) {
        if (random_below(4) == 0) plain[i] = plain[random_below(i + 1)];
        rows->measure[0][i] = plain[i].value = random_bits(48);
        for (unsigned k = 0; k < rows->keys; k++) rows->key[k][i] = plain[i].keys[k];
    }
}

TEST(sorting_agrees_with_qsort) {
    struct sorter sorter = {0};
    for (int round = 0; round < 300; round++) {
        const size_t count = random_bits(random_below(14));
        const enum combine combine = random_below(2) ? COMBINE_SUM : COMBINE_LARGEST;
        struct rows rows = {.keys = 1 + random_below(MOST_KEYS), .measures = 1};
        struct plain_row *plain = allocate(count, sizeof *plain, &err);
        must(plain && rows_reserve(&rows, count, &err));
        rows.count = count;
        fill(&rows, plain);
        must(sort_rows(&sorter, &rows, combine, &err));
        qsort(plain, count, sizeof *plain, compare_plain);
        size_t distinct = 0;
        for (size_t i = 0, end; i < count; i = end, distinct++) {
            uint64_t want = 0;
            for (end = i; end < count && compare_plain(&plain[i], &plain[end]) == 0; end++)
                want = combine == COMBINE_SUM ? want + plain[end].value
                                              : max_u64(want, plain[end].value);
            for (unsigned k = 0; k < rows.keys; k++)
                assert_int_equal(rows.key[k][distinct], plain[i].keys[k]);
            assert_int_equal(rows.measure[0][distinct], want);
        }
        assert_int_equal(rows.count, distinct);
        rows_free(&rows);
        free(plain);
    }
    sorter_free(&sorter);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sorting_agrees_with_qsort)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
