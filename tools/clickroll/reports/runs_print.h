/* The replies about runs, as `clickroll runs` prints them. */
#pragma once

#include "tools/clickroll/client/diff_pages.h"
#include "tools/clickroll/print/table.h"

/* One record, or a list of them. */
reply_printer print_runs;
/* Any flat object. */
reply_printer print_object;

/* Prints the pages of a diff as one table, or as the one JSON object that the route gives when it
 * has no limit. The rest starts zeroed; the caller frees `table`. */
struct diff_printer {
    bool as_table;
    struct table_printer table;
    bool has_printed_an_account;
    double drift; /* of all accounts together */
};

/* Its context is a diff_printer. */
diff_page_reader print_diff;
