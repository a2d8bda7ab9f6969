/* Warnings on a run that is about to be committed, for what looks wrong but is no reason to
 * refuse it: for example, a measure that the run would turn to 0. reconcile.h has the checks
 * that do refuse. */
#pragma once

#include "query/engine.h"

/* Measures the run's drift from the stream, and adds the warnings `zeroed`, `drift`, `reinstated`
 * and `lost`. A comparison that fails gives its warning too, with the reason. A run that passed a
 * tolerance gets no warning for the size of its drift. Fails only with ERR_NOMEM or
 * ERR_CANCELLED. */
bool review_run(const struct session *session, const struct run *run, bool passed_tolerance,
                struct drift *drift, struct warnings *warnings, struct error *err);
