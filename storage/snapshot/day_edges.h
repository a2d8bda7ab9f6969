/* The midnights that outlive their minutes. An Indian day starts at 18:30 UTC, in the middle of an
 * hour. When retention drops that hour's minutes, it keeps them added up into two stretches, before
 * and after the edge, so that the day can still be read (retention.zones).
 *
 * A set of edges is held as a span_set of numbers: the minute of the day × 2^20, + the day. One
 * zone's edges over many days are then a single span. */
#pragma once

#include "storage/base/time/span_set.h"
#include "storage/base/time/zone.h"

/* Adds those of the zone's midnights in `range` that lie inside an hour. */
bool day_edges_add_zone(struct span_set *edges, const struct zone *zone, struct span range,
                        struct error *err);
/* Adds every minute of the hour that starts at `hour`, for taking those out of another set. */
bool day_edges_add_hour(struct span_set *edges, int64_t hour, struct error *err);

bool day_edges_have(const struct span_set *edges, int64_t instant);
/* A bit for each minute of that hour that is an edge. */
uint64_t day_edges_in_hour(const struct span_set *edges, int64_t hour);
