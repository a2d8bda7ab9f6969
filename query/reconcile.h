/* Holds a run against the stream, or against another run: the diff, and the guards of a commit. */
#pragma once

#include "query/engine.h"

enum side { SIDE_RUN, SIDE_AGAINST, SIDES };

struct diff_line {
    struct id account;
    uint64_t sums[SIDES][MOST_MEASURES];
};

/* |difference| ÷ the larger side; 0 if both are 0. */
double drift_between(uint64_t ours, uint64_t theirs);
/* In valid clicks. */
double diff_drift(const struct diff_line *line);

/* Starts as {0}; the caller frees `accounts.items`. */
struct diff {
    struct diff_line totals;
    LIST(struct diff_line) accounts; /* those in which any measure differs, by id */
};

/* Over the run's range. */
bool reconcile_diff(const struct session *session, const struct run *run,
                    const struct source *against, struct diff *diff, struct error *err);

/* What a commit asks to be true. */
struct guards {
    bool has_total[MOST_MEASURES];
    uint64_t totals[MOST_MEASURES];
    bool has_tolerance;
    double tolerance;
    bool force;
};

/* Fails with ERR_MISMATCH, ERR_DRIFT or ERR_SUSPECT. */
bool reconcile_check(const struct session *session, const struct run *run,
                     const struct guards *guards, struct error *err);

/* Leaves `drift` unknown if the stream can't be summed over the run's range. */
void reconcile_measure(const struct session *session, const struct run *run, struct drift *drift);
