/* Sets of profiles, held against a plain array. */
#include "storage/catalog/profiles.h"
#include "tests/unit.h"

/* Enough for a dozen pages. Keys have gaps between them, and rise with their index. */
enum { ACCOUNTS = 4, IDS = 250, KEYS = ID_KINDS * ACCOUNTS * IDS, VALUES = 300 };

/* The number of each key's value; 0 if it has none. */
struct model {
    uint16_t values[KEYS];
};

static char bytes[VALUES][16], names[VALUES][8];

static int make_values(void **state) {
    (void)state;
    for (unsigned value = 0; value < VALUES; value++) {
        snprintf(bytes[value], sizeof bytes[value], "%*u", (int)(value % 9), value);
        for (unsigned i = 0; i < value % 7; i++) names[value][i] = (char)('a' + random_below(3));
    }
    return 0;
}

static uint64_t key_at(size_t i) {
    return profile_key((enum id_kind)(i / IDS / ACCOUNTS), (uint32_t)(1 + i / IDS % ACCOUNTS),
                       (uint32_t)(2 + 2 * (i % IDS)));
}

static void add_edit(struct profile_edits *edits, struct model *model, size_t i, unsigned value) {
    struct profile_entry edit = {.key = key_at(i)};
    if (value) {
        edit.bytes = text_of(bytes[value]);
        edit.folded_name = text_of(names[value]);
    }
    must(list_push(&edits->list, edit, &err));
    model->values[i] = (uint16_t)value;
}

static void apply(struct profiles **profiles, struct profile_edits *edits) {
    must(profiles_apply(profiles, edits, &err));
    profile_edits_free(edits);
}

static void set_one(struct profiles **profiles, struct model *model, size_t i, unsigned value) {
    struct profile_edits edits = {0};
    add_edit(&edits, model, i, value);
    apply(profiles, &edits);
}

/* The edits are few or many, close or far apart, in order or not, and may repeat a key. */
static void edit_at_random(struct profiles **profiles, struct model *model) {
    const size_t first = random_below(KEYS), width = 1 + random_below(KEYS - first),
                 count = random_bits(random_below(13));
    const unsigned removals_in_four = random_below(5);
    const bool is_in_order = random_below(2);
    struct profile_edits edits = {0};
    for (size_t n = 0; n < count; n++)
        add_edit(&edits, model, first + (is_in_order ? n * width / count : random_below(width)),
                 random_below(4) < removals_in_four ? 0 : 1 + random_below(VALUES - 1));
    apply(profiles, &edits);
}

/* `i` is KEYS if nothing should have been found. */
static void check_entry(bool found, const struct profile_entry *entry, const struct model *model,
                        size_t i) {
    assert_int_equal(found, i < KEYS);
    if (!found) return;
    assert_int_equal(entry->key, key_at(i));
    assert_true(text_is(entry->bytes, bytes[model->values[i]]));
    assert_true(text_is(entry->folded_name, names[model->values[i]]));
}

/* The first index from `i` to `last` whose name has `part` in it; otherwise KEYS. */
static size_t next_in(const struct model *model, size_t i, size_t last, const char *part) {
    for (; i <= last; i++)
        if (model->values[i] && strstr(names[model->values[i]], part)) return i;
    return KEYS;
}

/* Returns how many there were. */
static size_t check_scan(struct profile_scan scan, const struct model *model, size_t first,
                         size_t last) {
    for (size_t i = first, count = 0;; i++, count++) {
        struct profile_entry entry;
        i = next_in(model, i, last, "");
        check_entry(profile_scan_next(&scan, &entry), &entry, model, i);
        if (i == KEYS) return count;
    }
}

static void check_all(const struct profiles *profiles, const struct model *model) {
    assert_int_equal(profiles_count(profiles),
                     check_scan(profiles_scan(profiles, 0, UINT64_MAX), model, 0, KEYS - 1));
    uint64_t size = 0;
    for (size_t i = 0; i < KEYS; i++) {
        const unsigned value = model->values[i];
        struct profile_entry entry;
        check_entry(profiles_find(profiles, key_at(i), &entry), &entry, model, value ? i : KEYS);
        assert_false(profiles_find(profiles, key_at(i) + 1, &entry));
        size += value ? strlen(bytes[value]) + strlen(names[value]) + 1 : 0;
    }
    assert_int_equal(profiles_bytes(profiles), size);
}

TEST(edits_make_a_new_set_and_leave_the_old_ones_alone) {
    enum { KEPT = 4 };
    static struct model model, old_models[KEPT];
    struct profiles *profiles = NULL, *old[KEPT] = {0};
    for (unsigned round = 0; round < 150; round++) {
        const unsigned slot = random_below(KEPT);
        check_all(old[slot], &old_models[slot]);
        profiles_release(old[slot]);
        old[slot] = profiles_hold(profiles);
        old_models[slot] = model;
        edit_at_random(&profiles, &model);
        check_all(profiles, &model);
    }
    for (unsigned slot = 0; slot < KEPT; slot++) profiles_release(old[slot]);
    profiles_release(profiles);
}

