#include "storage/durable/catalog_record.h"
#include "storage/kernels/kernels.h"
#include "tests/unit.h"

/* Numbers of every width, texts, and now and then one that has come before. */
static uint32_t intern_random(struct catalog *catalog, enum id_kind kind) {
    char text[32];
    snprintf(text, sizeof text, "%s%llu", random_below(4) ? "" : "é-",
             (unsigned long long)random_bits(random_below(65)));
    struct arena arena = {0};
    struct id id;
    uint32_t ordinal;
    must(id_from_text(text_of(text), &arena, &id, &err));
    must(catalog_intern(catalog, kind, id, &ordinal, &err));
    arena_free(&arena);
    return ordinal;
}

static void grow(struct catalog *catalog, unsigned ads) {
    struct ad_key key = {0};
    for (unsigned i = 0; i < ads; i++) {
        if (!random_below(9)) key.account = intern_random(catalog, ID_ACCOUNT);
        if (!random_below(3)) key.campaign = intern_random(catalog, ID_CAMPAIGN);
        key.ad = intern_random(catalog, ID_AD);
        /* A write that fails may leave an ad with no placement. */
        if (random_below(20)) must(catalog_place(catalog, key, random_below(5) > 0, &err));
        if (!random_below(20)) key.campaign = random_below(catalog_count(catalog, ID_CAMPAIGN));
    }
}

static bool copy(const struct catalog *from, struct catalog_mark since, struct catalog *to,
                 size_t bytes_cut) {
    struct buffer bytes = {0};
    catalog_encode(from, since, catalog_mark(from), &bytes);
    must(buffer_check(&bytes, &err));
    struct cursor in = cursor_over((struct text){buffer_text(&bytes).data, bytes.size - bytes_cut});
    const bool ok = catalog_decode(to, &in, &err) && !in.failed;
    buffer_free(&bytes);
    return ok;
}

static void check_equal(const struct catalog *a, const struct catalog *b) {
    const struct catalog_mark mark = catalog_mark(a), other = catalog_mark(b);
    assert_memory_equal(&mark, &other, sizeof mark);
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        for (uint32_t i = 1; i < mark.ids[kind]; i++)
            assert_true(id_equal(catalog_id(a, kind, i), catalog_id(b, kind, i)));
    for (uint32_t i = 1; i < mark.placements; i++) {
        const struct placing x = catalog_placing(a, i), y = catalog_placing(b, i);
        assert_int_equal(ad_key_compare(x.key, y.key), 0);
        assert_int_equal(x.owns, y.owns);
    }
}

TEST(stretches_that_overlap_rebuild_the_catalog) {
    static const unsigned sizes[] = {0, 1, 255, 256, 257, 0, 3000, 2};
    struct catalog *catalog, *rebuilt;
    must(catalog_create(&catalog, &err));
    must(catalog_create(&rebuilt, &err));
    struct catalog_mark since = CATALOG_EMPTY;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        grow(catalog, sizes[i]);
        must(copy(catalog, since, rebuilt, 0));
        check_equal(catalog, rebuilt);
        if (i % 2) since = catalog_mark(catalog);
    }
    catalog_free(catalog);
    catalog_free(rebuilt);
}

TEST(the_ads_of_a_campaign_are_stored_as_small_steps_however_they_are_mixed) {
    enum { CAMPAIGNS = 64, ADS = 6400 };
    struct catalog *catalog, *rebuilt;
    must(catalog_create(&catalog, &err));
    must(catalog_create(&rebuilt, &err));
    for (uint64_t i = 0; i < ADS; i++) {
        struct ad_key key = {0};
        const uint64_t campaign = i % CAMPAIGNS, ad = (mix_bits(campaign) >> 2) + i / CAMPAIGNS;
        must(catalog_intern(catalog, ID_CAMPAIGN, id_of_number(campaign), &key.campaign, &err));
        must(catalog_intern(catalog, ID_AD, id_of_number(ad), &key.ad, &err));
        must(catalog_place(catalog, key, true, &err));
    }
    struct buffer bytes = {0};
    catalog_encode(catalog, CATALOG_EMPTY, catalog_mark(catalog), &bytes);
    assert_true(bytes.size < ADS);
    must(copy(catalog, CATALOG_EMPTY, rebuilt, 0));
    check_equal(catalog, rebuilt);
    buffer_free(&bytes);
    catalog_free(catalog);
    catalog_free(rebuilt);
}

TEST(a_stretch_that_is_cut_short_is_refused) {
    struct catalog *catalog, *rebuilt;
    must(catalog_create(&catalog, &err));
    must(catalog_create(&rebuilt, &err));
    grow(catalog, 300);
    for (size_t cut = 1; cut < 200; cut++) assert_false(copy(catalog, CATALOG_EMPTY, rebuilt, cut));
    catalog_free(catalog);
    catalog_free(rebuilt);
}

int main(void) {
    must(kernels_choose(NULL, &err));
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stretches_that_overlap_rebuild_the_catalog),
        cmocka_unit_test(the_ads_of_a_campaign_are_stored_as_small_steps_however_they_are_mixed),
        cmocka_unit_test(a_stretch_that_is_cut_short_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
