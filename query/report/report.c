#include "query/report/steps.h"
#include "query/result/top.h"

/* A top list shows no totals. */
static bool arrange(const struct report_spec *spec, struct report *report, struct error *err) {
    struct sums *sums = &report->sums;
    if (spec->query.top.size) return sums_keep_top(sums, spec->query.top, err);
    return sums_add_up(sums, err) &&
           sums_add_up_rows(sums, &report->previous, report->previous_totals, err) &&
           report_page(spec, report, err);
}

bool report_make(const struct session *session, const struct report_spec *spec,
                 struct report *report, struct error *err) {
    const uint64_t most_rows = session->engine->limits.rows;
    return report_gather(session, spec, report, err) && arrange(spec, report, err) &&
           (report->sums.rows.count <= most_rows || too_many_rows(most_rows, err)) &&
           (!spec->has_names || report_name(session, spec, report, err));
}

void report_free(struct report *report) {
    sums_free(&report->sums);
    rows_free(&report->previous);
    for (unsigned g = 0; g < MOST_FIELDS; g++) free(report->names[g]);
}
