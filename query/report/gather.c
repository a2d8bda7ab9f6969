/* Asks the engine for a report's sums. The engine knows only buckets. So for hours of the day it is
 * asked for every hour of the range, for weekdays every day, and for a comparison one range that is
 * cut in two. Those buckets are then folded into the report's one. */
#include "query/report/steps.h"
#include "storage/base/time/instant.h"

enum { MOST_AUTO_BUCKETS = 200, MOST_FOLDED_BUCKETS = 100000 };
enum { DAY_HOURS = 24, WEEK_DAYS = 7 };

static bool groups_by(const struct report_spec *spec, unsigned group) {
    return spec_group_of(&spec->query, group) >= 0;
}

static bool fits(const struct query_spec *query, size_t most_buckets) {
    struct buckets buckets;
    struct error err;
    const bool ok = buckets_cut(&buckets, &query->time, most_buckets, &err);
    free(buckets.edges);
    return ok || err.code != ERR_TOO_LARGE;
}

/* If retention allows none, the error is that of the finest, with its advice. */
static bool answer_at_finest(const struct session *session, struct query_spec *query,
                             struct sums *sums, struct error *err) {
    const size_t most_buckets = min_u64(MOST_AUTO_BUCKETS, session->engine->limits.buckets);
    enum granularity *granularity = &query->time.granularity;
    for (*granularity = BY_MINUTE; *granularity < BY_MONTH && !fits(query, most_buckets);)
        ++*granularity;
    const enum granularity finest = *granularity;
    struct session trial = *session;
    trial.advise = NULL;
    for (; *granularity <= BY_MONTH; ++*granularity) {
        if (session_answer(&trial, query, sums, err)) return true;
        if (err->code != ERR_EXPIRED) return false;
        sums_free(sums);
        *sums = (struct sums){0};
    }
    *granularity = finest;
    return session_answer(session, query, sums, err);
}

static int64_t range_start(const struct report_spec *spec) {
    return round_down(spec->query.time.range.from, MINUTE_SECONDS);
}

/* The advice on an expired range would be about this query, not the caller's, so there is none. */
static bool answer_unfolded(const struct session *session, const struct report_spec *spec,
                            struct query_spec *query, struct sums *sums, struct error *err) {
    query->group_count = 0;
    for (unsigned g = 0; g < spec->query.group_count; g++)
        if (!group_is_clock(spec->query.groups[g]))
            query->groups[query->group_count++] = spec->query.groups[g];
    query->time.granularity = groups_by(spec, GROUP_HOUR_OF_DAY) ? BY_HOUR
                              : groups_by(spec, GROUP_WEEKDAY)   ? BY_DAY
                                                                 : BY_TOTAL;
    query->time.clips = query->has_no_row_limit = true;
    query->most_buckets = MOST_FOLDED_BUCKETS;
    if (spec->compares) {
        query->time.extra_edge = range_start(spec);
        query->time.range.from = spec->previous_from;
    }
    struct session plain = *session;
    plain.advise = NULL;
    if (session_answer(&plain, query, sums, err)) return true;
    const bool is_of_range =
        err->code == ERR_EXPIRED || err->code == ERR_NOT_FINAL || err->code == ERR_UNAVAILABLE;
    if (!spec->compares || !is_of_range) return false;
    const struct error cause = *err;
    return error_set(
        err, cause.code,
        "with compare, the range starts at %s: %.300s; leave compare out, or ask for a "
        "later range or for whole UTC days",
        instant_in(query->time.zone, spec->previous_from).text, cause.message);
}

/* From 0, for midnight or a Monday. */
static uint32_t clock_value(const struct zone *zone, unsigned group, int64_t instant) {
    if (group == GROUP_WEEKDAY) return (uint32_t)weekday_of_day(zone_day_at(zone, instant));
    const int64_t start = whole_bucket_start(BY_HOUR, zone, instant),
                  local = start + zone_period_at(zone, start).offset;
    return (uint32_t)((local - round_down(local, DAY_SECONDS)) / HOUR_SECONDS);
}

