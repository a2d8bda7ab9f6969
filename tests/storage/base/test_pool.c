#include "storage/base/threads/periodic_task.h"
#include "storage/base/time/clock.h"
#include "tests/unit.h"

#include <semaphore.h>
#include <stdatomic.h>

enum { CORES = 2, FLOOD = 40, NEVER_MS = 3600000 };

/* Jobs that say when they have started, and then stay until they are let go. */
static sem_t started, let_go;
static atomic_uint running[PRIORITIES];

static void stay(void *context) {
    const struct work_item *item = context;
    running[item->priority]++;
    sem_post(&started);
    sem_wait(&let_go);
}

static void submit(struct pool *pool, struct work_item *item, enum priority priority) {
    *item = (struct work_item){.run = stay, .context = item, .priority = priority};
    pool_submit(pool, item);
}

TEST(a_flood_of_some_priorities_keeps_no_other_from_starting) {
    static struct work_item flood[PRIORITIES][FLOOD];
    struct pool *pool = NULL;
    must(pool_start(CORES, &pool, &err));
    for (enum priority priority = 0; priority < PRIORITIES; priority++) {
        for (size_t i = 0; i < FLOOD; i++) submit(pool, &flood[priority][i], priority);
        while (!running[priority]) sem_wait(&started);
    }
    assert_int_equal(running[PRIORITY_HELP], CORES - 1);
    assert_int_equal(running[PRIORITY_COMPACTION], 1);
    must(pool_withdraw(pool, &flood[PRIORITY_ADMIN][FLOOD - 1]));
    must(!pool_withdraw(pool, &flood[PRIORITY_ADMIN][0]));

    for (size_t i = 0; i < (size_t)PRIORITIES * FLOOD; i++) sem_post(&let_go);
    pool_stop(pool);
    for (enum priority priority = 0; priority < PRIORITIES; priority++)
        assert_int_equal(running[priority], FLOOD - (priority == PRIORITY_ADMIN));
}

struct counter {
    sem_t stepped;
    int rest_ms;
};

static bool count_step(void *context, int *rest_ms, struct error *unused) {
    (void)unused;
    struct counter *counter = context;
    *rest_ms = counter->rest_ms;
    sem_post(&counter->stepped);
    return true;
}

TEST(a_task_steps_after_its_rest_or_when_it_is_woken) {
    struct pool *pool = NULL;
    struct counter timed = {.rest_ms = 1}, woken = {.rest_ms = NEVER_MS};
    struct periodic_task timed_task, woken_task;
    sem_init(&timed.stepped, 0, 0);
    sem_init(&woken.stepped, 0, 0);
    periodic_task_init(&timed_task, "timed", PRIORITY_FLUSH, count_step, &timed);
    periodic_task_init(&woken_task, "woken", PRIORITY_COMPACTION, count_step, &woken);
    must(pool_start(CORES, &pool, &err));
    periodic_task_start(&woken_task, pool);
    periodic_task_start(&timed_task, pool);
    for (int round = 0; round < 20; round++) {
        sem_wait(&woken.stepped);
        sem_wait(&timed.stepped);
        must(sem_trywait(&woken.stepped) != 0);
        periodic_task_wake(&woken_task, round % 2);
    }
    periodic_task_stop(&woken_task);
    periodic_task_stop(&timed_task);
    pool_stop(pool);
}

int main(void) {
    sem_init(&started, 0, 0);
    sem_init(&let_go, 0, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flood_of_some_priorities_keeps_no_other_from_starting),
        cmocka_unit_test(a_task_steps_after_its_rest_or_when_it_is_woken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
