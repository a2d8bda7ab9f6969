#include "storage/base/threads/jobs.h"

#include "storage/base/time/clock.h"

void jobs_init(struct jobs *jobs, struct step_hook hook) {
    *jobs = (struct jobs){.hook = hook};
    pthread_mutex_init(&jobs->lock, NULL);
    pthread_cond_init(&jobs->changed, NULL);
}

void jobs_cancel(struct jobs *jobs) {
    jobs->cancelled = true;
    jobs_note_change(jobs);
}

bool jobs_check(const struct jobs *jobs, struct error *err) {
    return !jobs->cancelled || error_cancelled(err);
}

bool jobs_give_way(const struct jobs *jobs) {
    enum { PAUSE_NS = 2000000 };
    if (!jobs->queries || jobs->pressing) return false;
    nanosleep(&(struct timespec){.tv_nsec = PAUSE_NS}, NULL);
    return true;
}

void jobs_each(struct jobs *jobs, void (*visit)(void *context, const struct job *job),
               void *context) {
    pthread_mutex_lock(&jobs->lock);
    for (const struct job *job = jobs->running; job; job = job->next) visit(context, job);
    pthread_mutex_unlock(&jobs->lock);
}

uint64_t jobs_changes(struct jobs *jobs) {
    pthread_mutex_lock(&jobs->lock);
    const uint64_t changes = jobs->changes;
    pthread_mutex_unlock(&jobs->lock);
    return changes;
}

bool jobs_wait(struct jobs *jobs, uint64_t changes, int most_ms, struct error *err) {
    if (jobs->hook.yield) {
        jobs->hook.yield(jobs->hook.context);
        return jobs_check(jobs, err);
    }
    const int64_t deadline_ms = clock_steady_ms() + most_ms;
    jobs->pressing++;
    pthread_mutex_lock(&jobs->lock);
    while (jobs->changes == changes && !jobs->cancelled &&
           clock_wait_until(&jobs->changed, &jobs->lock, deadline_ms)) {
    }
    pthread_mutex_unlock(&jobs->lock);
    jobs->pressing--;
    return jobs_check(jobs, err);
}

void jobs_note_change(struct jobs *jobs) {
    pthread_mutex_lock(&jobs->lock);
    jobs->changes++;
    pthread_cond_broadcast(&jobs->changed);
    pthread_mutex_unlock(&jobs->lock);
}

void job_begin(struct job *job, struct jobs *jobs, const char *name) {
    *job = (struct job){.jobs = jobs, .name = name, .began = clock_now()};
    progress_begin(&job->progress, "waiting", 0, false);
    pthread_mutex_lock(&jobs->lock);
    job->next = jobs->running;
    jobs->running = job;
    pthread_mutex_unlock(&jobs->lock);
}

void job_end(struct job *job) {
    pthread_mutex_lock(&job->jobs->lock);
    struct job **link = &job->jobs->running;
    while (*link != job) link = &(*link)->next;
    *link = job->next;
    pthread_mutex_unlock(&job->jobs->lock);
}

bool job_step(struct job *job, struct error *err) {
    const struct step_hook *hook = &job->jobs->hook;
    if (hook->yield) hook->yield(hook->context);
    return jobs_check(job->jobs, err);
}
