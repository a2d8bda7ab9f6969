/* A correction of an ad that the stream doesn't know, while a write gives that ad another owner. */
#include "storage/segment/lookup.h"
#include "storage/store.h"
#include "tests/unit.h"

enum { AD = 7, CORRECTED_ACCOUNT = 1, WRITTEN_ACCOUNT = 2 };

struct scene {
    struct store *store;
    int steps_to_write; /* it is written when this gets to 0 */
};

static void fill(struct batch *batch, struct store *store, uint64_t account, int64_t start) {
    batch_init(batch, store_schema(store), TIER_MINUTE);
    struct total total = {
        .ids.ids = {[ID_ACCOUNT] = id_of_number(account), [ID_AD] = id_of_number(AD)},
        .start = start,
        .measures = {1}};
    for (unsigned d = 0; d < 2; d++)
        must(interner_add(&batch->values[d], TEXT("x"), &total.codes[d], &err));
    must(batch_add(batch, &total, &err));
}

static void write_when_due(void *context) {
    struct scene *scene = context;
    if (scene->steps_to_write-- != 0) return;
    struct batch batch;
    fill(&batch, scene->store, WRITTEN_ACCOUNT, EARLIEST_START + HOUR_SECONDS);
    must(store_write(scene->store, &batch, &err));
    assert_int_equal(batch.accepted, 1);
    batch_free(&batch);
}

static bool expect_owner(void *context, struct ad_key key, struct error *unused) {
    (void)unused;
    const struct catalog *catalog = store_catalog(context);
    assert_int_equal(
        id_compare(catalog_id(catalog, ID_ACCOUNT, key.account), id_of_number(WRITTEN_ACCOUNT)), 0);
    return true;
}

/* False if the commit has fewer steps than that. */
static bool correct_with_a_write_at(int step) {
    const struct path directory = scratch_directory();
    struct scene scene = {.steps_to_write = -1};
    const struct store_options options = {.fs = fs_system(),
                                          .directory = directory.text,
                                          .schema.schema = schema_default(),
                                          .hook = {.yield = write_when_due, .context = &scene}};
    const struct run_spec spec = {.id = TEXT("fix"),
                                  .kind = RUN_CORRECTION,
                                  .grain = TIER_MINUTE,
                                  .range = {EARLIEST_START, EARLIEST_START + HOUR_SECONDS}};
    must(store_open(&options, &scene.store, &err));
    must(store_stage_run(scene.store, &spec, &(bool){false}, NULL, &err));
    struct batch batch;
    fill(&batch, scene.store, CORRECTED_ACCOUNT, EARLIEST_START);
    must(store_add_to_run(scene.store, &spec, &batch, &err));
    batch_free(&batch);

    scene.steps_to_write = step;
    must(store_commit_run(scene.store, spec.id, NULL, NULL, &err));
    const bool was_written = scene.steps_to_write < 0;
    if (was_written) {
        struct snapshot *snapshot = store_snapshot(scene.store);
        const struct level *files = snapshot->stream.tiers[TIER_MINUTE];
        assert_int_equal(files->count, 2);
        for (size_t i = 0; i < files->count; i++)
            must(lookup_each_ad(files->items[i].segment, expect_owner, scene.store, &err));
        snapshot_release(snapshot);
    }
    scene.steps_to_write = -1;
    store_close(scene.store);
    remove_tree(directory.text);
    return was_written;
}

TEST(the_corrected_rows_follow_the_written_owner_at_any_step) {
    int step = 0;
    while (correct_with_a_write_at(step)) step++;
    assert_true(step >= 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_corrected_rows_follow_the_written_owner_at_any_step)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
