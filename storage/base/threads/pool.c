#include "storage/base/threads/pool.h"

#include "storage/base/memory.h"
#include "storage/base/numbers.h"
#include "storage/base/threads/time_slice.h"
#include "storage/base/time/clock.h"

#include <pthread.h>
#include <sched.h>

struct queue {
    struct work_item *first, **last;
    unsigned running, most_running;
};

struct pool {
    pthread_mutex_t lock;
    pthread_cond_t has_work, timer_changed;
    struct queue queues[PRIORITIES];
    struct work_item *scheduled; /* soonest first */
    /* A priority's first job has a thread reserved for it. Its others compete for shared ones. */
    unsigned shared_running, most_shared;
    unsigned idle;       /* threads that wait for `has_work` */
    bool has_timekeeper; /* one more idle thread, which also waits for the first scheduled item */
    bool stopping;
    unsigned thread_count;
    pthread_t threads[];
};

unsigned core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
}

static unsigned most_running(enum priority priority, unsigned cores) {
    switch (priority) {
    case PRIORITY_HELP: return cores - 1;
    case PRIORITY_QUERY: return cores + 1;
    case PRIORITY_WRITE: return cores + 6; /* they mostly wait for a sync, which they then share */
    case PRIORITY_REPORT: return cores;
    case PRIORITY_LOAD: return 3; /* one is stored while the next are parsed */
    case PRIORITY_FEED: return 4; /* a topic keeps one or two waiting */
    case PRIORITY_RUNS: return 2;
    default: return 1;
    }
}

static void enqueue(struct pool *pool, struct work_item *item) {
    struct queue *queue = &pool->queues[item->priority];
    item->next = NULL;
    *queue->last = item;
    queue->last = &item->next;
}

static void dequeue(struct queue *queue, struct work_item **link) {
    *link = (*link)->next;
    if (!*link) queue->last = link;
}

/* The queue of the job that should start now, or NULL. */
static struct queue *next_queue(struct pool *pool) {
    for (const int64_t now_ms = pool->scheduled ? clock_steady_ms() : 0;
         pool->scheduled && pool->scheduled->due_ms <= now_ms;) {
        struct work_item *due = pool->scheduled;
        pool->scheduled = due->next;
        enqueue(pool, due);
    }
    for (struct queue *queue = pool->queues; queue < pool->queues + PRIORITIES; queue++)
        if (queue->first && queue->running < queue->most_running &&
            (!queue->running || pool->shared_running < pool->most_shared))
            return queue;
    return NULL;
}

static void wake_one(struct pool *pool) {
    pthread_cond_signal(pool->idle ? &pool->has_work : &pool->timer_changed);
}

static void wait_for_work(struct pool *pool) {
    if (pool->has_timekeeper) {
        pool->idle++;
        pthread_cond_wait(&pool->has_work, &pool->lock);
        pool->idle--;
        return;
    }
    pool->has_timekeeper = true;
    if (pool->scheduled)
        clock_wait_until(&pool->timer_changed, &pool->lock, pool->scheduled->due_ms);
    else
        pthread_cond_wait(&pool->timer_changed, &pool->lock);
    pool->has_timekeeper = false;
}

static void *run_jobs(void *context);

static int add_thread(struct pool *pool) {
    const int failure = pthread_create(&pool->threads[pool->thread_count], NULL, run_jobs, pool);
    if (!failure) pthread_setname_np(pool->threads[pool->thread_count++], "worker");
    return failure;
}

/* A thread that takes a job makes sure that another is there to take the next, and to keep time. If
 * the system has no more threads, jobs wait for those that there are. */
static void find_successor(struct pool *pool) {
    if (pool->idle || pool->has_timekeeper) {
        if (!pool->has_timekeeper || next_queue(pool)) wake_one(pool);
    } else if (!pool->stopping && pool->thread_count < PRIORITIES + pool->most_shared) {
        add_thread(pool);
    }
}

static void run_first(struct pool *pool, struct queue *queue) {
    struct work_item *item = queue->first;
    dequeue(queue, &queue->first);
    pool->shared_running += queue->running++ > 0;
    find_successor(pool);
    pthread_mutex_unlock(&pool->lock);
    time_slice_set_short(item->priority <= PRIORITY_PRODUCER);
    item->run(item->context);
    pthread_mutex_lock(&pool->lock);
    pool->shared_running -= --queue->running > 0;
}

static void *run_jobs(void *context) {
    struct pool *pool = context;
    pthread_mutex_lock(&pool->lock);
    for (struct queue *queue; (queue = next_queue(pool)) || !pool->stopping;) {
        if (queue)
            run_first(pool, queue);
        else
            wait_for_work(pool);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

bool pool_start(unsigned cores, struct pool **out, struct error *err) {
    const unsigned shared = 2 * cores + 4;
    struct pool *pool = allocate(1, sizeof *pool + (PRIORITIES + shared) * sizeof(pthread_t), err);
    if (!pool) return false;
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->has_work, NULL);
    pthread_cond_init(&pool->timer_changed, NULL);
    pool->most_shared = shared;
    for (enum priority priority = 0; priority < PRIORITIES; priority++) {
        struct queue *queue = &pool->queues[priority];
        *queue =
            (struct queue){.last = &queue->first, .most_running = most_running(priority, cores)};
    }
    pthread_mutex_lock(&pool->lock);
    const int failure = add_thread(pool);
    pthread_mutex_unlock(&pool->lock);
    if (failure) {
        free(pool);
        return error_errno(err, failure, "start a thread");
    }
    *out = pool;
    return true;
}

void pool_stop(struct pool *pool) {
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->has_work);
    pthread_cond_broadcast(&pool->timer_changed);
    pthread_mutex_unlock(&pool->lock);
    for (unsigned i = 0; i < pool->thread_count; i++) pthread_join(pool->threads[i], NULL);
    free(pool);
}

unsigned pool_size(const struct pool *pool) {
    return pool ? pool->queues[PRIORITY_HELP].most_running : 0;
}

void pool_submit(struct pool *pool, struct work_item *item) {
    pthread_mutex_lock(&pool->lock);
    enqueue(pool, item);
    if (next_queue(pool)) wake_one(pool);
    pthread_mutex_unlock(&pool->lock);
}

void pool_schedule(struct pool *pool, struct work_item *item, int64_t due_ms) {
    pthread_mutex_lock(&pool->lock);
    struct work_item **link = &pool->scheduled;
    while (*link && (*link)->due_ms <= due_ms) link = &(*link)->next;
    item->due_ms = due_ms;
    item->next = *link;
    *link = item;
    if (item == pool->scheduled) pthread_cond_signal(&pool->timer_changed);
    pthread_mutex_unlock(&pool->lock);
}

static struct work_item **find_link(struct work_item **link, const struct work_item *item) {
    while (*link && *link != item) link = &(*link)->next;
    return *link ? link : NULL;
}

bool pool_withdraw(struct pool *pool, struct work_item *item) {
    pthread_mutex_lock(&pool->lock);
    struct queue *queue = &pool->queues[item->priority];
    struct work_item **queued = find_link(&queue->first, item),
                     **scheduled = find_link(&pool->scheduled, item);
    if (queued) dequeue(queue, queued);
    if (scheduled) *scheduled = item->next;
    pthread_mutex_unlock(&pool->lock);
    return queued || scheduled;
}
