#include "query/reconcile.h"

#include "storage/base/clock.h"
#include "storage/base/instant.h"

#include <inttypes.h>

double drift_between(uint64_t ours, uint64_t theirs) {
    const uint64_t larger = max_u64(ours, theirs);
    return larger ? (double)(larger - min_u64(ours, theirs)) / (double)larger : 0;
}

double diff_drift(const struct diff_line *line) {
    return drift_between(line->sums[SIDE_RUN][MEASURE_VALID],
                         line->sums[SIDE_AGAINST][MEASURE_VALID]);
}

static bool add_up(const struct session *session, struct source source, struct span range,
                   bool by_account, struct result *result, struct error *err) {
    const struct query query = {.kind = QUERY_CLICKS,
                                .range = range,
                                .zone = zone_utc(),
                                .granularity = BY_TOTAL,
                                .group_count = by_account,
                                .groups = {ID_ACCOUNT},
                                .source = source};
    return session_answer(session, &query, result, err);
}

static struct id account_at(const struct result *result, size_t row) {
    return result->labels[0][result->rows.key[1][row]].id;
}

/* Both results are in order of account. */
static bool join(const struct result results[SIDES], struct diff *diff, struct error *err) {
    size_t next[SIDES] = {0};
    while (next[SIDE_RUN] < results[SIDE_RUN].rows.count ||
           next[SIDE_AGAINST] < results[SIDE_AGAINST].rows.count) {
        const int order = next[SIDE_RUN] == results[SIDE_RUN].rows.count ? 1
                          : next[SIDE_AGAINST] == results[SIDE_AGAINST].rows.count
                              ? -1
                              : id_compare(account_at(&results[SIDE_RUN], next[SIDE_RUN]),
                                           account_at(&results[SIDE_AGAINST], next[SIDE_AGAINST]));
        struct diff_line line = {0};
        for (enum side side = 0; side < SIDES; side++) {
            if (side == SIDE_RUN ? order > 0 : order < 0) continue;
            line.account = account_at(&results[side], next[side]);
            for (unsigned m = 0; m < results[side].rows.measures; m++)
                line.sums[side][m] = results[side].rows.measure[m][next[side]];
            next[side]++;
        }
        if (memcmp(line.sums[SIDE_RUN], line.sums[SIDE_AGAINST], sizeof *line.sums) != 0 &&
            !list_push(&diff->accounts, line, err))
            return false;
    }
    return true;
}

bool reconcile_diff(const struct session *session, const struct run *run,
                    const struct source *against, struct diff *diff, struct error *err) {
    struct source sources[SIDES] = {{.kind = SOURCE_RUN}, *against};
    memcpy(sources[SIDE_RUN].run, run->spec.id.data, run->spec.id.size);
    struct result results[SIDES] = {0};
    bool ok = true;
    for (enum side side = 0; ok && side < SIDES; side++) {
        ok = add_up(session, sources[side], run->spec.range, true, &results[side], err);
        memcpy(diff->totals.sums[side], results[side].totals, sizeof results[side].totals);
    }
    if (!ok && err->code == ERR_UNAVAILABLE)
        error_set(err, ERR_UNAVAILABLE,
                  "run %s doesn't cover the range of run %s with whole windows", against->run,
                  sources[SIDE_RUN].run);
    ok = ok && join(results, diff, err);
    for (enum side side = 0; side < SIDES; side++) result_free(&results[side]);
    return ok;
}

static void raise_drifts(const struct diff_line *line, uint64_t fewest_clicks,
                         uint32_t billionths[DRIFT_CLICKS]) {
    uint64_t all[SIDES];
    for (enum side side = 0; side < SIDES; side++)
        all[side] = line->sums[side][MEASURE_VALID] + line->sums[side][MEASURE_INVALID];
    if (max_u64(all[SIDE_RUN], all[SIDE_AGAINST]) < fewest_clicks) return;
    const double drifts[DRIFT_CLICKS] = {diff_drift(line),
                                         drift_between(all[SIDE_RUN], all[SIDE_AGAINST])};
    for (enum drift_clicks clicks = 0; clicks < DRIFT_CLICKS; clicks++)
        billionths[clicks] = max_u32(billionths[clicks], (uint32_t)(drifts[clicks] * BILLION));
}