TEST(pages_split_and_vanish_one_key_at_a_time) {
    enum { COUNT = 700 };
    static const size_t strides[] = {1, COUNT - 1, 333}; /* up, down, and all over */
    for (size_t s = 0; s < COUNT_OF(strides); s++) {
        struct model model = {0};
        struct profiles *profiles = NULL;
        for (size_t n = 0; n < (size_t)2 * COUNT; n++) {
            set_one(&profiles, &model, n * strides[s] % COUNT,
                    n < COUNT ? 1 + (unsigned)n % 200 : 0);
            check_scan(profiles_scan(profiles, 0, UINT64_MAX), &model, 0, COUNT - 1);
            if (n % 128 == 0) check_all(profiles, &model);
        }
        check_all(profiles, &model);
        set_one(&profiles, &model, 5, 7);
        check_all(profiles, &model);
        profiles_release(profiles);
    }
}

/* Its ends are keys, or lie just outside them. Skips may be short, long or backwards. */
static void walk_at_random(const struct profiles *profiles, const struct model *model) {
    /* The longer ones would match across two names, if nothing kept those apart. */
    static const char *const parts[] = {"", "a", "cb", "abc", "bbaa", "cabcab", "x"};
    size_t i = random_below(KEYS);
    const size_t last = i + random_below(KEYS - i);
    struct profile_scan scan =
        profiles_scan(profiles, key_at(i) - random_below(2), key_at(last) + random_below(2));
    for (; i < KEYS; i++) {
        if (random_below(4) == 0) {
            const size_t near = i - min_u64(i, 3) + random_bits(random_below(10)),
                         target = min_u64(near, KEYS - 1);
            profile_scan_skip_to(&scan, key_at(target) - random_below(2));
            i = max_u64(i, target);
        }
        const char *part = random_below(4) ? NULL : parts[random_below(COUNT_OF(parts))];
        struct profile_entry entry;
        i = next_in(model, i, last, part ? part : "");
        check_entry(part ? profile_scan_search(&scan, part, &entry)
                         : profile_scan_next(&scan, &entry),
                    &entry, model, i);
    }
}

TEST(a_scan_may_step_skip_and_search_in_any_order) {
    struct model model = {0};
    struct profiles *profiles = NULL;
    for (unsigned round = 0; round < 100; round++) {
        for (unsigned walk = 0; walk < 50; walk++) walk_at_random(profiles, &model);
        const size_t kind = random_below(ID_KINDS), first = random_below(ACCOUNTS),
                     start = (kind * ACCOUNTS + first) * IDS;
        const uint32_t account = (uint32_t)first + 1;
        check_scan(profiles_scan_accounts(profiles, (enum id_kind)kind, account, account), &model,
                   start, start + IDS - 1);
        check_scan(profiles_scan_accounts(profiles, (enum id_kind)kind, account, UINT32_MAX),
                   &model, start, (kind + 1) * ACCOUNTS * IDS - 1);
        edit_at_random(&profiles, &model);
    }
    profiles_release(profiles);
}

TEST(a_scan_for_changes_finds_what_is_new_or_different) {
    struct model model = {0};
    struct profiles *profiles = NULL;
    for (unsigned round = 0; round < 150; round++) {
        const struct model old = model;
        struct profiles *before = profiles_hold(profiles);
        for (unsigned edits = random_below(3); edits > 0; edits--)
            edit_at_random(&profiles, &model);
        struct profile_scan scan = profiles_scan(profiles, 0, UINT64_MAX);
        for (size_t i = 0; i <= KEYS; i++) {
            struct profile_entry entry;
            if (i == KEYS || (model.values[i] && model.values[i] != old.values[i]))
                check_entry(profile_scan_next_changed(&scan, before, &entry), &entry, &model, i);
        }
        profiles_release(before);
    }
    profiles_release(profiles);
}

TEST(a_key_holds_the_largest_ordinals) {
    const uint64_t key = profile_key(ID_AD, LARGEST_ORDINAL, LARGEST_ORDINAL - 1);
    assert_int_equal(profile_key_kind(key), ID_AD);
    assert_int_equal(profile_key_account(key), LARGEST_ORDINAL);
    assert_int_equal(profile_key_ordinal(key), LARGEST_ORDINAL - 1);
    assert_int_equal(profiles_get(NULL, key).present, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(edits_make_a_new_set_and_leave_the_old_ones_alone),
        cmocka_unit_test(pages_split_and_vanish_one_key_at_a_time),
        cmocka_unit_test(a_scan_may_step_skip_and_search_in_any_order),
        cmocka_unit_test(a_scan_for_changes_finds_what_is_new_or_different),
        cmocka_unit_test(a_key_holds_the_largest_ordinals),
    };
    return cmocka_run_group_tests(tests, make_values, NULL);
}
