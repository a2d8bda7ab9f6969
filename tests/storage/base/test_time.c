#include "storage/base/time/calendar.h"
#include "storage/base/time/instant.h"
#include "tests/unit.h"

#include <time.h>

TEST(the_calendar_agrees_with_glibc) {
    for (int64_t day = -400000; day < 3000000; day += day > 0 && day < 60000 ? 1 : 97) {
        struct tm want;
        gmtime_r(&(time_t){day * DAY_SECONDS}, &want);
        const struct date date = date_of_day(day);
        assert_int_equal(date.year * 10000 + date.month * 100 + date.day,
                         (want.tm_year + 1900) * 10000 + (want.tm_mon + 1) * 100 + want.tm_mday);
        assert_int_equal(day_of_date(date), day);
        assert_int_equal(weekday_of_day(day), (want.tm_wday + 6) % 7);
    }
}

static void check_zone(const char *name) {
    const int64_t year_2100 = 4102444800;
    const struct zone *zone;
    must(zone_find(text_of(name), &zone, &err));
    setenv("TZ", name, 1);
    tzset();
    for (int64_t begin = 0; begin < year_2100;) {
        const struct zone_period period = zone_period_at(zone, begin);
        const int64_t end = min_i64(period.end, year_2100);
        const time_t instants[] = {begin, begin + random_below((uint64_t)(end - begin)), end - 1};
        for (size_t i = 0; i < COUNT_OF(instants); i++) {
            struct tm want;
            localtime_r(&instants[i], &want);
            if (want.tm_gmtoff != period.offset) fail_msg("%s at %ld", name, instants[i]);
        }
        begin = end;
    }
}

TEST(every_zone_agrees_with_glibc_until_2100) {
    struct text table;
    must(fs_map(fs_system(), "/usr/share/zoneinfo/zone1970.tab", &table, &err));
    int zones = 0;
    for (struct text rest = table; rest.data;) {
        struct text line = text_split(&rest, '\n');
        if (!line.size || line.data[0] == '#') continue;
        text_split(&line, '\t');
        text_split(&line, '\t');
        line = text_split(&line, '\t');
        check_zone(path_format("%.*s", TEXT_SHOWN(line)).text);
        zones++;
    }
    assert_true(zones > 300);
    fs_system()->unmap(fs_system(), table);
}

TEST(only_zone_names_are_zones) {
    static const char *const names[] = {"",       "Mars/Base",     "../zoneinfo/UTC", "/etc/passwd",
                                        "Europe", "right/UTC",     "localtime",       "zone.tab",
                                        "ABC5",   "Europe//Berlin"};
    const struct zone *zone;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (zone_find(text_of(names[i]), &zone, &err) || err.code != ERR_INVALID)
            fail_msg("%s", names[i]);
}

TEST(instants_are_read_exactly_or_refused) {
    enum { TEN = 1791972000, REFUSED = -1 };
    static const struct {
        const char *text;
        int64_t seconds;
        int nanoseconds;
    } cases[] = {
        {"2026-10-14T10:00:00Z", TEN, 0},
        {"2026-10-14t10:00:00.250z", TEN, 250000000},
        {"2026-10-14T10:00:00.0000000001Z", TEN, 1},
        {"2026-10-14T15:30:00+05:30", TEN, 0},
        {"2026-10-14T15:30:00 05:30", TEN, 0},
        {"2026-10-14 06:00", TEN, 0},
        {"2026-10-14", TEN - 6 * 3600, 0},
        {"1791972000", TEN, 0},
        {"1791972000.5", TEN, 500000000},
        {"1791972000001", TEN, 1000000},
        {"1791972000000001", TEN, 1000},
        {"1791972000000000001", TEN, 1},
        {"2026/10/14 6:00", TEN, 0},
        {"2026-10-14 15:30:00.000 +0530", TEN, 0},
        {"2026-10-14 12:00:00+02", TEN, 0},
        {"2026-10-14 10:00:00 UTC", TEN, 0},
        {"2026-10-14 10:00:00 +0000 UTC", TEN, 0},
        {"2026-10-14T12:00+02:00[Europe/Berlin]", TEN, 0},
        {"20261014T100000Z", TEN, 0},
        {"10/14/2026 12:00 AM", TEN - 6 * 3600, 0},
        {"Oct 14, 2026, 6:00\u202fPM", TEN + 12 * 3600, 0},
        {"14-October-2026 06:00", TEN, 0},
        {"14.10.2026 06:00", TEN, 0},
        {"10/11/2026 06:00", REFUSED, 0},
        {"10/14/26 06:00", REFUSED, 0},
        {"2026-10-14 13:00 PM", REFUSED, 0},
        {"2026-10-14 10:00 EST", REFUSED, 0},
        {"2026-11-01 01:30", REFUSED, 0},
        {"2026-03-08 02:30", REFUSED, 0},
        {"2026-02-29", REFUSED, 0},
        {"2026-13-01", REFUSED, 0},
        {"2026-10-14 06:00:07", TEN + 7, 0},
        {"2026-11-01 01:30:00", REFUSED, 0},
        {"2026-02-29T10:00:00Z", REFUSED, 0},
        {"2026-00-14T10:00:00Z", REFUSED, 0},
        {"2026-10-14T10:60:00Z", REFUSED, 0},
        {"2026-10-14T10:00:60Z", REFUSED, 0},
        {"2026-10-14T24:00:00Z", REFUSED, 0},
        {"2026-10-14T10:00:00Zz", REFUSED, 0},
        {"-1", REFUSED, 0},
        {"99999999999999999999", REFUSED, 0},
        {"", REFUSED, 0},
    };
    const struct zone *new_york;
    must(zone_find(TEXT("America/New_York"), &new_york, &err));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct instant got;
        if (!instant_parse(text_of(cases[i].text), (struct time_style){.zone = new_york}, &got,
                           &err))
            got = (struct instant){.seconds = REFUSED};
        if (got.seconds != cases[i].seconds || got.nanoseconds != cases[i].nanoseconds)
            fail_msg("%s", cases[i].text);
    }
    assert_string_equal(instant_in(new_york, TEN).text, "2026-10-14T06:00:00-04:00");
}

TEST(any_instant_can_be_written) {
    const struct zone *tokyo;
    must(zone_find(TEXT("Asia/Tokyo"), &tokyo, &err));
    assert_string_equal(instant_utc(253402300799).text, "9999-12-31T23:59:59Z");
    assert_string_equal(instant_utc(253402300800).text, "253402300800");
    assert_string_equal(instant_in(tokyo, 253402300799).text, "253402300799");
    assert_string_equal(instant_utc(-62167219200).text, "0000-01-01T00:00:00Z");
    assert_string_equal(instant_in(tokyo, INT64_MAX).text, "9223372036854775807");
    assert_string_equal(instant_utc(INT64_MIN).text, "-9223372036854775808");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_calendar_agrees_with_glibc),
        cmocka_unit_test(every_zone_agrees_with_glibc_until_2100),
        cmocka_unit_test(only_zone_names_are_zones),
        cmocka_unit_test(instants_are_read_exactly_or_refused),
        cmocka_unit_test(any_instant_can_be_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
