/* The engine, asked through specs, against a model that looks at one row at a time. */
#include "query/engine.h"
#include "query/reconcile/review.h"
#include "query/result/top.h"
#include "storage/base/time/clock.h"
#include "tests/unit.h"

enum { FIRST_DAY = 1728864000, MINUTES = 2 * 24 * 60, ACCOUNTS = 7, CAMPAIGNS = 3 * ACCOUNTS };
enum { COUNTRY = ID_KINDS, DEVICE, FIELDS, WORD_BYTES = 16, KOLKATA_SECONDS = 19800 };

/* A stored row, or a group: that has only the fields that are grouped by, in their order. */
struct plain_row {
    int64_t start;
    char fields[FIELDS][WORD_BYTES];
    uint64_t measures[BUILT_IN_MEASURES];
};

struct plain_rows {
    struct plain_row *items;
    size_t count, capacity;
};

struct node {
    struct path directory;
    struct store *store;
    struct pool *helpers;
    struct engine engine;
};

/* Some ids are numbers and some are text, some campaigns are unknown, and the spellings of a value
 * differ in case. */
static struct plain_row random_row(unsigned ad, unsigned minute) {
    static const char *const countries[] = {"US", "us", "DE", "IN", ""}, *const devices[] = {
                                                                             "mobile", "Mobile",
                                                                             "tv", ""};
    struct plain_row row = {.start = FIRST_DAY + (int64_t)minute * MINUTE_SECONDS,
                            .measures = {random_bits(random_below(20)), random_below(2)}};
    snprintf(row.fields[ID_ACCOUNT], WORD_BYTES, "%s%u", ad % ACCOUNTS < 2 ? "a" : "",
             3 * (ad % ACCOUNTS));
    if (ad % CAMPAIGNS) snprintf(row.fields[ID_CAMPAIGN], WORD_BYTES, "%u", ad % CAMPAIGNS);
    snprintf(row.fields[ID_AD], WORD_BYTES, "%s%u", ad % 5 ? "" : "x", ad);
    stpcpy(row.fields[COUNTRY], countries[random_below(COUNT_OF(countries))]);
    stpcpy(row.fields[DEVICE], devices[random_below(COUNT_OF(devices))]);
    return row;
}

/* In random order, and no two with the same ad and minute. */
static struct plain_rows random_rows(unsigned ads, unsigned rows_per_ad, unsigned minutes) {
    const unsigned stride = minutes / rows_per_ad;
    struct plain_rows rows = {0};
    for (unsigned i = 0; i < ads * rows_per_ad; i++) {
        const struct plain_row row = random_row(i % ads, i / ads * stride + random_below(stride));
        must(list_push(&rows, row, &err));
        const size_t other = random_below(rows.count);
        rows.items[rows.count - 1] = rows.items[other];
        rows.items[other] = row;
    }
    return rows;
}

static void node_open(struct node *node) {
    const struct store_options options = {
        .fs = fs_system(), .directory = node->directory.text, .schema.schema = schema_default()};
    const struct query_limits limits = {.buckets = 20000, .rows = 1000000, .milliseconds = 600000};
    must(store_open(&options, &node->store, &err));
    must(pool_start(2, &node->helpers, &err));
    engine_init(&node->engine, node->store, node->helpers, limits);
}

static void node_close(struct node *node) {
    pool_stop(node->helpers);
    store_close(node->store);
}

static void node_write(struct node *node, const struct plain_row *rows, size_t count) {
    struct batch batch;
    batch_init(&batch, store_schema(node->store), TIER_MINUTE);
    for (const struct plain_row *row = rows; row < rows + count; row++) {
        struct total total = {.source.line = 1, .start = row->start};
        memcpy(total.measures, row->measures, sizeof row->measures);
        for (unsigned field = 0; field < FIELDS; field++) {
            const struct text text = text_of(row->fields[field]);
            if (!field_is_id(field))
                must(interner_add(&batch.values[field - ID_KINDS], text,
                                  &total.codes[field - ID_KINDS], &err));
            else if (text.size)
                must(id_from_text(text, &batch.texts, &total.ids.ids[field], &err));
        }
        must(batch_add(&batch, &total, &err));
    }
    must(store_write(node->store, &batch, &err));
    assert_int_equal(batch.rejected, 0);
    batch_free(&batch);
}

