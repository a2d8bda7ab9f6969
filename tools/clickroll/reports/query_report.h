/* The reply of a counts, clicks or top route, as a table for people. */
#pragma once

#include "storage/base/error.h"

#include <jansson.h>
#include <stdint.h>

/* What a reply doesn't tell about itself. */
struct query_report {
    json_t *ratios;   /* as /v1/schema lists them; borrowed, and may be NULL */
    uint64_t offset;  /* how many rows come before the reply's first */
    bool is_selected; /* by `having` or a page, so the rows may not add up to the totals */
    bool names_zone;  /* since the server chose it */
};

/* Prints on standard output. It changes `reply`. */
bool query_report_print(const struct query_report *report, json_t *reply, struct error *err);
