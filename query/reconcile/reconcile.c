#include "query/reconcile/reconcile.h"

#include "storage/base/time/clock.h"
#include "storage/base/time/instant.h"

#include <inttypes.h>

double drift_between(uint64_t ours, uint64_t theirs) {
    const uint64_t larger = max_u64(ours, theirs);
    return larger ? (double)(larger - min_u64(ours, theirs)) / (double)larger : 0;
}

double drift_in_valid(const struct breakdown_line *line) {
    return drift_between(line->sums[SIDE_RUN][MEASURE_VALID],
                         line->sums[SIDE_AGAINST][MEASURE_VALID]);
}

static bool add_up_stream(const struct session *session, struct span range, uint64_t *totals,
                          struct error *err) {
    const struct query_spec spec = {
        .time = {.range = range, .zone = zone_utc(), .granularity = BY_TOTAL},
        .source = {.kind = SOURCE_STREAM}};
    struct sums sums = {0};
    const bool ok = session_answer(session, &spec, &sums, err) && sums_add_up(&sums, err);
    memcpy(totals, sums.totals, sizeof sums.totals);
    sums_free(&sums);
    return ok;
}

static bool check_totals(const struct schema *schema, const struct run *run,
                         const struct guards *guards, struct error *err) {
    for (unsigned m = 0; m < schema->measures.count; m++)
        if (guards->has_total[m] && guards->totals[m] != run->totals[m])
            return error_set(
                err, ERR_MISMATCH, "the run's total of %s is %s, not %s",
                schema->measures.items[m].name,
                amount_text(run->totals[m], schema->measures.items[m].decimals).text,
                amount_text(guards->totals[m], schema->measures.items[m].decimals).text);
    return true;
}

static bool check_drift(const struct session *session, const struct run *run,
                        const struct guards *guards, struct error *err) {
    uint64_t stream[MOST_MEASURES];
    if (!add_up_stream(session, run->spec.range, stream, err))
        return guards->tolerance_is_default &&
               error_wrap(err, "the config's runs.tolerance can't be checked (a forced commit "
                               "goes without it)");
    const bool adds_invalid = guards->drifts_in_all_clicks;
    const uint64_t ours = run->totals[MEASURE_VALID] +
                          (adds_invalid ? run->totals[MEASURE_INVALID] : 0),
                   theirs = stream[MEASURE_VALID] + (adds_invalid ? stream[MEASURE_INVALID] : 0);
    const double drift = drift_between(ours, theirs);
    return drift <= guards->tolerance || (guards->may_gain && ours > theirs) ||
           error_set(err, ERR_DRIFT,
                     "the run has %" PRIu64 " %sclicks and the stream %" PRIu64
                     ": a drift of %g, above the tolerance of %g%s",
                     ours, adds_invalid ? "" : "valid ", theirs, drift, guards->tolerance,
                     guards->tolerance_is_default
                         ? " in the config's runs.tolerance; give another, or force the commit"
                         : "");
}

#define FORCE_HINT "; force the commit if that is meant"

/* The date of the run's day that holds `instant`, or for a local day the instant of its start. */
static struct instant_text day_name(const struct run_spec *spec, int64_t instant) {
    struct instant_text name = instant_utc(instant);
    if (!spec->zone.size) name.text[DATE_BYTES] = '\0';
    return name;
}

/* `gap` is some days on which the run has no row. Halving it finds the first on which that
 * matters. */
static bool check_gap(const struct session *session, const struct run_spec *spec, struct span gap,
                      struct error *err) {
    const char *lead = spec->zone.size ? "the day from " : "";
    uint64_t totals[MOST_MEASURES];
    if (!add_up_stream(session, gap, totals, err)) {
        if (err->code != ERR_EXPIRED) return false;
        return error_set(err, ERR_SUSPECT,
                         "the run has no row on %s%s, for which the stream's clicks are no longer "
                         "known" FORCE_HINT,
                         lead, day_name(spec, gap.from).text);
    }
    if (!totals[MEASURE_VALID] && !totals[MEASURE_INVALID]) return true;
    const int64_t second_day = run_day_at(spec, gap.from).to;
    if (second_day >= gap.to)
        return error_set(err, ERR_SUSPECT,
                         "the run has no row on %s%s, but the stream has clicks then" FORCE_HINT,
                         lead, day_name(spec, gap.from).text);
    const int64_t middle = max_i64(run_day_at(spec, (gap.from + gap.to) / 2).from, second_day);
    return check_gap(session, spec, (struct span){gap.from, middle}, err) &&
           check_gap(session, spec, (struct span){middle, gap.to}, err);
}

static bool check_days(const struct session *session, const struct run *run, struct error *err) {
    const struct run_spec *spec = &run->spec;
    const struct span range = spec->range;
    int64_t gap_from = range.from;
    for (int64_t from = range.from, to; from < range.to; from = to) {
        to = min_i64(run_day_at(spec, from).to, range.to);
        if (!run_has_day(run, from)) continue;
        if (gap_from < from && !check_gap(session, spec, (struct span){gap_from, from}, err))
            return false;
        gap_from = to;
    }
    return gap_from == range.to || check_gap(session, spec, (struct span){gap_from, range.to}, err);
}

static bool check_plausible(const struct session *session, const struct run *run,
                            const struct guards *guards, struct error *err) {
    if (run->spec.range.to > clock_now())
        return error_set(err, ERR_SUSPECT, "the run's range doesn't end until %s" FORCE_HINT,
                         instant_utc(run->spec.range.to).text);
    if (run->had_rejects && !memchr(guards->has_total, true, sizeof guards->has_total))
        return error_set(err, ERR_SUSPECT,
                         "some of the run's rows were rejected; give the totals that it should "
                         "have, or force the commit");
    return check_days(session, run, err);
}

bool reconcile_check(const struct session *session, const struct run *run,
                     const struct guards *guards, struct error *err) {
    return check_totals(store_schema(session->engine->store), run, guards, err) &&
           (!guards->has_tolerance || check_drift(session, run, guards, err)) &&
           (guards->force || check_plausible(session, run, guards, err));
}
