#include "query/report/steps.h"
#include "query/result/top.h"

/* The engine has paid for plain rows in the usual order. */
static bool can_afford(const struct session *session, const struct report_spec *spec, uint64_t rows,
                       struct error *err) {
    const struct page_spec *page = &spec->page;
    const uint64_t most_shown = spec->query.top.size ? spec->query.top.size : page->limit,
                   shown = most_shown ? min_u64(rows, most_shown) : rows,
                   figures = (1 + (uint64_t)spec->compares) * figure_count(spec->figures);
    uint64_t ns =
        shown * ((figures - BUILT_IN_MEASURES) * FIGURE_NS + (spec->has_names ? NAME_NS : 0));
    if (page_needs_comparisons(spec)) ns += min_u64(rows, page->offset + 4 * shown) * SORT_NS;
    return ns + rows * page->condition_count * FIGURE_NS <= effort_budget_ns(session->effort) ||
           effort_exceeded(err);
}

/* A top list shows no totals. */
static bool arrange(const struct session *session, const struct report_spec *spec,
                    struct report *report, struct error *err) {
    struct sums *sums = &report->sums;
    if (!can_afford(session, spec, sums->rows.count, err)) return false;
    if (spec->query.top.size) return sums_keep_top(sums, spec->query.top, err);
    return sums_add_up(sums, err) &&
           sums_add_up_rows(sums, &report->previous, report->previous_totals, err) &&
           report_page(session, spec, report, err);
}

bool report_make(const struct session *session, const struct report_spec *spec,
                 struct report *report, struct error *err) {
    const uint64_t most_rows = session->engine->limits.rows;
    return report_gather(session, spec, report, err) && arrange(session, spec, report, err) &&
           (report->sums.rows.count <= most_rows || too_many_rows(most_rows, err)) &&
           (!spec->has_names || report_name(session, spec, report, err));
}

void report_free(struct report *report) {
    sums_free(&report->sums);
    rows_free(&report->previous);
    for (unsigned g = 0; g < MOST_FIELDS; g++) free(report->names[g]);
}
