/* The steps of a report, in their order. Private to this folder. */
#pragma once

#include "query/report/report.h"

/* Fills in `sums`, in no order, and `granularity`; and `previous` if the report compares. */
bool report_gather(const struct session *session, const struct report_spec *spec,
                   struct report *report, struct error *err);
/* False if the page is all the rows in the usual order, which a quicker sort gives (bench:
 * big_account_by_minute). */
static inline bool page_needs_comparisons(const struct report_spec *spec) {
    const struct page_spec *page = &spec->page;
    return page->key_count || page->condition_count || page->offset || page->limit ||
           spec->compares;
}
/* Leaves the rows of the page, in order, and sets `matched`. */
bool report_page(const struct session *session, const struct report_spec *spec,
                 struct report *report, struct error *err);
bool report_name(const struct session *session, const struct report_spec *spec,
                 struct report *report, struct error *err);
