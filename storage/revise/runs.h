/* The life of a run: staged, filled, committed, perhaps withdrawn. Each step is one change of the
 * manifest, so one that is refused or interrupted changes nothing. Safe from any thread.
 *
 * An unknown id is ERR_NOT_FOUND, and a step that the run's state forbids is ERR_CONFLICT. Where
 * there is an `out`, it is set to the run as it then is, which the caller releases. */
#pragma once

#include "storage/store.h"

bool runs_find(struct store *store, struct text id, struct run **out, struct error *err);
/* `created` is false if the same run was there already. */
bool runs_stage(struct store *store, const struct run_spec *spec, bool *created, struct run **out,
                struct error *err);
/* Fails unless the run can still take rows. */
bool runs_check_staged(const struct run *run, struct error *err);
/* Stores a batch that was read for a run with this spec, as store_write does for the stream. */
bool runs_add(struct store *store, const struct run_spec *spec, struct batch *batch,
              struct error *err);

/* Looks at a staged run just before its commit, and may refuse it, or note its drift. The run can't
 * change meanwhile. */
struct run_guard {
    bool (*check)(void *context, const struct snapshot *snapshot, const struct run *run,
                  struct drift *drift, struct error *err);
    void *context;
};

/* A run that is committed already stays as it is. ERR_EXPIRED for a correction of dropped
 * minutes. `guard` may be NULL. */
bool runs_commit(struct store *store, struct text id, const struct run_guard *guard,
                 struct run **out, struct error *err);
bool runs_withdraw(struct store *store, struct text id, struct run **out, struct error *err);
bool runs_drop(struct store *store, struct text id, struct error *err);
