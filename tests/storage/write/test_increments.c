/* Batches of increments, and named checkpoints, across restarts and flushes. */
#include "storage/segment/reader.h"
#include "storage/store.h"
#include "tests/unit.h"

static struct path directory;

static struct store *reopen(struct store *store) {
    store_close(store);
    const struct store_options options = {
        .fs = fs_system(), .directory = directory.text, .schema.schema = schema_default()};
    must(store_open(&options, &store, &err));
    return store;
}

/* Two rows of one key, and perhaps a reject. */
static void write_pair(struct store *store, enum batch_kind kind, uint64_t valid, const char *name,
                       const char *value, bool has_reject) {
    struct batch batch;
    batch_init(&batch, store_schema(store), TIER_MINUTE);
    batch.kind = kind;
    batch.checkpoint = (struct checkpoint){.name = text_of(name), .value = text_of(value)};
    struct total total = {
        .ids.ids[ID_AD] = id_of_number(7), .start = EARLIEST_START, .measures = {valid}};
    for (unsigned d = 0; d < 2; d++)
        must(interner_add(&batch.values[d], TEXT("x"), &total.codes[d], &err));
    if (has_reject) batch_reject(&batch, row_source(TEXT("?"), 1), REJECT_MALFORMED, "bad");
    for (int copy = 0; copy < 2; copy++) must(batch_add(&batch, &total, &err));
    must(store_write(store, &batch, &err));
    batch_free(&batch);
}

static uint64_t sum_of(const struct level *level, const struct schema *schema) {
    uint64_t sum = 0;
    for (size_t i = 0; i < level->count; i++) {
        struct reader reader = {0};
        struct rows rows = rows_for(schema);
        must(reader_open(&reader, level->items[i].segment, &err));
        must(reader_next(&reader, &rows, &err));
        sum += rows.measure[MEASURE_VALID][0];
        rows_free(&rows);
        reader_close(&reader);
    }
    return sum;
}

static void expect(struct store *store, uint64_t valid, const char *clicks, const char *topic) {
    struct snapshot *snapshot = store_snapshot(store);
    assert_int_equal(sum_of(snapshot->fresh, store_schema(store)) +
                         sum_of(snapshot->stream.tiers[TIER_MINUTE], store_schema(store)),
                     valid);
    snapshot_release(snapshot);
    struct buffer value = {0};
    must(store_read_checkpoint(store, TEXT("clicks"), &value, &err));
    assert_string_equal(buffer_string(&value), clicks);
    must(store_read_checkpoint(store, TEXT("topic"), &value, &err));
    assert_string_equal(buffer_string(&value), topic);
    buffer_free(&value);
}

TEST(increments_add_up_and_each_source_keeps_its_own_checkpoint) {
    struct store *store = reopen(NULL);
    write_pair(store, BATCH_INCREMENTS, 2, "clicks", "a", false);
    expect(store, 4, "a", "");
    write_pair(store, BATCH_TOTALS, 10, "topic", "1", false);
    store = reopen(store);
    expect(store, 10, "a", "1");

    must(store_flush(store, &err));
    write_pair(store, BATCH_INCREMENTS, 2, "clicks", "b", true);
    write_pair(store, BATCH_TOTALS, 11, "topic", "2", true);
    store = reopen(store);
    expect(store, 14, "b", "1");
    must(store_flush(store, &err));
    store = reopen(store);
    expect(store, 14, "b", "1");
    store_close(store);
}

int main(void) {
    directory = scratch_directory();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(increments_add_up_and_each_source_keeps_its_own_checkpoint)};
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    remove_tree(directory.text);
    return failures;
}
