/* Spreads one job's work over the pool's helpers. */
#include "storage/base/numbers.h"
#include "storage/base/threads/pool.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MOST_HELPERS = 63 };

struct shared_work {
    void (*work)(void *context);
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t helped;
    unsigned finished; /* helpers */
};

static void help(void *context) {
    struct shared_work *shared = context;
    shared->work(shared->context);
    pthread_mutex_lock(&shared->lock);
    shared->finished++;
    pthread_cond_signal(&shared->helped);
    pthread_mutex_unlock(&shared->lock);
}

void pool_share(struct pool *pool, unsigned helpers, void (*work)(void *context), void *context) {
    helpers = min_u32(min_u32(helpers, pool_size(pool)), MOST_HELPERS);
    struct shared_work shared = {.work = work,
                                 .context = context,
                                 .lock = PTHREAD_MUTEX_INITIALIZER,
                                 .helped = PTHREAD_COND_INITIALIZER};
    struct work_item items[MOST_HELPERS];
    for (unsigned i = 0; i < helpers; i++) {
        items[i] = (struct work_item){.run = help, .context = &shared, .priority = PRIORITY_HELP};
        pool_submit(pool, &items[i]);
    }
    work(context);

    unsigned started = 0;
    for (unsigned i = 0; i < helpers; i++) started += !pool_withdraw(pool, &items[i]);
    if (!started) return;
    pthread_mutex_lock(&shared.lock);
    while (shared.finished < started) pthread_cond_wait(&shared.helped, &shared.lock);
    pthread_mutex_unlock(&shared.lock);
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
    pool_share(pool, count ? (unsigned)min_u64(count - 1, MOST_HELPERS) : 0, take_tasks, &list);
    return !list.failed;
}