/* Makes group `g` of the sums, whose later groups move up by one. */
static bool insert_clock_group(const struct query_spec *query, unsigned g, struct sums *sums,
                               struct error *err) {
    const unsigned group = query->groups[g];
    struct rows *rows = &sums->rows, column = {.keys = 1};
    uint32_t *values = allocate_raw(sums->buckets.count, sizeof *values, err);
    if (!values || !rows_reserve(&column, rows->capacity, err)) {
        free(values);
        return false;
    }
    for (size_t bucket = 0; bucket < sums->buckets.count; bucket++)
        values[bucket] = clock_value(query->time.zone, group, sums->buckets.edges[bucket]);
    for (size_t row = 0; row < rows->count; row++) column.key[0][row] = values[rows->key[0][row]];
    free(values);
    for (unsigned later = rows->keys++ - 1; later > g; later--) {
        rows->key[1 + later] = rows->key[later];
        sums->labels[later] = sums->labels[later - 1];
    }
    rows->key[1 + g] = column.key[0];
    memset(&sums->labels[g], 0, sizeof sums->labels[g]);
    const bool is_weekday = group == GROUP_WEEKDAY;
    for (uint64_t value = 0; value < (is_weekday ? WEEK_DAYS : DAY_HOURS); value++)
        if (!list_push(&sums->labels[g], (struct label){.id = id_of_number(value + is_weekday)},
                       err))
            return false;
    return true;
}

/* A row at its `end` comes last. */
static inline int compare_groups(const struct rows *rows, size_t a, size_t a_end, size_t b,
                                 size_t b_end) {
    if (a == a_end || b == b_end) return a == a_end ? 1 : -1;
    int order = 0;
    for (unsigned k = rows->keys; k-- > 1;) {
        const int by_key = compare_u64(rows->key[k][a], rows->key[k][b]);
        order = by_key ? by_key : order;
    }
    return order;
}

/* The sorted rows are those of the range before, with 0 as their first key, and then those of the
 * range itself. This joins the two, leaving one row for each group, and its earlier sums in
 * `previous`. Which side has the next group can't be predicted, so no branch depends on it. */
static bool join_previous(struct rows *rows, struct rows *previous, struct error *err) {
    const struct rows both = *rows;
    const size_t end = both.count,
                 split =
                     rows_count_below(&both, &(struct rows){.key = {&(uint32_t){1}}}, 0, 1, false);
    struct rows joined = rows_like(&both), before = {.measures = both.measures};
    const bool ok = rows_reserve(&joined, end, err) && rows_reserve(&before, end, err);
    size_t count = 0;
    for (size_t a = 0, b = split; ok && (a < split || b < end); count++) {
        const int order = compare_groups(&both, a, split, b, end);
        const size_t has_before = order <= 0, has_own = order >= 0, row = has_own ? b : a;
        for (unsigned k = 1; k < both.keys; k++) joined.key[k][count] = both.key[k][row];
        for (unsigned m = 0; m < both.measures; m++) {
            before.measure[m][count] = both.measure[m][has_before ? a : b] & -has_before;
            joined.measure[m][count] = both.measure[m][row] & -has_own;
        }
        a += has_before;
        b += has_own;
    }
    joined.count = before.count = count;
    rows_free(rows);
    *rows = joined;
    *previous = before;
    return ok;
}

static bool fold_buckets(const struct report_spec *spec, struct report *report, struct error *err) {
    struct sums *sums = &report->sums;
    struct buckets *buckets = &sums->buckets;
    size_t first = 0;
    while (buckets->edges[first] < range_start(spec)) first++;
    for (unsigned g = 0; g < spec->query.group_count; g++)
        if (group_is_clock(spec->query.groups[g]) &&
            !insert_clock_group(&spec->query, g, sums, err))
            return false;
    uint32_t *in_range = sums->rows.key[0];
    for (size_t row = 0, count = sums->rows.count; row < count; row++)
        in_range[row] = in_range[row] >= first;
    if (!sums_combine(sums, err) ||
        (spec->compares && !join_previous(&sums->rows, &report->previous, err)))
        return false;

    if (sums->rows.count) memset(sums->rows.key[0], 0, sums->rows.count * sizeof(uint32_t));
    report->previous_is_final = !memchr(sums->final, false, first);
    sums->final[0] = !memchr(sums->final + first, false, buckets->count - first);
    buckets->first_start = buckets->edges[0] = buckets->edges[first];
    buckets->edges[1] = buckets->edges[buckets->count];
    buckets->count = 1;
    return true;
}

bool report_gather(const struct session *session, const struct report_spec *spec,
                   struct report *report, struct error *err) {
    const bool folds =
        spec->compares || groups_by(spec, GROUP_HOUR_OF_DAY) || groups_by(spec, GROUP_WEEKDAY);
    struct query_spec query = spec->query;
    struct sums *sums = &report->sums;
    query.has_no_row_limit |= spec->page.limit || spec->page.offset || spec->page.condition_count;
    const bool ok = folds                       ? answer_unfolded(session, spec, &query, sums, err)
                    : spec->chooses_granularity ? answer_at_finest(session, &query, sums, err)
                                                : session_answer(session, &query, sums, err);
    report->granularity = folds ? BY_TOTAL : query.time.granularity;
    return ok && (spec->query.group_count || sums_fill_buckets(sums, err)) &&
           (!folds || fold_buckets(spec, report, err));
}
