/* Long jobs, such as a flush, a backup or the move of an ad. Each works in steps. Between two steps
 * it holds no lock, its progress can be read, and it can be cancelled. Safe from any thread. */
#pragma once

#include "storage/base/error.h"
#include "storage/base/threads/progress.h"

#include <pthread.h>

struct job {
    struct jobs *jobs;
    const char *name;   /* a literal, such as "backup" */
    int64_t began;      /* by the wall clock */
    bool is_background; /* no request started it */
    struct progress progress;
    struct job *next;
};

/* Lets a test choose the order of steps. It is called between steps, and in place of waiting. */
struct step_hook {
    void (*yield)(void *context);
    void *context;
};

struct jobs {
    atomic_bool cancelled; /* for good, since the process is stopping */
    struct step_hook hook;
    /* For jobs_give_way. */
    atomic_uint queries;  /* that are running */
    atomic_uint pressing; /* large writes under way, and all who are in jobs_wait */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t changes;
    struct job *running; /* newest first */
};

void jobs_init(struct jobs *jobs, struct step_hook hook);
void jobs_cancel(struct jobs *jobs);
/* Fails with ERR_CANCELLED once they are cancelled. */
bool jobs_check(const struct jobs *jobs, struct error *err);
/* Background work calls this every half a millisecond or so. While a query is running, it sleeps a
 * few times as long, so the query has the cores (bench: just loaded). It doesn't while anything
 * pressing may depend on it. Says whether it slept. */
bool jobs_give_way(const struct jobs *jobs);
/* Visits each running job, under a lock. */
void jobs_each(struct jobs *jobs, void (*visit)(void *context, const struct job *job),
               void *context);

/* To wait for other jobs: read jobs_changes, test the condition, and pass that count to jobs_wait.
 * It returns after the next jobs_note_change or `most_ms`, and fails as jobs_check does. */
uint64_t jobs_changes(struct jobs *jobs);
bool jobs_wait(struct jobs *jobs, uint64_t changes, int most_ms, struct error *err);
void jobs_note_change(struct jobs *jobs);

/* `job` must not move until job_end. */
void job_begin(struct job *job, struct jobs *jobs, const char *name);
void job_end(struct job *job);
/* Marks the gap between two steps. Fails as jobs_check does. */
bool job_step(struct job *job, struct error *err);
