#include "storage/base/threads/jobs.h"
#include "tests/unit.h"

static void *wait_for_change(void *jobs) {
    struct error ignored;
    jobs_wait(jobs, 0, 60000, &ignored);
    return NULL;
}

TEST(background_work_gives_way_to_a_query_unless_a_job_is_waiting) {
    struct jobs jobs;
    jobs_init(&jobs, (struct step_hook){0});
    assert_false(jobs_give_way(&jobs));
    jobs.queries++;
    assert_true(jobs_give_way(&jobs));

    pthread_t waiter;
    assert_int_equal(pthread_create(&waiter, NULL, wait_for_change, &jobs), 0);
    unsigned pauses = 0;
    while (jobs_give_way(&jobs)) assert_true(++pauses < 10000);
    jobs_note_change(&jobs);
    pthread_join(waiter, NULL);
    assert_true(jobs_give_way(&jobs));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(background_work_gives_way_to_a_query_unless_a_job_is_waiting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
