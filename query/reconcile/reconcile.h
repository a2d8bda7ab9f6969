/* Compares a run (a batch recount) with the stream (the live counts) before the run is
 * committed. Drift is how far apart they are, and guards are the checks that may refuse the
 * commit. */
#pragma once

#include "query/reconcile/breakdown.h"

/* |difference| ÷ the larger side; 0 if both are 0. */
double drift_between(uint64_t ours, uint64_t theirs);
double drift_in_valid(const struct breakdown_line *line);

/* What a commit asks to be true. */
struct guards {
    bool has_total[MOST_MEASURES];
    uint64_t totals[MOST_MEASURES];
    bool has_tolerance;
    bool tolerance_is_default; /* it is the config's, since the commit gave none */
    double tolerance;
    bool
        drifts_in_all_clicks; /* the tolerance is for valid plus invalid, and not for valid alone */
    bool may_gain;            /* the run may have any number more than the stream */
    bool force;
};

/* Fails with ERR_MISMATCH, ERR_DRIFT or ERR_SUSPECT. */
bool reconcile_check(const struct session *session, const struct run *run,
                     const struct guards *guards, struct error *err);
