#include "query/dump/stretches.h"

#include "storage/base/time/clock.h"
#include "storage/snapshot/day_edges.h"

static struct span widen(const struct dump_spec *spec, struct span range) {
    if (spec->grain == TIER_DAY)
        return (struct span){zone_day_start(spec->zone, range.from, 0),
                             zone_day_start(spec->zone, range.to - 1, 1)};
    const int64_t window = spec->grain == TIER_HOUR ? HOUR_SECONDS : MINUTE_SECONDS;
    return (struct span){round_down(range.from, window), round_up(range.to, window)};
}

/* No row lies far outside these bounds, and a range of thousands of years would take long to walk.
 */
static struct span narrow(const struct snapshot *snapshot, struct span range) {
    const int64_t latest = max_i64(clock_now(), snapshot->newest_minute) + 2 * DAY_SECONDS;
    const int64_t from = max_i64(range.from, min_i64(EARLIEST_START - DAY_SECONDS, range.to - 1));
    return (struct span){from, min_i64(range.to, max_i64(latest, from + 1))};
}

/* Otherwise the dumps of two neighbouring ranges would both have the window between them. */
static bool check_whole(const struct dump_spec *spec, struct error *err) {
    if (spec->source.kind == SOURCE_RUN || (spec->grain != TIER_HOUR && spec->grain != TIER_DAY))
        return true;
    const struct span whole = widen(spec, spec->range);
    return (whole.from == spec->range.from && whole.to == spec->range.to) ||
           error_set(err, ERR_INVALID, "from and to must lie on whole %s; choose another grain",
                     spec->grain == TIER_HOUR ? "UTC hours" : "days of the zone");
}

bool stretch_cutter_init(struct stretch_cutter *cutter, const struct snapshot *snapshot,
                         const struct dump_spec *spec, struct error *err) {
    const struct source *source = &spec->source;
    *cutter = (struct stretch_cutter){
        .spec = spec, .snapshot = snapshot, .range = widen(spec, narrow(snapshot, spec->range))};
    if (!check_whole(spec, err)) return false;
    if (source->kind == SOURCE_STREAM) return true;
    if (source->kind != SOURCE_RUN)
        return run_list_at(snapshot->runs, source->at ? source->at : INT64_MAX, cutter->range,
                           &cutter->runs, err);
    if (!run_list_find(snapshot->runs, text_of(source->run), &cutter->run, err)) return false;
    const struct run_spec *run = &cutter->run->spec;
    if (spec->grain == GRAIN_STORED)
        cutter->range = (struct span){run_window_at(run, cutter->range.from).from,
                                      run_window_at(run, cutter->range.to - 1).to};
    return true;
}

void stretch_cutter_free(struct stretch_cutter *cutter) { run_list_release(cutter->runs); }

/* Windows of one tier, up to `limit` and within the partition. A first or last one may be cut
 * short. */
static void add_windows(struct dump_stretch *stretch, enum tier tier, int64_t limit) {
    limit = min_i64(limit, round_up(stretch->edges[0] + 1, partition_seconds(tier)));
    for (int64_t edge = stretch->edges[0]; edge < limit;)
        stretch->edges[++stretch->count] = edge =
            min_i64(round_up(edge + 1, window_seconds(tier)), limit);
}

static void add_run_windows(struct dump_stretch *stretch, const struct run *run, int64_t limit) {
    if (run->spec.zone.size)
        stretch->edges[++stretch->count] =
            min_i64(run_window_at(&run->spec, stretch->edges[0]).to, limit);
    else
        add_windows(stretch, run->spec.grain, limit);
}

/* An hour that has kept a day's edge is read on either side of it. */
static void add_split_hours(struct dump_stretch *stretch, const struct span_set *day_edges,
                            int64_t limit) {
    limit = min_i64(limit, round_up(stretch->edges[0] + 1, partition_seconds(TIER_HOUR)));
    for (int64_t edge = stretch->edges[0]; edge < limit && stretch->count < MOST_SLOTS;) {
        do edge += MINUTE_SECONDS;
        while (edge < limit && edge % HOUR_SECONDS && !day_edges_have(day_edges, edge));
        stretch->edges[++stretch->count] = edge;
    }
}

static void add_stream_windows(struct dump_stretch *stretch, const struct snapshot *snapshot,
                               int64_t limit) {
    enum tier tier = TIER_MINUTE;
    for (; tier < TIER_DAY && stretch->edges[0] < snapshot->floors[tier]; tier++)
        limit = min_i64(limit, snapshot->floors[tier]);
    if (tier == TIER_HOUR)
        add_split_hours(stretch, &snapshot->day_edges, limit);
    else
        add_windows(stretch, tier, limit);
}

/* Where a run has lost its rows, the stream's are the best that there are. */
static void add_stored_windows(const struct stretch_cutter *cutter, struct dump_stretch *stretch) {
    const struct run_list *runs = cutter->runs;
    const struct run *run = cutter->run;
    const size_t next = runs ? run_list_span_from(runs, stretch->edges[0]) : 0;
    int64_t limit = cutter->range.to;
    if (runs && next < runs->timeline.count) {
        const struct run_span *in_force = &runs->timeline.items[next];
        const bool has_begun = in_force->span.from <= stretch->edges[0];
        if (has_begun) run = run_list_numbered(runs, in_force->run);
        limit = min_i64(limit, has_begun ? in_force->span.to : in_force->span.from);
    }
    if (run && run->rows_gone && stretch->source.kind == SOURCE_BEST) {
        stretch->source.kind = SOURCE_STREAM;
        run = NULL;
    }
    if (run)
        add_run_windows(stretch, run, limit);
    else
        add_stream_windows(stretch, cutter->snapshot, limit);
}

struct dump_stretch stretch_at(const struct stretch_cutter *cutter, int64_t from) {
    const struct dump_spec *spec = cutter->spec;
    struct dump_stretch stretch = {.edges = {from}, .source = spec->source};
    if (spec->grain == GRAIN_STORED)
        add_stored_windows(cutter, &stretch);
    else if (spec->grain == TIER_DAY)
        stretch.edges[++stretch.count] = zone_day_start(spec->zone, from, 1);
    else
        add_windows(&stretch, spec->grain, cutter->range.to);
    return stretch;
}
