/* Reads a time range from the parameters `from`, `to`, `last` and `period`, as in
 * from=2026-10-01&to=2026-10-31, last=15m or period=last_month. A date as `to` includes that whole
 * day. */
#pragma once

#include "query/plan/buckets.h"

/* Each has `data` NULL if it was not given. */
struct range_words {
    struct text from, to, last, period;
    bool must_be_exact; /* a fraction of a second is refused, not rounded away */
};

/* Widened to whole seconds. Fails with ERR_INVALID. */
bool range_parse(struct range_words words, const struct zone *zone, int64_t now, struct span *range,
                 struct error *err);

/* Where the range of equal length just before `range` starts: as many months before, if it is whole
 * months; or else as many days, or minutes. Fails with ERR_INVALID. */
bool range_previous_start(struct span range, const struct zone *zone, int64_t *start,
                          struct error *err);

/* One instant, such as `at`, in whole seconds and never 0. A bare date is its first instant. `name`
 * is for the message. Fails with ERR_INVALID. */
bool moment_parse(const char *name, struct text text, const struct zone *zone, int64_t *out,
                  struct error *err);
