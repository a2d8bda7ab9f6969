#include "storage/base/first_items.h"
#include "tests/unit.h"

enum { VALUES = 2000 };

/* Its size is no power of two. */
struct item {
    uint32_t value, copies[2];
};

static int compare_items(const void *a, const void *b, void *comparisons) {
    const struct item *left = a, *right = b;
    ++*(size_t *)comparisons;
    return (left->value > right->value) - (left->value < right->value);
}

static struct first_items keep_first(size_t wanted, size_t *comparisons) {
    return (struct first_items){.wanted = wanted,
                                .item_size = sizeof(struct item),
                                .compare = compare_items,
                                .context = comparisons};
}

static void offer(struct first_items *first, uint32_t value) {
    must(first_items_offer(first, &(struct item){.value = value, .copies = {value, value}}, &err));
}

static void check_kept(struct first_items *first, const bool offered[VALUES]) {
    first_items_sort(first);
    const struct item *items = first->items;
    size_t count = 0;
    for (uint32_t value = 0; value < VALUES && count < first->wanted; value++) {
        if (!offered[value]) continue;
        must(count < first->count);
        assert_int_equal(items[count].value, value);
        assert_int_equal(items[count++].copies[1], value);
    }
    assert_int_equal(first->count, count);
    assert_ptr_equal(first_items_bound(first), count == first->wanted ? items + count - 1 : NULL);
}

TEST(it_keeps_the_first_distinct_items_in_any_order_of_offers) {
    for (unsigned round = 0; round < 600; round++) {
        const uint32_t range = 1 + random_below(round % 2 ? VALUES : 40),
                       offers = (uint32_t)random_bits(random_below(13));
        struct first_items first = keep_first(1 + random_bits(random_below(10)), &(size_t){0});
        bool offered[VALUES] = {0};
        for (uint32_t i = 0; i < offers; i++) {
            const uint32_t rising = i * range / offers,
                           values[] = {random_below(range), rising, range - 1 - rising},
                           value = values[round % COUNT_OF(values)];
            offer(&first, value);
            offered[value] = true;
            if (random_below(500) == 0) check_kept(&first, offered);
        }
        check_kept(&first, offered);
        free(first.items);
    }
}

TEST(memory_follows_what_is_wanted_and_a_late_item_costs_one_comparison) {
    enum { OFFERS = 50000 };
    size_t comparisons = 0;
    struct first_items first = keep_first(100, &comparisons);
    for (uint32_t value = OFFERS; value > 0; value--) offer(&first, value);
    assert_in_range(first.capacity, first.wanted, 5 * first.wanted);
    comparisons = 0;
    for (uint32_t i = 0; i < OFFERS; i++) offer(&first, OFFERS + i);
    assert_int_equal(comparisons, OFFERS);
    free(first.items);
}

TEST(a_huge_limit_takes_no_memory_of_its_own) {
    struct first_items first = keep_first(SIZE_MAX, &(size_t){0});
    for (uint32_t value = 0; value < 100; value++) offer(&first, value);
    first_items_sort(&first);
    assert_int_equal(first.count, 100);
    assert_null(first_items_bound(&first));
    free(first.items);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_keeps_the_first_distinct_items_in_any_order_of_offers),
        cmocka_unit_test(memory_follows_what_is_wanted_and_a_late_item_costs_one_comparison),
        cmocka_unit_test(a_huge_limit_takes_no_memory_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
