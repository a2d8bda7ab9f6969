#include "storage/base/threads/pool.h"

#include "storage/base/memory.h"
#include "storage/base/numbers.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { MOST_HELPERS = 63 };

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t queued, helped;
    struct job *first, **last;
    bool stopping;
    unsigned thread_count;
    pthread_t threads[];
};

unsigned core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
}

static void unlink_job(struct pool *pool, struct job **link) {
    *link = (*link)->next;
    if (!*link) pool->last = link;
}

static void *run_jobs(void *context) {
    struct pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    while (pool->first || !pool->stopping) {
        struct job *job = pool->first;
        if (!job) {
            pthread_cond_wait(&pool->queued, &pool->lock);
            continue;
        }
        unlink_job(pool, &pool->first);
        pthread_mutex_unlock(&pool->lock);
        job->run(job->context);
        pthread_mutex_lock(&pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

bool pool_start(const char *name, unsigned threads, struct pool **out, struct error *err) {
    struct pool *pool = allocate(1, sizeof *pool + threads * sizeof(pthread_t), err);
    if (!pool) return false;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->queued, NULL);
    pthread_cond_init(&pool->helped, NULL);
    pool->last = &pool->first;
    for (; pool->thread_count < threads; pool->thread_count++) {
        int failure = pthread_create(&pool->threads[pool->thread_count], NULL, run_jobs, pool);
        if (failure) {
            pool_stop(pool);
            return error_errno(err, failure, "start a %s thread", name);
        }
        pthread_setname_np(pool->threads[pool->thread_count], name);
    }
    *out = pool;
    return true;
}

unsigned pool_size(const struct pool *pool) { return pool->thread_count; }

void pool_submit(struct pool *pool, struct job *job) {
    job->next = NULL;
    pthread_mutex_lock(&pool->lock);
    *pool->last = job;
    pool->last = &job->next;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->queued);
}

struct shared_work {
    struct pool *pool;
    void (*work)(void *context);
    void *context;
    unsigned unfinished; /* helpers queued or running; under the pool's lock */
};

static void help(void *context) {
    struct shared_work *shared = context;
    struct pool *pool = shared->pool;
    shared->work(shared->context);
    pthread_mutex_lock(&pool->lock);
    shared->unfinished--;
    pthread_cond_broadcast(&pool->helped);
    pthread_mutex_unlock(&pool->lock);
}

void pool_share(struct pool *pool, unsigned helpers, void (*work)(void *context), void *context) {
    helpers = min_u32(helpers, MOST_HELPERS);
    struct shared_work shared = {pool, work, context, helpers};
    struct job jobs[MOST_HELPERS];
    for (unsigned i = 0; i < helpers; i++) {
        jobs[i] = (struct job){.run = help, .context = &shared};
        pool_submit(pool, &jobs[i]);
    }
    work(context);
    if (!helpers) return;

    pthread_mutex_lock(&pool->lock);
    for (struct job **link = &pool->first; *link;) {
        if ((*link)->context == &shared) {
            unlink_job(pool, link);
            shared.unfinished--;
        } else {
            link = &(*link)->next;
        }
    }
    while (shared.unfinished) pthread_cond_wait(&pool->helped, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}

struct task_list {
    pool_task *task;
    void *context;
    size_t count;
    atomic_size_t next;
    atomic_bool failed;
    struct error *err; /* of the thread that set `failed` */
};

static void take_tasks(void *context) {
    struct task_list *list = context;
    struct error err;
    for (size_t number; !list->failed && (number = list->next++) < list->count;)
        if (!list->task(list->context, number, &err) && !atomic_exchange(&list->failed, true))
            *list->err = err;
}

bool pool_for_each(struct pool *pool, size_t count, pool_task *task, void *context,
                   struct error *err) {
    struct task_list list = {.task = task, .context = context, .count = count, .err = err};
    const size_t helpers = pool && count ? min_u64(pool->thread_count, count - 1) : 0;
    pool_share(pool, (unsigned)helpers, take_tasks, &list);
    return !list.failed;
}

void pool_stop(struct pool *pool) {
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->queued);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->thread_count; i++) pthread_join(pool->threads[i], NULL);
    free(pool);
}