/* Most of the rows end up in files of every tier, and the rest stay in memory. */
static void node_create(struct node *node, const struct plain_row *rows, size_t count) {
    const size_t fresh = count / 8;
    node->directory = scratch_directory();
    node_open(node);
    node_write(node, rows + fresh, count - fresh);
    must(store_compact(node->store, &err));
    node_write(node, rows, fresh);
}

static void node_destroy(struct node *node) {
    node_close(node);
    remove_tree(node->directory.text);
}

/* `session` need only have what is special about it. */
static bool ask(struct node *node, struct session session, const struct query_spec *spec,
                struct sums *sums) {
    struct snapshot *snapshot = store_snapshot(node->store);
    session.engine = &node->engine;
    session.snapshot = snapshot;
    session.began_ms = clock_steady_ms();
    *sums = (struct sums){0};
    const bool ok = session_answer(&session, spec, sums, &err);
    snapshot_release(snapshot);
    return ok;
}

static enum error_code outcome(struct node *node, enum effort effort,
                               const struct query_spec *spec) {
    struct sums sums;
    const bool ok = ask(node, (struct session){.effort = effort}, spec, &sums);
    sums_free(&sums);
    return ok ? ERR_NONE : err.code;
}

/* The model. */

static struct plain_row as_read(struct plain_row row) {
    for (size_t i = 0; i < WORD_BYTES; i++) {
        row.fields[COUNTRY][i] = ascii_upper(row.fields[COUNTRY][i]);
        row.fields[DEVICE][i] = ascii_lower(row.fields[DEVICE][i]);
    }
    return row;
}

static bool passes(const struct plain_row *row, const struct query_spec *spec) {
    for (size_t i = 0; i < spec->filters.count; i++) {
        const struct filter *filter = &spec->filters.items[i];
        if (interner_find(&filter->values, text_of(row->fields[filter->field]), &(uint32_t){0}) ==
            filter->negated)
            return false;
    }
    return row->start >= spec->time.range.from && row->start < spec->time.range.to;
}

static int64_t bucket_of(const struct query_spec *spec, int64_t instant) {
    const int64_t offset = spec->time.zone == zone_utc() ? 0 : KOLKATA_SECONDS;
    if (spec->time.granularity == BY_TOTAL) return spec->time.range.from;
    return round_down(instant + offset, granularity_seconds(spec->time.granularity)) - offset;
}

static int compare_groups(const void *left, const void *right, void *context) {
    const struct plain_row *a = left, *b = right;
    const struct query_spec *spec = context;
    int order = compare_u64((uint64_t)a->start, (uint64_t)b->start);
    for (unsigned g = 0; !order && g < spec->group_count; g++) {
        if (field_is_id(spec->groups[g]))
            order = compare_u64(strlen(a->fields[g]), strlen(b->fields[g]));
        if (!order) order = strcmp(a->fields[g], b->fields[g]);
    }
    return order;
}

static int compare_ranks(const void *left, const void *right, void *context) {
    const struct plain_row *a = left, *b = right;
    const unsigned measure = ((const struct query_spec *)context)->top.measure;
    const int order = compare_u64(b->measures[measure], a->measures[measure]);
    return order ? order : compare_groups(a, b, context);
}

static void add_up_equal_groups(struct plain_rows *groups, struct query_spec *spec) {
    size_t kept = 0;
    qsort_r(groups->items, groups->count, sizeof *groups->items, compare_groups, spec);
    for (size_t i = 0; i < groups->count; i++) {
        const struct plain_row group = groups->items[i];
        if (!kept || compare_groups(&groups->items[kept - 1], &group, spec) != 0)
            groups->items[kept++] = group;
        else
            for (unsigned m = 0; m < BUILT_IN_MEASURES; m++)
                groups->items[kept - 1].measures[m] += group.measures[m];
    }
    groups->count = kept;
}

