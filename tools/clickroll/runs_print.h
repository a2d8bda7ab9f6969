/* The replies about runs, as tables for people. */
#pragma once

#include "tools/clickroll/client.h"

/* One record, or a list of them. */
reply_printer print_runs;
reply_printer print_diff;
/* Any flat object. */
reply_printer print_object;

/* Of a diff's totals, or one of its accounts: in valid plus invalid, which verdicts don't move. */
double drift_in_all_clicks(json_t *line);
reply_printer print_drift_in_all_clicks;