void reconcile_measure(const struct session *session, const struct run *run, struct drift *drift) {
    struct diff diff = {0};
    struct error ignored;
    *drift =
        (struct drift){.is_known = reconcile_diff(
                           session, run, &(struct source){.kind = SOURCE_STREAM}, &diff, &ignored)};
    if (drift->is_known) raise_drifts(&diff.totals, 0, drift->billionths[DRIFT_OVERALL]);
    for (size_t i = 0; drift->is_known && i < diff.accounts.count; i++)
        raise_drifts(&diff.accounts.items[i], SIZEABLE_CLICKS,
                     drift->billionths[DRIFT_WORST_ACCOUNT]);
    free(diff.accounts.items);
}

static bool add_up_stream(const struct session *session, struct span range, uint64_t *totals,
                          struct error *err) {
    struct result result = {0};
    const bool ok =
        add_up(session, (struct source){.kind = SOURCE_STREAM}, range, false, &result, err);
    memcpy(totals, result.totals, sizeof result.totals);
    result_free(&result);
    return ok;
}

static bool check_totals(const struct schema *schema, const struct run *run,
                         const struct guards *guards, struct error *err) {
    for (unsigned m = 0; m < schema->measures.count; m++)
        if (guards->has_total[m] && guards->totals[m] != run->totals[m])
            return error_set(err, ERR_MISMATCH,
                             "the run's total of %s is %" PRIu64 ", not %" PRIu64,
                             schema->measures.items[m], run->totals[m], guards->totals[m]);
    return true;
}

static bool check_drift(const struct session *session, const struct run *run, double tolerance,
                        struct error *err) {
    struct diff_line line = {0};
    memcpy(line.sums[SIDE_RUN], run->totals, sizeof run->totals);
    if (!add_up_stream(session, run->spec.range, line.sums[SIDE_AGAINST], err)) return false;
    return diff_drift(&line) <= tolerance ||
           error_set(err, ERR_DRIFT,
                     "the run has %" PRIu64 " valid clicks and the stream %" PRIu64
                     ": a drift of %g, above the tolerance of %g",
                     run->totals[MEASURE_VALID], line.sums[SIDE_AGAINST][MEASURE_VALID],
                     diff_drift(&line), tolerance);
}

#define FORCE_HINT "; force the commit if that is meant"

/* `gap` is some days on which the run has no row. Halving it finds the first on which that
 * matters. */
static bool check_gap(const struct session *session, struct span gap, struct error *err) {
    uint64_t totals[MOST_MEASURES];
    if (!add_up_stream(session, gap, totals, err)) {
        if (err->code != ERR_EXPIRED) return false;
        return error_set(err, ERR_SUSPECT,
                         "the run has no row on %.10s, for which the stream's clicks are no longer "
                         "known" FORCE_HINT,
                         instant_utc(gap.from).text);
    }
    if (!totals[MEASURE_VALID] && !totals[MEASURE_INVALID]) return true;
    const int64_t first_day = gap.from / DAY_SECONDS, last_day = (gap.to - 1) / DAY_SECONDS;
    if (first_day == last_day)
        return error_set(err, ERR_SUSPECT,
                         "the run has no row on %.10s, but the stream has clicks then" FORCE_HINT,
                         instant_utc(gap.from).text);
    const int64_t middle = (first_day + last_day + 1) / 2 * DAY_SECONDS;
    return check_gap(session, (struct span){gap.from, middle}, err) &&
           check_gap(session, (struct span){middle, gap.to}, err);
}

static bool check_days(const struct session *session, const struct run *run, struct error *err) {
    const struct span range = run->spec.range;
    int64_t gap_from = range.from;
    for (int64_t from = range.from, to; from < range.to; from = to) {
        to = min_i64(round_up(from + 1, DAY_SECONDS), range.to);
        if (!run_has_day(run, from)) continue;
        if (gap_from < from && !check_gap(session, (struct span){gap_from, from}, err))
            return false;
        gap_from = to;
    }
    return gap_from == range.to || check_gap(session, (struct span){gap_from, range.to}, err);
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
           (!guards->has_tolerance || check_drift(session, run, guards->tolerance, err)) &&
           (guards->force || check_plausible(session, run, guards, err));
}