static struct plain_rows model_answer(const struct plain_rows *rows, struct query_spec spec) {
    struct plain_rows groups = {0};
    must(list_reserve(&groups, rows->count, &err));
    for (size_t i = 0; i < rows->count; i++) {
        const struct plain_row row = as_read(rows->items[i]);
        if (!passes(&row, &spec) || !(row.measures[0] || row.measures[1])) continue;
        struct plain_row *group = &groups.items[groups.count++];
        *group = (struct plain_row){.start = bucket_of(&spec, row.start),
                                    .measures = {row.measures[0], row.measures[1]}};
        for (unsigned g = 0; g < spec.group_count; g++)
            stpcpy(group->fields[g], row.fields[spec.groups[g]]);
    }
    add_up_equal_groups(&groups, &spec);
    if (!spec.top.size) return groups;
    qsort_r(groups.items, groups.count, sizeof *groups.items, compare_ranks, &spec);
    groups.count = min_u64(groups.count, spec.top.size);
    while (groups.count && !groups.items[groups.count - 1].measures[spec.top.measure])
        groups.count--;
    return groups;
}

/* Puts the sums in order first, and frees them after. */
static void check_against_model(struct sums *sums, const struct plain_rows *rows,
                                const struct query_spec *spec) {
    const struct plain_rows want = model_answer(rows, *spec);
    must(spec->top.size ? sums_keep_top(sums, spec->top, &err) : sums_sort(sums, &err));
    assert_int_equal(sums->rows.count, want.count);
    for (size_t i = 0; i < want.count; i++) {
        assert_int_equal(bucket_start(&sums->buckets, sums->rows.key[0][i]), want.items[i].start);
        for (unsigned g = 0; g < spec->group_count; g++) {
            const struct label label = sums_label(sums, g, i);
            char digits[U64_DIGITS];
            assert_true(
                text_is(field_is_id(spec->groups[g]) ? id_text(label.id, digits) : label.value,
                        want.items[i].fields[g]));
        }
        for (unsigned m = 0; m < BUILT_IN_MEASURES; m++)
            assert_int_equal(sums->rows.measure[m][i], want.items[i].measures[m]);
    }
    free(want.items);
    sums_free(sums);
}

/* Specs. */

static struct query_spec everything(void) {
    return (struct query_spec){.time = {.range = {FIRST_DAY, FIRST_DAY + MINUTES * MINUTE_SECONDS},
                                        .zone = zone_utc(),
                                        .granularity = BY_TOTAL}};
}

static void add_random_filter(struct query_spec *spec, const struct plain_rows *rows) {
    struct filter *filter =
        filters_add(&spec->filters, random_below(FIELDS), random_below(3) == 0, &err);
    assert_non_null(filter);
    for (unsigned left = 1 + random_below(4); filter && left > 0; left--) {
        const struct plain_row row = as_read(rows->items[random_below(rows->count)]);
        must(interner_add(&filter->values,
                          text_of(random_below(8) ? row.fields[filter->field] : "404"),
                          &(uint32_t){0}, &err));
    }
}

