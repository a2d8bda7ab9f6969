#include "storage/revise/run_step.h"

bool run_step_begin(struct run_step *step, struct runs *runs, struct text id, struct error *err) {
    *step = (struct run_step){.runs = runs};
    if (!claim_wait(runs->claims, CLAIM_RUNS, err)) return false;
    step->snapshot = versions_snapshot(runs->versions);
    return run_list_find(step->snapshot->runs, id, &step->run, err) &&
           run_copy(step->run, &step->next, err);
}

bool run_step_end(struct run_step *step, bool ok, struct run **out) {
    if (ok && out) *out = run_hold(step->next);
    run_release(step->next);
    if (step->snapshot) claim_release(step->runs->claims, CLAIM_RUNS);
    snapshot_release(step->snapshot);
    return ok;
}
