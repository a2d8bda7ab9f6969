/* An answer, in the order of its reply, and with no ordinal left in it. */
#pragma once

#include "query/scan/scan.h"
#include "storage/base/warning.h"

/* What a group is called: an id, or a dimension's value. Both are null if it is unknown. */
struct label {
    struct id id;
    struct text value;
};

struct result {
    struct buckets buckets;
    bool *final; /* by bucket */
    struct text_list runs;
    struct warnings warnings;
    int64_t as_of; /* 0 if the stream has sent nothing */
    /* Key 0 is the bucket, and key 1 + g an index in labels[g]. */
    struct rows rows;
    struct label *labels[MOST_FIELDS];
    size_t label_counts[MOST_FIELDS];
    struct arena texts;
    uint64_t totals[MOST_MEASURES];
};

/* Fills in the rows, labels and totals of a result that has its buckets. Fails with ERR_OVERFLOW if
 * one of their sums is past 2^63 − 1. */
bool result_arrange(struct result *result, struct sums *sums, const struct catalog *catalog,
                    struct error *err);
void result_free(struct result *result);
