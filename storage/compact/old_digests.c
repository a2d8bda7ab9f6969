#include "storage/compact/old_digests.h"

#include "storage/snapshot/run_digest.h"

static bool add_digest(struct claims *claims, struct run *run, struct error *err) {
    struct versions *versions = claims->versions;
    struct run_summary summary;
    struct run *next;
    if (!run_summarise(run, &versions->schema, versions->catalog, claims->jobs, &summary, err) ||
        !run_copy(run, &next, err))
        return false;
    next->history.has_digest = true;
    next->history.digest = summary.digest;
    const bool ok = versions_commit_run(versions, run, next, NULL, err);
    run_release(next);
    return ok;
}

bool digest_next_run(struct claims *claims, bool *found, struct error *err) {
    struct snapshot *snapshot = versions_snapshot(claims->versions);
    struct run *run = run_list_lacking_digest(snapshot->runs);
    *found = run != NULL;
    const bool ok = !run || add_digest(claims, run, err) ||
                    (err->code == ERR_CORRUPT && run_list_lacking_digest(snapshot->runs) != run);
    snapshot_release(snapshot);
    return ok;
}

bool digest_all_runs(struct claims *claims, struct error *err) {
    for (bool found = true; found;)
        if (!digest_next_run(claims, &found, err)) return false;
    return true;
}

bool any_run_lacks_digest(struct versions *versions) {
    struct snapshot *snapshot = versions_snapshot(versions);
    const bool found = run_list_lacking_digest(snapshot->runs);
    snapshot_release(snapshot);
    return found;
}
