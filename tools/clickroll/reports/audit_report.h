/* Prints the outcome of `clickroll audit`. */
#pragma once

#include "ingest/clicks/rollup/rollup.h"

struct audit_report {
    const struct schema *schema;
    struct span range;
    unsigned measures; /* a bit for each that the clicks have */
    const struct tally *tally;
    uint64_t finals[MOST_MEASURES];
};

bool audit_is_equal(const struct audit_report *report);
bool audit_print(const struct audit_report *report, bool as_table, struct error *err);
