#include "storage/segment/cache.h"
#include "tests/unit.h"

enum { BUDGET = 6400, SMALL = 100, SLOTS = 200 };

static struct cache cache;
static struct cache_slot slots[SLOTS];
static int live_entries;

static struct cache_entry *new_entry(void) {
    live_entries++;
    return malloc(sizeof(struct cache_entry));
}

static void free_entry(struct cache_entry *entry) {
    live_entries--;
    free(entry);
}

static void start(size_t most_entries) {
    cache_init(&cache, &(struct cache_options){.most_bytes = BUDGET,
                                               .most_entries = most_entries,
                                               .free_entry = free_entry});
}

/* Fails the test if an entry has leaked. */
static int clear_all(__attribute__((unused)) void **state) {
    for (int i = 0; i < SLOTS; i++) cache_clear(&cache, &slots[i]);
    return live_entries;
}

static struct cache_entry *pin(int slot) {
    struct cache_entry *entry = cache_pin(&cache, &slots[slot]);
    return entry ? entry : cache_insert(&cache, &slots[slot], new_entry());
}

static void use(int first, int end, size_t bytes) {
    for (int i = first; i < end; i++) cache_unpin(&cache, pin(i), bytes);
}

static int cached(int first, int end) {
    int count = 0;
    for (int i = first; i < end; i++) count += cache_has(&cache, &slots[i]);
    return count;
}

TEST(the_least_recently_used_goes_when_bytes_run_out) {
    start(SLOTS);
    use(0, 64, SMALL);
    use(0, 1, SMALL);
    use(64, 66, SMALL);
    assert_int_equal(cached(1, 3), 0);
    assert_int_equal(cached(0, 66), 64);
}

TEST(entries_are_bounded_too) {
    start(3);
    use(0, 5, 1);
    assert_int_equal(cached(0, 2), 0);
    assert_int_equal(cached(2, 5), 3);
}

TEST(a_huge_entry_evicts_nothing_and_stays_only_if_there_is_room) {
    start(SLOTS);
    use(0, 10, SMALL);
    use(10, 12, 500);
    use(20, 21, 10 * (size_t)BUDGET);
    use(21, 22, 5000);
    assert_int_equal(cached(20, 22), 0);
    use(22, 23, 4000);
    assert_int_equal(cached(22, 23), 1);
    use(12, 13, 500);
    assert_int_equal(cached(22, 23), 0);
    assert_int_equal(cached(0, 13), 13);
}

TEST(small_and_large_entries_are_each_sure_of_half) {
    start(SLOTS);
    use(0, 64, SMALL);
    use(64, 100, 800);
    assert_int_equal(cached(32, 64), 32);
    use(100, SLOTS, SMALL);
    assert_int_equal(cached(96, 100), 4);
    assert_int_equal(live_entries, 32 + 4);
}

TEST(a_pinned_entry_outlives_eviction_and_removal) {
    start(1);
    struct cache_entry *old = pin(0);
    use(1, 5, SMALL);
    assert_ptr_equal(cache_insert(&cache, &slots[0], new_entry()), old);
    cache_remove(&cache, old);
    struct cache_entry *fresh = pin(0);
    assert_ptr_not_equal(fresh, old);
    cache_remove(&cache, old);
    cache_unpin(&cache, old, SMALL);
    assert_int_equal(live_entries, 3);
    cache_unpin(&cache, old, SMALL);
    assert_int_equal(live_entries, 2);
    cache_unpin(&cache, fresh, SMALL);
    assert_int_equal(cached(0, 1), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_least_recently_used_goes_when_bytes_run_out, clear_all),
        cmocka_unit_test_teardown(entries_are_bounded_too, clear_all),
        cmocka_unit_test_teardown(a_huge_entry_evicts_nothing_and_stays_only_if_there_is_room,
                                  clear_all),
        cmocka_unit_test_teardown(small_and_large_entries_are_each_sure_of_half, clear_all),
        cmocka_unit_test_teardown(a_pinned_entry_outlives_eviction_and_removal, clear_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
