/* A compact meets an hour with a zone's midnight, which another job has claimed or failed on. */
#include "storage/base/time/clock.h"
#include "storage/store.h"
#include "tests/unit.h"

/* Midnight in Kolkata is at 18:30 UTC. */
enum { EDGE_HOUR = EARLIEST_START + 18 * HOUR_SECONDS, EDGE_MINUTE = 30, CLAIMED_STEPS = 10 };

struct scene {
    struct store *store;
    int steps; /* since the hour expired */
};

static void write_minute(struct store *store, int64_t start) {
    struct batch batch;
    batch_init(&batch, store_schema(store), TIER_MINUTE);
    struct total total = {.ids.ids = {[ID_ACCOUNT] = id_of_number(1), [ID_AD] = id_of_number(7)},
                          .start = start,
                          .measures = {1}};
    for (unsigned d = 0; d < 2; d++)
        must(interner_add(&batch.values[d], TEXT("x"), &total.codes[d], &err));
    must(batch_add(&batch, &total, &err));
    must(store_write(store, &batch, &err));
    batch_free(&batch);
}

static struct segment *oldest_minutes(const struct snapshot *snapshot) {
    return snapshot->stream.tiers[TIER_MINUTE]->items[0].segment;
}

static void claim_for_a_while(void *context) {
    struct scene *scene = context;
    struct snapshot *snapshot = store_snapshot(scene->store);
    if (snapshot->floors[TIER_MINUTE] > EDGE_HOUR)
        oldest_minutes(snapshot)->claimed_by = scene->steps++ < CLAIMED_STEPS ? scene : NULL;
    snapshot_release(snapshot);
}

static void claim_and_fail(void *context) {
    struct scene *scene = context;
    struct snapshot *snapshot = store_snapshot(scene->store);
    if (scene->steps == CLAIMED_STEPS)
        oldest_minutes(snapshot)->shunned_until_ms = clock_steady_ms() + 1000 * HOUR_SECONDS;
    snapshot_release(snapshot);
    claim_for_a_while(scene);
}

static void check_compact_beside(void (*other_job)(void *context)) {
    const struct path directory = scratch_directory();
    const struct zone *zone;
    struct scene scene = {0};
    must(zone_find(TEXT("Asia/Kolkata"), &zone, &err));
    const struct store_options options = {
        .fs = fs_system(),
        .directory = directory.text,
        .schema.schema = schema_default(),
        .retention = {.tier_seconds[TIER_MINUTE] = DAY_SECONDS, .zones = &zone, .zone_count = 1},
        .hook = {.yield = other_job, .context = &scene}};
    must(store_open(&options, &scene.store, &err));
    for (int64_t minute = 5; minute < 60; minute += 10)
        write_minute(scene.store, EDGE_HOUR + 60 * minute);
    write_minute(scene.store, EARLIEST_START);
    write_minute(scene.store, EARLIEST_START + 3 * DAY_SECONDS);

    must(store_compact(scene.store, &err));

    struct snapshot *snapshot = store_snapshot(scene.store);
    assert_true(scene.steps > CLAIMED_STEPS);
    assert_int_equal(oldest_minutes(snapshot)->info.slots, 1 | UINT64_C(1) << EDGE_MINUTE);
    snapshot_release(snapshot);
    store_close(scene.store);
    remove_tree(directory.text);
}

TEST(a_compact_waits_for_the_claim_and_shrinks_the_hour) {
    check_compact_beside(claim_for_a_while);
}

TEST(a_compact_shrinks_an_hour_that_the_background_failed_on) {
    check_compact_beside(claim_and_fail);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_compact_waits_for_the_claim_and_shrinks_the_hour),
        cmocka_unit_test(a_compact_shrinks_an_hour_that_the_background_failed_on)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
