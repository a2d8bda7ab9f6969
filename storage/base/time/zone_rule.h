/* The POSIX rule that ends a TZif file and carries it into the future: "EST5EDT,M3.2.0,M11.1.0". */
#pragma once

#include "storage/base/time/zone.h"

struct zone_switch {
    char form; /* 'M': month.week.weekday; 'J': day from 1, never 29 February; 'N': day from 0 */
    int month, week, day;
    int32_t seconds; /* after local midnight; may be negative, or days long */
};

struct zone_rule {
    int32_t standard_offset, summer_offset;
    bool has_summer;
    struct zone_switch to_summer, to_standard;
};

bool zone_rule_parse(struct text text, struct zone_rule *rule);
struct zone_period zone_rule_period_at(const struct zone_rule *rule, int64_t instant);
