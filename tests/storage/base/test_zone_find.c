#include "storage/base/threads/blocking.h"
#include "storage/base/time/zone.h"
#include "tests/steady_clock.h"
#include "tests/unit.h"

static const struct zone *zone;

static enum error_code find(const char *name, bool must_not_block) {
    thread_must_not_block = must_not_block;
    const bool ok = zone_find(text_of(name), &zone, &err);
    thread_must_not_block = false;
    return ok ? ERR_NONE : err.code;
}

TEST(a_thread_that_must_not_block_finds_only_zones_read_lately) {
    assert_int_equal(find("UTC", true), ERR_NONE);
    for (int round = 0; round < 2; round++, steady_seconds += 2) {
        assert_int_equal(find("Asia/Tokyo", true), ERR_WOULD_BLOCK);
        assert_int_equal(find("Asia/Tokyo", false), ERR_NONE);
        assert_int_equal(find("Asia/Tokyo", true), ERR_NONE);
        assert_int_equal(zone_period_at(zone, 0).offset, 9 * 3600);
    }
}

TEST(only_a_thread_that_may_block_learns_that_a_zone_has_no_file) {
    assert_int_equal(find("Mars/Base", true), ERR_WOULD_BLOCK);
    assert_int_equal(find("Mars/Base", false), ERR_INVALID);
    assert_int_equal(find("../base", true), ERR_INVALID);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_that_must_not_block_finds_only_zones_read_lately),
        cmocka_unit_test(only_a_thread_that_may_block_learns_that_a_zone_has_no_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
