/* The flags that name a time range (--month, --day, --hour, or --from and --to), and their
 * parser. */
#pragma once

#include "storage/base/time/calendar.h"
#include "storage/base/time/zone.h"

struct period_flags {
    const char *month, *day, *hour, *from, *to;
};

/* For a table of flags. */
#define PERIOD_FLAGS(flags)                                                                        \
    {"--month", &(flags).month, NULL}, {"--day", &(flags).day, NULL},                              \
        {"--hour", &(flags).hour, NULL}, {"--from", &(flags).from, NULL}, {                        \
        "--to", &(flags).to, NULL                                                                  \
    }
#define PERIOD_FLAGS_HELP                                                                          \
    "  --month 2026-10, --day 2026-10-27, --hour 2026-10-27T10\n"                                  \
    "  --from TIME --to TIME any other range; a date in --to is included\n"

bool period_is_given(const struct period_flags *flags);
/* Fails with ERR_INVALID unless they name one range of whole minutes. A NULL `tz` is UTC. */
bool period_read(const struct period_flags *flags, const char *tz, struct span *range,
                 struct error *err);
