#include "ingest/clicks/counter/seen.h"
#include "tests/unit.h"

static struct seen seen;

static uint64_t print_of(uint64_t id) { return mix_bits(mix_bits(id + 1)); }

static void advance_to(int64_t now, uint64_t log_file) {
    const struct seen_moment moment = {.last_arrival = now, .horizon = now, .log_file = log_file};
    must(seen_advance(&seen, moment, &err));
}

static bool add(uint64_t id) {
    bool is_new;
    must(seen_add(&seen, print_of(id), &is_new, &err));
    return is_new;
}

/* There are thousands of generations, so each tag is used several times. An id may outlive the
 * window by a generation. */
TEST(an_id_is_remembered_for_the_window_and_little_longer) {
    enum { IDS = 3000, WINDOW = 2560, SLACK = WINDOW / 256, START = 1000000 };
    static int64_t added_at[IDS];
    seen_init(&seen, WINDOW, 64 << 20);
    for (int64_t now = START; seen.newest < 3 * GENERATION_TAGS; now += random_below(14)) {
        if (!random_below(3000)) now += random_below(2 * WINDOW);
        advance_to(now, (uint64_t)now);
        for (unsigned i = random_below(8); i > 0; i--) {
            /* The higher ids come back so seldom that their tag has been used again. */
            const unsigned id = random_below(random_below(2) ? IDS / 20 : IDS);
            const bool was_there = seen_has(&seen, print_of(id));
            if (now - added_at[id] <= WINDOW) assert_true(was_there);
            if (now - added_at[id] > WINDOW + SLACK) assert_false(was_there);
            if (was_there) assert_true(seen_first_log_file(&seen) <= (uint64_t)added_at[id]);
            assert_int_equal(add(id), !was_there);
            if (!was_there) added_at[id] = now;
        }
    }
    uint64_t count = 0;
    for (unsigned id = 0; id < IDS; id++) count += seen_has(&seen, print_of(id));
    assert_int_equal(seen.count, count);
    assert_int_equal(seen.forgotten_to, 0);
    seen_clear(&seen);
}

TEST(a_forgotten_id_stays_forgotten_when_its_tag_comes_round) {
    enum { IDS = 200, WINDOW = 100 };
    seen_init(&seen, WINDOW, 64 << 20);
    advance_to(1, 1);
    for (unsigned id = 0; id < IDS; id++) assert_true(add(id));
    for (int64_t now = 2; now < 3 * GENERATION_TAGS; now++) {
        advance_to(now, 1);
        for (unsigned id = 0; id < IDS; id++)
            assert_int_equal(seen_has(&seen, print_of(id)), now <= 1 + WINDOW);
    }
    assert_true(seen.newest > 2 * GENERATION_TAGS);
    seen_clear(&seen);
}

TEST(nothing_is_forgotten_while_earlier_arrivals_may_follow) {
    seen_init(&seen, 100, 64 << 20);
    advance_to(1000, 1);
    add(7);
    must(seen_advance(&seen, (struct seen_moment){9000, 1100, 2}, &err));
    assert_true(seen_has(&seen, print_of(7)));
    must(seen_advance(&seen, (struct seen_moment){9000, 1101, 2}, &err));
    assert_false(seen_has(&seen, print_of(7)));
    seen_clear(&seen);
}

/* What is remembered is always the newest ids, and all that arrived after `forgotten_to`. */
static void check_newest_are_kept(uint64_t added, uint64_t per_second) {
    const uint64_t first_kept = added - seen.count;
    assert_true(seen.count <= seen.capacity);
    if (first_kept) assert_true(seen.count + 1 >= seen.capacity - seen.capacity / 64);
    if (first_kept) assert_true(1 + (int64_t)((first_kept - 1) / per_second) <= seen.forgotten_to);
    for (unsigned i = 0; i < 200; i++) {
        const uint64_t id = i < 2 && first_kept ? first_kept - i : random_below(added);
        assert_int_equal(seen_has(&seen, print_of(id)), id >= first_kept);
    }
}

TEST(the_oldest_ids_go_first_when_memory_is_full) {
    enum { PER_SECOND = 5000 };
    static const uint64_t sizes[] = {64 << 10, 8 << 20};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        seen_init(&seen, 86400, sizes[i]);
        uint64_t added = 0, slots = 0;
        for (int64_t now = 1; added < 2 * seen.capacity + 150000; now++) {
            advance_to(now, 1);
            for (unsigned n = 0; n < PER_SECOND; n++) must(add(added++));
            check_newest_are_kept(added, PER_SECOND);
        }
        for (size_t s = 0; s < SHARDS; s++) slots += seen.shards[s].size;
        /* A shard grows by whole pages, which tells on so small a table. */
        assert_true(slots * sizeof(uint64_t) <= sizes[i] + SHARDS * 4096);
        seen_clear(&seen);
    }
}

/* At capacity a generation is forgotten, which is a 64th of it, as the test above shows. */
TEST(the_default_memory_holds_an_hour_at_58000_clicks_a_second) {
    seen_init(&seen, 86400, UINT64_C(2) << 30);
    assert_true(seen.capacity - seen.capacity / 64 - 1 >= 209000000);
}

/* One set forgets for age, and the other for room. There are several generations for each tag. */
TEST(a_restored_set_is_the_same_as_one_that_was_added_to) {
    enum { IDS = 700000, IDS_A_SECOND = 200 };
    static struct seen restored;
    for (unsigned is_small = 0; is_small < 2; is_small++) {
        seen_init(&seen, is_small ? 86400 : 100, is_small ? 1 << 20 : 64 << 20);
        restored = seen;
        must(seen_begin_restoring(&restored, IDS, &err));
        for (unsigned id = 0; id < IDS; id++) {
            const struct seen_moment moment = {1 + id / IDS_A_SECOND, 1 + id / IDS_A_SECOND, 1};
            must(seen_advance(&seen, moment, &err) && seen_advance(&restored, moment, &err));
            must(seen_restore(&restored, print_of(id), &err));
            assert_true(add(id));
        }
        must(seen_end_restoring(&restored, &err));
        assert_in_range(restored.count, 1, IDS / 2);
        assert_int_equal(restored.count, seen.count);
        for (unsigned id = 0; id < IDS; id++)
            assert_int_equal(seen_has(&restored, print_of(id)), id >= IDS - seen.count);
        seen_clear(&seen);
        seen_clear(&restored);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_id_is_remembered_for_the_window_and_little_longer),
        cmocka_unit_test(a_forgotten_id_stays_forgotten_when_its_tag_comes_round),
        cmocka_unit_test(nothing_is_forgotten_while_earlier_arrivals_may_follow),
        cmocka_unit_test(the_oldest_ids_go_first_when_memory_is_full),
        cmocka_unit_test(the_default_memory_holds_an_hour_at_58000_clicks_a_second),
        cmocka_unit_test(a_restored_set_is_the_same_as_one_that_was_added_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