/* Its range is of whole buckets, so that the engine doesn't widen it. */
static struct query_spec random_spec(const struct plain_rows *rows) {
    static const enum granularity granularities[] = {BY_MINUTE, BY_HOUR, BY_DAY, BY_TOTAL};
    struct query_spec spec = everything();
    spec.time.granularity = granularities[random_below(COUNT_OF(granularities))];
    if (random_below(2)) must(zone_find(TEXT("Asia/Kolkata"), &spec.time.zone, &err));
    if (random_below(4))
        spec.time.range.from += (int64_t)random_below(MINUTES / 2) * MINUTE_SECONDS;
    if (random_below(4)) spec.time.range.to -= (int64_t)random_below(MINUTES / 2) * MINUTE_SECONDS;
    if (spec.time.granularity != BY_TOTAL)
        spec.time.range = (struct span){bucket_of(&spec, spec.time.range.from),
                                        bucket_of(&spec, spec.time.range.to) +
                                            granularity_seconds(spec.time.granularity)};
    for (unsigned left = random_below(3); left > 0; left--) add_random_filter(&spec, rows);
    for (unsigned i = 0, first = random_below(FIELDS); i < FIELDS; i++)
        if (random_below(3) == 0) spec.groups[spec.group_count++] = (first + i) % FIELDS;
    return spec;
}

static struct query_spec random_top_spec(const struct plain_rows *rows, unsigned field) {
    struct query_spec spec = random_spec(rows);
    spec.time.granularity = BY_TOTAL;
    spec.group_count = 1;
    spec.groups[0] = field;
    spec.top =
        (struct top){.size = 1 + random_below(30), .measure = random_below(BUILT_IN_MEASURES)};
    return spec;
}

/* What the tests share: a store with a few busy ads, and one with enough ads for a shortlist. */
static struct plain_rows few_rows, many_rows;
static struct node few, many;

static int create_nodes(void **state) {
    (void)state;
    few_rows = random_rows(300, 20, MINUTES);
    many_rows = random_rows(60000, 4, 120);
    node_create(&few, few_rows.items, few_rows.count);
    node_create(&many, many_rows.items, many_rows.count);
    return 0;
}

static int destroy_nodes(void **state) {
    (void)state;
    node_destroy(&few);
    node_destroy(&many);
    free(few_rows.items);
    free(many_rows.items);
    return 0;
}

/* Asks as a server does, with more effort until there is enough. Frees the spec. */
static void check_spec(struct node *node, const struct plain_rows *rows, struct query_spec spec) {
    enum effort effort = EFFORT_LOOP;
    struct sums sums;
    while (!ask(node, (struct session){.effort = effort}, &spec, &sums)) {
        must(err.code == ERR_WOULD_BLOCK && effort != EFFORT_UNLIMITED);
        sums_free(&sums);
        effort = effort == EFFORT_LOOP ? EFFORT_SMALL : EFFORT_UNLIMITED;
    }
    check_against_model(&sums, rows, &spec);
    filters_free(&spec.filters);
}

TEST(sums_agree_with_the_model) {
    for (int i = 0; i < 200; i++) check_spec(&few, &few_rows, random_spec(&few_rows));
}

TEST(top_lists_agree_with_the_model) {
    for (int i = 0; i < 100; i++)
        check_spec(&few, &few_rows, random_top_spec(&few_rows, random_below(FIELDS)));
}

TEST(a_shortlist_loses_no_ad) {
    for (int64_t i = 0; i < 4; i++) {
        struct query_spec spec = everything();
        spec.time.range.from += i / 2 * 7 * MINUTE_SECONDS;
        spec.groups[spec.group_count++] = ID_AD;
        spec.top = (struct top){.size = 1 + random_below(100), .measure = (unsigned)i % 2};
        check_spec(&many, &many_rows, spec);
    }
}

/* The stores meet their ids in different orders, so their ordinals differ. */
TEST(merged_sums_are_those_of_all_the_rows) {
    const size_t half = few_rows.count / 2;
    struct node left, right;
    node_create(&left, few_rows.items, half);
    node_create(&right, few_rows.items + half, few_rows.count - half);
    for (int i = 0; i < 100; i++) {
        struct query_spec spec =
            i % 4 ? random_spec(&few_rows) : random_top_spec(&few_rows, random_below(FIELDS));
        struct query_spec unhinted = spec;
        unhinted.top = (struct top){0};
        struct sums sums, more;
        must(ask(&left, (struct session){0}, &unhinted, &sums));
        must(ask(&right, (struct session){0}, &unhinted, &more));
        must(sums_merge(&sums, &more, &err));
        sums_free(&more);
        check_against_model(&sums, &few_rows, &spec);
        filters_free(&spec.filters);
    }
    node_destroy(&left);
    node_destroy(&right);
}

