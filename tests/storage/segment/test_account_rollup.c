#include "storage/kernels/kernels.h"
#include "storage/segment/builder.h"
#include "tests/unit.h"

enum { SLOTS = 60 };

/* Each ad has a row for every slot and country. */
struct account {
    uint32_t ads, countries;
};

static void add_account(struct builder *builder, struct rows *rows, uint32_t number,
                        struct account account) {
    for (uint32_t ad = 1; ad <= account.ads; ad++) {
        rows->count = 0;
        must(rows_reserve(rows, (size_t)SLOTS * account.countries, &err));
        for (uint32_t i = 0; i < SLOTS * account.countries; i++, rows->count++) {
            for (unsigned k = 0; k < rows->keys; k++) rows->key[k][i] = 0;
            for (unsigned m = 0; m < rows->measures; m++) rows->measure[m][i] = 1;
            rows->key[KEY_ACCOUNT][i] = rows->key[KEY_CAMPAIGN][i] = number;
            rows->key[KEY_AD][i] = 100 * number + ad;
            rows->key[KEY_SLOT][i] = i / account.countries;
            rows->key[KEY_DIMENSIONS][i] = i % account.countries;
        }
        must(builder_add(builder, rows, &err));
    }
}

/* Builds a segment of accounts 1 to `count`, and checks that all from `first` on are rolled up. */
static void check_rollup(const struct account *accounts, uint32_t count, uint32_t first) {
    const struct schema schema = schema_default();
    const struct path directory = scratch_directory();
    static char names[3000][8];
    struct text_list values[MOST_DIMENSIONS] = {0};
    for (unsigned d = 0; d < schema.dimensions.count; d++)
        for (unsigned i = 0; i < (d ? 1 : COUNT_OF(names)); i++) {
            snprintf(names[i], sizeof names[i], "%04u", i);
            must(list_push(&values[d], text_of(names[i]), &err));
        }
    struct build_options options = {.in_memory = true, .tier = TIER_MINUTE, .values = values};
    struct builder *builder;
    struct segment *segment;
    struct open_segment *opened;
    struct rows rows = rows_for(&schema);
    must(segment_files_open(fs_system(), directory.text, &schema, &options.files, &err));
    must(builder_start(&options, &builder, &err));
    for (uint32_t i = 0; i < count; i++) add_account(builder, &rows, i + 1, accounts[i]);
    must(builder_finish(builder, &segment, &err));

    must(segment_open(segment, &opened, &err));
    assert_int_equal(opened->rollup.entries, count + 1 - first);
    uint32_t cells = 0;
    for (uint32_t account = first; account <= count; account++) {
        assert_int_equal(open_segment_rolled_up_account(opened, account - first), account);
        cells += SLOTS * accounts[account - 1].countries;
    }
    assert_int_equal(opened->rollup.rows, cells);
    must(segment_close(opened, true, &err));

    segment_release(segment);
    builder_free(builder);
    rows_free(&rows);
    segment_files_close(options.files);
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) free(values[d].items);
    remove_tree(directory.text);
}

TEST(every_large_account_is_rolled_up_however_many_there_are) {
    struct account accounts[700];
    for (size_t i = 0; i < COUNT_OF(accounts); i++) accounts[i] = (struct account){10, 1};
    check_rollup(accounts, COUNT_OF(accounts), 1);
}

TEST(an_account_with_180000_cells_is_rolled_up) { check_rollup(&(struct account){6, 3000}, 1, 1); }

TEST(an_account_that_is_small_or_would_hardly_shrink_is_not) {
    check_rollup((struct account[]){{8, 1}, {2, 100}, {10, 1}}, 3, 3);
}

int main(void) {
    must(kernels_choose(NULL, &err));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_large_account_is_rolled_up_however_many_there_are),
        cmocka_unit_test(an_account_with_180000_cells_is_rolled_up),
        cmocka_unit_test(an_account_that_is_small_or_would_hardly_shrink_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
