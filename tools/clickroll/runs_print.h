/* The replies about runs, as tables for people. */
#pragma once

#include "tools/clickroll/client.h"

/* One record, or a list of them. */
reply_printer print_runs;
reply_printer print_diff;
/* Any flat object. */
reply_printer print_object;