TEST(a_session_sees_only_its_accounts) {
    struct account_set accounts = ACCOUNT_SET_EMPTY;
    must(interner_add(&accounts.ids, TEXT("a3"), &(uint32_t){0}, &err));
    for (int i = 0; i < 30; i++) {
        struct query_spec spec = random_spec(&few_rows);
        struct sums sums;
        must(ask(&few, (struct session){.accounts = &accounts}, &spec, &sums));
        must(filters_require_id(&spec.filters, ID_ACCOUNT, TEXT("a3"), &err));
        check_against_model(&sums, &few_rows, &spec);
        filters_free(&spec.filters);
    }
    account_set_free(&accounts);
}

TEST(filling_gives_empty_buckets_zeros) {
    struct query_spec spec = everything();
    spec.time.granularity = BY_MINUTE;
    must(filters_require_id(&spec.filters, ID_AD, TEXT("7"), &err));
    const struct plain_rows want = model_answer(&few_rows, spec);
    uint64_t valid[MINUTES] = {0}, total = 0;
    for (size_t i = 0; i < want.count; i++)
        total += valid[(want.items[i].start - FIRST_DAY) / MINUTE_SECONDS] =
            want.items[i].measures[MEASURE_VALID];
    struct sums sums;
    must(ask(&few, (struct session){0}, &spec, &sums) && sums_fill_buckets(&sums, &err) &&
         sums_add_up(&sums, &err));
    assert_int_equal(sums.rows.count, MINUTES);
    assert_memory_equal(sums.rows.measure[MEASURE_VALID], valid, sizeof valid);
    assert_int_equal(sums.totals[MEASURE_VALID], total);
    sums_free(&sums);
    free(want.items);
    filters_free(&spec.filters);
}

/* With no memory for groups, a query that began to scan would fail with ERR_TOO_LARGE. */
TEST(a_large_query_is_refused_before_it_scans) {
    struct query_spec spec = everything();
    spec.time.granularity = BY_MINUTE;
    spec.groups[spec.group_count++] = ID_AD;
    const size_t limit = many.engine.memory.limit;
    assert_int_equal(outcome(&many, EFFORT_UNLIMITED, &spec), ERR_NONE);
    many.engine.memory.limit = 0;
    assert_int_equal(outcome(&many, EFFORT_LOOP, &spec), ERR_WOULD_BLOCK);
    assert_int_equal(outcome(&many, EFFORT_SMALL, &spec), ERR_WOULD_BLOCK);
    assert_int_equal(outcome(&many, EFFORT_UNLIMITED, &spec), ERR_TOO_LARGE);
    many.engine.memory.limit = limit;
}

/* Sets the limit to within a sixteenth of the least that one thread can answer in. */
static void tighten_memory(struct node *node, const struct query_spec *spec) {
    size_t *limit = &node->engine.memory.limit, enough = *limit, too_little = 0;
    node->engine.helpers = NULL;
    while (enough - too_little > enough / 16) {
        *limit = (too_little + enough) / 2;
        *(outcome(node, EFFORT_UNLIMITED, spec) == ERR_NONE ? &enough : &too_little) = *limit;
    }
    node->engine.helpers = node->helpers;
    *limit = enough;
}

