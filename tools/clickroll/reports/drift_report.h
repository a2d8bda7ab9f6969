/* Prints how far a recount differs from one server's live figures, overall and for the worst
 * accounts. That relative difference is the drift. It is measured in valid plus invalid clicks, so
 * marking a click invalid doesn't change it. */
#pragma once

#include "storage/model/schema.h"
#include "tools/clickroll/client/diff_pages.h"
#include "tools/clickroll/print/table.h"

enum { WORST_ACCOUNTS = 20 };

/* The rest starts zeroed. */
struct drift_report {
    const struct column_defs *measures; /* the change in each that is money is shown too */
    unsigned carried;                   /* a bit for each measure that is */
    double tolerance;
    bool lists_all; /* every account that differs, by id, rather than the worst */

    double drift;               /* of all accounts together; known after the last page */
    uint64_t differing, adrift; /* accounts: those that differ, and those past the tolerance */
    json_t *worst[WORST_ACCOUNTS + 1]; /* worst first; the last place is spare */
    size_t worst_count;
    struct table_printer table;
};

/* Its context is the report, which is printed in full by the last page. */
diff_page_reader drift_report_add;
void drift_report_free(struct drift_report *report);
