#include "query/reconcile/review.h"

#include "query/reconcile/reconcile.h"
#include "storage/base/time/clock.h"
#include "storage/base/time/instant.h"

#include <inttypes.h>

#define DOUBTFUL_DRIFT 0.05

struct review {
    const struct session *session;
    const struct run *run;
    struct warnings *warnings;
};

/* Each query has the time limit to itself, since a large run needs many. */
static bool add_up(const struct review *review, struct breakdown *breakdown,
                   struct breakdown_line *totals, struct error *err) {
    struct breakdown_summary summary;
    breakdown->session.began_ms = clock_steady_ms();
    if (!breakdown_summarise(breakdown, &summary, review->warnings, err)) return false;
    *totals = summary.totals;
    return true;
}

static bool visit_accounts(struct breakdown *breakdown, line_visitor *visit, void *context,
                           struct error *err) {
    while (!breakdown->is_finished) {
        breakdown->session.began_ms = clock_steady_ms();
        if (!breakdown_next_page(breakdown, visit, context, err)) return false;
    }
    return true;
}

static const char *remedy(const struct run *run) {
    return run->spec.kind == RUN_FINAL ? "withdraw the run, or commit another over it"
                                       : "commit another correction";
}

/* A check that can't be made doesn't stop the commit, unless a retry is sure to make it. */
static bool warn_unchecked(const struct review *review, enum warning_code code, const char *what,
                           const struct error *cause, struct error *err) {
    if (cause->code == ERR_CANCELLED) return error_cancelled(err);
    return warnings_add(review->warnings, code, err,
                        "run %.*s could not be checked for %s, so check its figures yourself: %s",
                        TEXT_SHOWN(review->run->spec.id), what, cause->message);
}

static uint64_t all_clicks(const struct breakdown_line *line, enum side side) {
    return line->sums[side][MEASURE_VALID] + line->sums[side][MEASURE_INVALID];
}

static double drift_in_all_clicks(const struct breakdown_line *line) {
    return drift_between(all_clicks(line, SIDE_RUN), all_clicks(line, SIDE_AGAINST));
}

static void raise_drifts(const struct breakdown_line *line, uint32_t billionths[DRIFT_CLICKS]) {
    const double drifts[DRIFT_CLICKS] = {
        [DRIFT_VALID] = drift_in_valid(line), [DRIFT_ALL] = drift_in_all_clicks(line)};
    for (enum drift_clicks clicks = 0; clicks < DRIFT_CLICKS; clicks++)
        billionths[clicks] = max_u32(billionths[clicks], (uint32_t)(drifts[clicks] * BILLION));
}

static bool measure_account(void *context, const struct breakdown_line *line, struct error *err) {
    (void)err;
    struct drift *drift = context;
    if (max_u64(all_clicks(line, SIDE_RUN), all_clicks(line, SIDE_AGAINST)) >= SIZEABLE_CLICKS)
        raise_drifts(line, drift->billionths[DRIFT_WORST_ACCOUNT]);
    return true;
}

static bool review_drift(const struct review *review, bool passed_tolerance, struct drift *drift,
                         struct error *err) {
    struct breakdown breakdown =
        breakdown_of_run(review->session, review->run, (struct source){.kind = SOURCE_STREAM});
    struct breakdown_line totals;
    struct error cause;
    *drift = (struct drift){0};
    if (!add_up(review, &breakdown, &totals, &cause))
        return warn_unchecked(review, WARN_DRIFT, "drift from the stream", &cause, err);
    if (!passed_tolerance && drift_in_all_clicks(&totals) > DOUBTFUL_DRIFT &&
        !warnings_add(review->warnings, WARN_DRIFT, err,
                      "run %.*s has %" PRIu64 " clicks, valid and invalid, but the stream had "
                      "%" PRIu64 "; if rows are missing or extra, %s%s",
                      TEXT_SHOWN(review->run->spec.id), all_clicks(&totals, SIDE_RUN),
                      all_clicks(&totals, SIDE_AGAINST), remedy(review->run),
                      all_clicks(&totals, SIDE_AGAINST)
                          ? ""
                          : ". History that never passed through the stream always differs"))
        return false;
    raise_drifts(&totals, drift->billionths[DRIFT_OVERALL]);
    drift->is_known = visit_accounts(&breakdown, measure_account, drift, &cause);
    return drift->is_known ||
           warn_unchecked(review, WARN_DRIFT, "the drift of each account", &cause, err);
}

static bool has_a_zero_total(const struct run *run, const struct column_defs *measures) {
    for (unsigned m = 0; m < measures->count; m++)
        if (!run->totals[m]) return true;
    return false;
}

