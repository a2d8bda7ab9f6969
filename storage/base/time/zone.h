/* IANA time zones, read from the system's TZif files (RFC 9636). An instant is in seconds since
 * 1970; a "local" time is the same count as the zone's clock shows it. */
#pragma once

#include "storage/base/text/text.h"

struct zone;

/* A stretch of time, half-open, over which the clock is `offset` seconds ahead of UTC. */
struct zone_period {
    int64_t begin, end;
    int32_t offset;
};

const struct zone *zone_utc(void);
/* A zone that was found never changes, and lives for ever. Within a second of an update to its
 * file, the same name finds a new zone. Safe from any thread. ERR_INVALID if there is none.
 * ERR_WOULD_BLOCK if its file is due to be read, on a thread that must not block (blocking.h). */
bool zone_find(struct text name, const struct zone **out, struct error *err);
/* What zone_find would now give for the name that `zone` was found by. A thread that must not
 * block gets the zone as it was last read. */
const struct zone *zone_latest(const struct zone *zone);

/* The bytes of a TZif file, as a zone that the caller frees. */
bool zone_parse(struct text bytes, struct zone **out, struct error *err);
void zone_free(struct zone *zone);

struct zone_period zone_period_at(const struct zone *zone, int64_t instant);
/* The first instant at which the clock shows `local` or later. */
int64_t zone_first_instant(const struct zone *zone, int64_t local);
/* The first instant of a local date, which is given in days since 1970. */
int64_t zone_midnight(const struct zone *zone, int64_t day);
/* The local date that holds `instant`, in days since 1970. A day lasts from its first instant, even
 * where the clock is then set back across midnight. */
int64_t zone_day_at(const struct zone *zone, int64_t instant);
/* The first instant of the local day that lies `days` after the one that holds `instant`. */
int64_t zone_day_start(const struct zone *zone, int64_t instant, int64_t days);
/* How often the clock shows `local`: 0 in a gap, 2 where it is set back. */
unsigned zone_occurrences(const struct zone *zone, int64_t local);
