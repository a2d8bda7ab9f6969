/* The life of a run: staged, filled, committed, perhaps withdrawn. Each step is one commit of the
 * manifest, so one that is refused or interrupted changes nothing. storage/store.h has each
 * function's contract. Safe from any thread. */
#pragma once

#include "storage/compact/flush.h"
#include "storage/durable/reject_log.h"

struct runs {
    struct versions *versions;
    struct claims *claims;
    struct writer *writer;
    struct flusher *flusher; /* for corrections */
    struct reject_log *rejects;
    pthread_mutex_t dating; /* held from when a final run's step takes its time until it shows */
};

bool runs_stage(struct runs *runs, const struct run_spec *spec, bool *created, struct run **out,
                struct error *err);
bool runs_add(struct runs *runs, const struct run_spec *spec, struct batch *batch,
              struct error *err);
bool runs_commit(struct runs *runs, struct text id, const struct run_guard *guard, struct run **out,
                 struct error *err);
bool runs_carry(struct runs *runs, struct text id, const struct run_feed *feed, struct run **out,
                struct error *err);
bool runs_sync(struct runs *runs, struct text id, const struct run_history *history,
               struct run **out, struct error *err);
bool runs_withdraw(struct runs *runs, struct text id, struct run **out, struct error *err);
void runs_await_dated(struct runs *runs);
bool runs_drop(struct runs *runs, struct text id, struct error *err);