/* Groups by ad and hour are kept in an array, and those by ad and minute in a hash table. */
TEST(what_fits_in_memory_on_one_thread_is_answered_on_many) {
    const struct plain_rows rows = random_rows(4000, 100, MINUTES);
    struct node node;
    node_create(&node, rows.items, rows.count);
    const size_t limit = node.engine.memory.limit;
    for (int i = 0; i < 2; i++) {
        struct query_spec spec = everything();
        spec.time.granularity = i ? BY_MINUTE : BY_HOUR;
        spec.groups[spec.group_count++] = ID_AD;
        spec.groups[spec.group_count++] = DEVICE;
        tighten_memory(&node, &spec);
        for (int j = 0; j < 3; j++)
            assert_int_equal(outcome(&node, EFFORT_UNLIMITED, &spec), ERR_NONE);
        check_spec(&node, &rows, spec);
        assert_int_equal(node.engine.memory.used, 0);
        node.engine.memory.limit = limit;
    }
    node_destroy(&node);
    free(rows.items);
}

TEST(a_long_reply_is_not_for_the_loop) {
    struct query_spec spec = everything();
    spec.time.granularity = BY_MINUTE;
    spec.time.range = (struct span){0, INT64_C(15000) * MINUTE_SECONDS};
    assert_int_equal(outcome(&few, EFFORT_LOOP, &spec), ERR_WOULD_BLOCK);
    assert_int_equal(outcome(&few, EFFORT_SMALL, &spec), ERR_NONE);
}

TEST(one_ad_is_read_on_the_loop_once_its_segments_are_open) {
    struct query_spec spec = everything();
    spec.time.granularity = BY_MINUTE;
    must(filters_require_id(&spec.filters, ID_AD, TEXT("7"), &err));
    node_close(&few);
    node_open(&few);
    assert_int_equal(outcome(&few, EFFORT_LOOP, &spec), ERR_WOULD_BLOCK);
    assert_int_equal(outcome(&few, EFFORT_SMALL, &spec), ERR_NONE);
    assert_int_equal(outcome(&few, EFFORT_LOOP, &spec), ERR_NONE);
    filters_free(&spec.filters);
}

TEST(a_cancelled_engine_answers_nothing) {
    const struct query_spec spec = everything();
    few.engine.cancelled = true;
    assert_int_equal(outcome(&few, EFFORT_UNLIMITED, &spec), ERR_CANCELLED);
    assert_string_equal(err.message, "the server is stopping, so this was not carried out");
    few.engine.cancelled = false;
}

TEST(a_cancelled_review_lets_no_run_through) {
    const struct run_spec spec = {.id = TEXT("day"),
                                  .kind = RUN_FINAL,
                                  .grain = TIER_DAY,
                                  .range = {FIRST_DAY, FIRST_DAY + DAY_SECONDS}};
    struct run *run;
    must(store_stage_run(few.store, &spec, &(bool){false}, &run, &err));
    struct snapshot *snapshot = store_snapshot(few.store);
    const struct session session = {
        .engine = &few.engine, .snapshot = snapshot, .began_ms = clock_steady_ms()};
    struct drift drift;
    struct warnings warnings = {0};
    few.engine.cancelled = true;
    assert_false(review_run(&session, run, false, &drift, &warnings, &err));
    assert_int_equal(err.code, ERR_CANCELLED);
    few.engine.cancelled = false;
    warnings_free(&warnings);
    run_release(run);
    snapshot_release(snapshot);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_agree_with_the_model),
        cmocka_unit_test(top_lists_agree_with_the_model),
        cmocka_unit_test(a_shortlist_loses_no_ad),
        cmocka_unit_test(merged_sums_are_those_of_all_the_rows),
        cmocka_unit_test(a_session_sees_only_its_accounts),
        cmocka_unit_test(filling_gives_empty_buckets_zeros),
        cmocka_unit_test(a_large_query_is_refused_before_it_scans),
        cmocka_unit_test(what_fits_in_memory_on_one_thread_is_answered_on_many),
        cmocka_unit_test(a_long_reply_is_not_for_the_loop),
        cmocka_unit_test(one_ad_is_read_on_the_loop_once_its_segments_are_open),
        cmocka_unit_test(a_cancelled_engine_answers_nothing),
        cmocka_unit_test(a_cancelled_review_lets_no_run_through),
    };
    return cmocka_run_group_tests(tests, create_nodes, destroy_nodes);
}