/* A final run covers what queries read until now, and a correction covers the stream. */
static bool review_zeros(const struct review *review, struct error *err) {
    const struct run *run = review->run;
    const struct column_defs *measures = &store_schema(review->session->engine->store)->measures;
    if (!has_a_zero_total(run, measures)) return true;
    const struct source covered = {.kind =
                                       run->spec.kind == RUN_FINAL ? SOURCE_BEST : SOURCE_STREAM};
    struct breakdown breakdown = breakdown_of_run(review->session, run, covered);
    struct breakdown_line totals;
    struct error cause;
    if (!add_up(review, &breakdown, &totals, &cause))
        return warn_unchecked(review, WARN_ZEROED, "measures that it turns to 0", &cause, err);
    struct buffer list = {0};
    for (unsigned m = 0; m < measures->count; m++)
        if (!run->totals[m] && totals.sums[SIDE_AGAINST][m])
            buffer_printf(
                &list, "%s%s from %s", list.size ? ", " : "", measures->items[m].name,
                amount_text(totals.sums[SIDE_AGAINST][m], measures->items[m].decimals).text);
    const bool ok =
        !list.size || warnings_add(review->warnings, WARN_ZEROED, err,
                                   "run %.*s lowers %s to 0; if its rows left that out, %s",
                                   TEXT_SHOWN(run->spec.id), buffer_string(&list), remedy(run));
    const bool is_whole = buffer_check(&list, err);
    buffer_free(&list);
    return ok && is_whole;
}

/* The accounts that have fewer invalid clicks than before. */
struct reinstated {
    uint64_t accounts, most_clicks;
    struct breakdown_line worst;
};

static bool count_reinstated(void *context, const struct breakdown_line *line, struct error *err) {
    (void)err;
    struct reinstated *found = context;
    const uint64_t now = line->sums[SIDE_RUN][MEASURE_INVALID],
                   before = line->sums[SIDE_AGAINST][MEASURE_INVALID];
    if (now >= before) return true;
    found->accounts++;
    if (before - now > found->most_clicks) {
        found->most_clicks = before - now;
        found->worst = *line;
    }
    return true;
}

/* `span` is the part of the run's range in which `earlier` is in force. */
static bool compare_invalid(const struct review *review, const struct run *earlier,
                            struct span span, struct error *err) {
    struct breakdown breakdown =
        breakdown_of_run(review->session, review->run, (struct source){.kind = SOURCE_BEST});
    breakdown.range = span;
    struct reinstated found = {0};
    struct error cause;
    if (!visit_accounts(&breakdown, count_reinstated, &found, &cause))
        return warn_unchecked(review, WARN_REINSTATED, "invalid clicks that it makes valid again",
                              &cause, err);
    return !found.accounts ||
           warnings_add(review->warnings, WARN_REINSTATED, err,
                        "run %.*s has fewer invalid clicks than run %.*s for %" PRIu64
                        " account%s from %s to %s: account %s goes from %" PRIu64 " to %" PRIu64
                        "; if earlier verdicts were left out, %s",
                        TEXT_SHOWN(review->run->spec.id), TEXT_SHOWN(earlier->spec.id),
                        found.accounts, found.accounts == 1 ? "" : "s", instant_utc(span.from).text,
                        instant_utc(span.to).text, id_string(found.worst.ids[ID_ACCOUNT]).text,
                        found.worst.sums[SIDE_AGAINST][MEASURE_INVALID],
                        found.worst.sums[SIDE_RUN][MEASURE_INVALID], remedy(review->run));
}

/* Each final run that is covered is compared on its own, so that one day can't make up for another.
 * The new run can only be read in whole windows, so the comparison is widened to those. */
static bool review_invalid(const struct review *review, struct error *err) {
    const struct run_list *list = review->session->snapshot->runs;
    const struct span range = review->run->spec.range;
    const struct run_spec *spec = &review->run->spec;
    int64_t compared_to = range.from;
    for (size_t r = run_list_span_from(list, range.from);
         r < list->timeline.count && list->timeline.items[r].span.from < range.to &&
         !review->warnings->messages[WARN_REINSTATED];
         r++) {
        const struct run_span *in_force = &list->timeline.items[r];
        const struct run *earlier = run_list_numbered(list, in_force->run);
        const struct span span = {
            max_i64(run_window_at(spec, in_force->span.from).from, compared_to),
            min_i64(run_window_at(spec, in_force->span.to - 1).to, range.to)};
        if (!earlier->totals[MEASURE_INVALID] || span.from >= span.to) continue;
        if (!compare_invalid(review, earlier, span, err)) return false;
        compared_to = span.to;
    }
    return true;
}

static bool review_collision(const struct review *review, struct error *err) {
    return !review->run->had_collision ||
           warnings_add(review->warnings, WARN_COLLISION, err,
                        "run %.*s was sent rows that share a key, and differ in a field that isn't "
                        "kept. Only the largest of each counts, so its totals are too low if that "
                        "field tells them apart; clickroll import adds such rows up",
                        TEXT_SHOWN(review->run->spec.id));
}

bool review_run(const struct session *session, const struct run *run, bool passed_tolerance,
                struct drift *drift, struct warnings *warnings, struct error *err) {
    const struct review review = {.session = session, .run = run, .warnings = warnings};
    return review_drift(&review, passed_tolerance, drift, err) && review_zeros(&review, err) &&
           review_collision(&review, err) &&
           (run->spec.kind != RUN_FINAL || review_invalid(&review, err));
}
