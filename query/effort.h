/* How much work a query may be, on the thread that runs it. A server tries a query at each level in
 * turn, from the least, so that large queries never stand in front of small ones.
 *
 * A level is a budget of estimated CPU time. Each stage pays for its work before it does it, at the
 * prices below, and fails with ERR_WOULD_BLOCK if it can't. No clock is read, so a busy machine
 * doesn't change a query's level. */
#pragma once

#include "storage/base/error.h"

#include <stdint.h>

enum effort {
    EFFORT_UNLIMITED, /* but for the engine's limits */
    EFFORT_SMALL,     /* about 20 ms; it may read the disk */
    EFFORT_LOOP,      /* about 1 ms on one thread, and only segments that are open already */
};

/* Rough nanoseconds for each. They need only be right to within a factor of two or so. */
enum {
    BUCKET_NS = 100,      /* cut, planned and rendered */
    FILTER_VALUE_NS = 80, /* an id looked up in the catalog */
    READ_NS = 1000,       /* a segment planned and pinned */
    COLD_READ_NS = 50000, /* and if it must be opened */
    KEY_RANGE_NS = 40,    /* looked up in one segment's directory */
    CODE_NS = 50,         /* a value of a segment's dictionary, matched or numbered */
    PAGE_NS = 700,        /* of a directory, decoded */
    BLOCK_NS = 400,       /* of rows, filtered */
    ROW_NS = 4,           /* a row, or an ad's sum, added to its group */
    CELL_NS = 3,          /* of an array of groups, cleared and listed */
    CANDIDATE_NS = 15,    /* a group that competes for a top list */
    GROUP_NS = 100,       /* labelled, sorted and rendered */
    FIGURE_NS = 30,       /* a ratio or a further measure, compared or rendered */
    SORT_NS = 400,        /* a row that is sorted by comparisons */
    NAME_NS = 500,        /* a row's names, found and rendered */
    PROFILE_NS = 20,      /* a profile or an ad, passed over in a listing */
};

static inline uint64_t effort_budget_ns(enum effort effort) {
    return effort == EFFORT_LOOP ? 1000000 : effort == EFFORT_SMALL ? 20000000 : UINT64_MAX;
}

static inline bool effort_exceeded(struct error *err) {
    return error_set(err, ERR_WOULD_BLOCK, "the query is too much work for this thread");
}

static inline bool effort_spend(uint64_t *left_ns, uint64_t ns, struct error *err) {
    if (ns > *left_ns) return effort_exceeded(err);
    *left_ns -= ns;
    return true;
}
