#include "storage/catalog/catalog.h"

#include "storage/catalog/id_table.h"

/* A key that an ad's rows may be filed under. Those of one ad form a list, newest first. They are
 * numbered from 1, so 0 ends a list. */
struct placement {
    struct ad_key key;
    uint32_t older;
    bool same_account; /* as the placement of this campaign before it */
    atomic_bool owns;
};

struct campaign {
    _Atomic uint32_t account; /* of its newest placement */
    uint32_t first_ad;        /* 0 until it has one */
    atomic_bool shared;
};

/* All that a write needs to know of an ad, in one place, since each place is a cache miss
 * (bench: ingest). It is the writer's alone. The id is null if the owner must be looked for. */
struct known_ad {
    struct id id;
    uint32_t account, campaign;
};

struct catalog {
    struct id_table ids[ID_KINDS];
    struct stable_array newest_placements; /* by ad */
    struct stable_array known_ads;
    struct stable_array campaigns;
    struct stable_array placements;
    uint32_t placement_count;
    _Atomic uint32_t erased_counts[ID_KINDS];
};

static struct placement *placement_at(const struct catalog *catalog, uint32_t number) {
    return stable_item(&catalog->placements, number, sizeof(struct placement));
}

static _Atomic uint32_t *newest_placement(const struct catalog *catalog, uint32_t ad) {
    return stable_item(&catalog->newest_placements, ad, sizeof(uint32_t));
}

static struct known_ad *known_ad(const struct catalog *catalog, uint32_t ad) {
    return stable_item(&catalog->known_ads, ad, sizeof(struct known_ad));
}

static struct campaign *campaign_at(const struct catalog *catalog, uint32_t ordinal) {
    return stable_item(&catalog->campaigns, ordinal, sizeof(struct campaign));
}

/* What goes with the next id must exist before a reader can find that id. */
static bool reserve_next(struct catalog *catalog, enum id_kind kind, struct error *err) {
    uint32_t next = catalog_count(catalog, kind);
    if (kind == ID_AD)
        return stable_reserve(&catalog->newest_placements, next, sizeof next, err) &&
               stable_reserve(&catalog->known_ads, next, sizeof(struct known_ad), err);
    return kind == ID_ACCOUNT ||
           stable_reserve(&catalog->campaigns, next, sizeof(struct campaign), err);
}

bool catalog_create(struct catalog **out, struct error *err) {
    struct catalog *catalog = allocate(1, sizeof *catalog, err);
    if (!catalog) return false;
    catalog->placement_count = 1;
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        if (!id_table_init(&catalog->ids[kind], err) || !reserve_next(catalog, kind, err)) {
            catalog_free(catalog);
            return false;
        }
    }
    *out = catalog;
    return true;
}

void catalog_free(struct catalog *catalog) {
    if (!catalog) return;
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) id_table_free(&catalog->ids[kind]);
    stable_free(&catalog->newest_placements);
    stable_free(&catalog->known_ads);
    stable_free(&catalog->campaigns);
    stable_free(&catalog->placements);
    free(catalog);
}

bool catalog_find(const struct catalog *catalog, enum id_kind kind, struct id id,
                  uint32_t *ordinal) {
    return id_table_find(&catalog->ids[kind], id, ordinal);
}

struct id catalog_id(const struct catalog *catalog, enum id_kind kind, uint32_t ordinal) {
    return id_table_id(&catalog->ids[kind], ordinal < catalog_count(catalog, kind) ? ordinal : 0);
}

uint32_t catalog_count(const struct catalog *catalog, enum id_kind kind) {
    return id_table_count(&catalog->ids[kind]);
}

uint32_t catalog_erased_count(const struct catalog *catalog, enum id_kind kind) {
    return catalog->erased_counts[kind];
}

static bool find_pseudonym(const struct catalog *catalog, enum id_kind kind, const char *prefix,
                           struct text id, uint32_t *ordinal) {
    if (!catalog->erased_counts[kind] || !id.size) return false;
    const struct pseudonym pseudonym = pseudonym_of(prefix, id);
    return catalog_find(catalog, kind, pseudonym_id(&pseudonym), ordinal);
}

bool catalog_find_erased(const struct catalog *catalog, enum id_kind kind, struct text id,
                         uint32_t *ordinal) {
    return find_pseudonym(catalog, kind, PSEUDONYM_OF_ERASED, id, ordinal);
}

bool catalog_find_subject(const struct catalog *catalog, struct subject subject,
                          uint32_t *ordinal) {
    char digits[U64_DIGITS];
    return catalog_find(catalog, subject.kind, subject.id, ordinal) ||
           catalog_find_erased(catalog, subject.kind, id_text(subject.id, digits), ordinal);
}

bool catalog_had_ad(const struct catalog *catalog, struct text id) {
    return find_pseudonym(catalog, ID_AD, PSEUDONYM_OF_FORMER_AD, id, &(uint32_t){0});
}

bool catalog_owner(const struct catalog *catalog, uint32_t ad, struct ad_key *key) {
    for (uint32_t number = *newest_placement(catalog, ad); number;) {
        const struct placement *placement = placement_at(catalog, number);
        if (placement->owns) {
            *key = placement->key;
            return true;
        }
        number = placement->older;
    }
    return false;
}

bool catalog_next_key(const struct catalog *catalog, uint32_t ad, uint32_t *position,
                      struct ad_key *key) {
    *position =
        *position ? placement_at(catalog, *position)->older : *newest_placement(catalog, ad);
    if (*position) *key = placement_at(catalog, *position)->key;
    return *position != 0;
}

bool catalog_key_under(const struct catalog *catalog, uint32_t ad, uint32_t account,
                       struct ad_key *key) {
    struct ad_key other;
    bool found = catalog_owner(catalog, ad, &other) && other.account == account;
    for (uint32_t position = 0; !found && catalog_next_key(catalog, ad, &position, &other);)
        found = other.account == account;
    if (found) *key = other;
    return found;
}

bool catalog_has_owned(const struct catalog *catalog, uint32_t position) {
    return placement_at(catalog, position)->owns;
}

bool catalog_sole_account(const struct catalog *catalog, uint32_t campaign, uint32_t *account) {
    const struct campaign *entry = campaign_at(catalog, campaign);
    *account = entry->account;
    return !entry->shared;
}

uint32_t catalog_first_ad(const struct catalog *catalog, uint32_t campaign) {
    return campaign_at(catalog, campaign)->first_ad;
}

static inline bool is_or_omits(const struct catalog *catalog, enum id_kind kind, struct id named,
                               uint32_t ordinal) {
    return id_is_null(named) || id_equal(named, id_table_id(&catalog->ids[kind], ordinal));
}

void catalog_recognise(const struct catalog *catalog, const struct row_ids *rows, size_t count,
                       struct ad_key *keys) {
    uint32_t ads[CATALOG_RECOGNISED_ROWS];
    id_table_guess(&catalog->ids[ID_AD], rows, ID_AD, count, ads);
    for (size_t i = 0; i < count; i++) prefetch(known_ad(catalog, ads[i]));
    for (size_t i = 0; i < count; i++) {
        const struct known_ad *known = known_ad(catalog, ads[i]);
        keys[i] = id_equal(known->id, rows[i].ids[ID_AD])
                      ? (struct ad_key){known->account, known->campaign, ads[i]}
                      : (struct ad_key){0};
        id_table_prefetch_id(&catalog->ids[ID_CAMPAIGN], keys[i].campaign);
    }
    for (size_t i = 0; i < count; i++)
        if (!is_or_omits(catalog, ID_ACCOUNT, rows[i].ids[ID_ACCOUNT], keys[i].account) ||
            !is_or_omits(catalog, ID_CAMPAIGN, rows[i].ids[ID_CAMPAIGN], keys[i].campaign))
            keys[i] = (struct ad_key){0};
}

void catalog_prefetch(const struct catalog *catalog, const struct row_ids *row) {
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        id_table_prefetch(&catalog->ids[kind], row->ids[kind]);
}

bool catalog_intern(struct catalog *catalog, enum id_kind kind, struct id id, uint32_t *ordinal,
                    struct error *err) {
    const uint32_t next = catalog_count(catalog, kind);
    if (!reserve_next(catalog, kind, err) ||
        !id_table_intern(&catalog->ids[kind], id, ordinal, err))
        return false;
    if (*ordinal == next && id_is_erased(id)) catalog->erased_counts[kind]++;
    return true;
}

bool catalog_place(struct catalog *catalog, struct ad_key key, bool owns, struct error *err) {
    const uint32_t number = catalog->placement_count;
    if (!stable_reserve(&catalog->placements, number, sizeof(struct placement), err)) return false;
    struct campaign *campaign = campaign_at(catalog, key.campaign);
    const bool same_account = campaign->first_ad && campaign->account == key.account;
    if (!same_account) {
        /* This comes before the account, which a reader loads first. */
        atomic_store_explicit(&campaign->shared, campaign->first_ad != 0, memory_order_release);
        atomic_store_explicit(&campaign->account, key.account, memory_order_release);
        if (!campaign->first_ad) campaign->first_ad = key.ad;
    }
    _Atomic uint32_t *newest = newest_placement(catalog, key.ad);
    *placement_at(catalog, number) = (struct placement){key, *newest, same_account, owns};
    atomic_store_explicit(newest, number, memory_order_release);
    if (owns && id_is_erased(catalog_id(catalog, ID_ACCOUNT, key.account)))
        *known_ad(catalog, key.ad) = (struct known_ad){0};
    else if (owns)
        *known_ad(catalog, key.ad) = (struct known_ad){.id = catalog_id(catalog, ID_AD, key.ad),
                                                       .account = key.account,
                                                       .campaign = key.campaign};
    catalog->placement_count++;
    return true;
}

/* What only goes along with an account must not bar another that uses its id. Each pseudonym is
 * unique, so an ad that goes along for a second time gets that of its ordinal. */
static struct pseudonym choose_pseudonym(const struct catalog *catalog, enum id_kind kind,
                                         uint32_t ordinal, bool goes_along) {
    char digits[U64_DIGITS];
    const struct text id = id_text(catalog_id(catalog, kind, ordinal), digits);
    if (!goes_along) return pseudonym_of(PSEUDONYM_OF_ERASED, id);
    if (kind == ID_AD && !catalog_had_ad(catalog, id))
        return pseudonym_of(PSEUDONYM_OF_FORMER_AD, id);
    return pseudonym_of(PSEUDONYM_OF_ORDINAL, id_text(id_of_number(ordinal), digits));
}

static bool plan_renaming(struct catalog *catalog, enum id_kind kind, uint32_t ordinal,
                          bool goes_along, struct renamings *out, struct error *err) {
    if (id_is_erased(catalog_id(catalog, kind, ordinal))) return true;
    const struct pseudonym pseudonym = choose_pseudonym(catalog, kind, ordinal, goes_along);
    struct id_renaming renaming = {.ordinal = ordinal, .id = pseudonym_id(&pseudonym)};
    return id_table_reserve_renaming(&catalog->ids[kind], &renaming.id, err) &&
           list_push(&out->lists[kind], renaming, err);
}

static bool has_only_account(const struct catalog *catalog, uint32_t ad, uint32_t account) {
    struct ad_key key = {0};
    for (uint32_t position = 0; catalog_next_key(catalog, ad, &position, &key);)
        if (key.account != account) return false;
    return key.ad;
}

static bool plan_campaigns(struct catalog *catalog, const struct profiles *profiles,
                           uint32_t account, struct renamings *out, struct error *err) {
    enum { BY_ACCOUNT = 1, BY_OTHERS = 2 };
    const uint32_t count = catalog_count(catalog, ID_CAMPAIGN);
    uint8_t *users = allocate(count, sizeof *users, err);
    if (!users) return false;
    struct profile_scan scan = profiles_scan_accounts(profiles, ID_CAMPAIGN, 0, UINT32_MAX);
    for (struct profile_entry entry; profile_scan_next(&scan, &entry);)
        users[profile_key_ordinal(entry.key)] |=
            profile_key_account(entry.key) == account ? BY_ACCOUNT : BY_OTHERS;
    bool ok = true;
    for (uint32_t n = 1, sole; ok && n < count; n++) {
        if (catalog_first_ad(catalog, n))
            users[n] |=
                catalog_sole_account(catalog, n, &sole) && sole == account ? BY_ACCOUNT : BY_OTHERS;
        if (users[n] == BY_ACCOUNT) ok = plan_renaming(catalog, ID_CAMPAIGN, n, true, out, err);
    }
    free(users);
    return ok;
}

bool catalog_plan_erasure(struct catalog *catalog, const struct profiles *profiles,
                          enum id_kind kind, uint32_t ordinal, struct renamings *out,
                          struct error *err) {
    bool ok = plan_renaming(catalog, kind, ordinal, false, out, err);
    if (kind != ID_ACCOUNT) return ok;
    ok = ok && plan_campaigns(catalog, profiles, ordinal, out, err);
    for (uint32_t n = 1; ok && n < catalog_count(catalog, ID_AD); n++)
        if (has_only_account(catalog, n, ordinal))
            ok = plan_renaming(catalog, ID_AD, n, true, out, err);
    return ok;
}

void catalog_erase(struct catalog *catalog, const struct renamings *renamings) {
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        catalog->erased_counts[kind] += (uint32_t)renamings->lists[kind].count;
        for (size_t i = 0; i < renamings->lists[kind].count; i++) {
            const struct id_renaming *renaming = &renamings->lists[kind].items[i];
            id_table_rename(&catalog->ids[kind], (uint32_t)renaming->ordinal, renaming->id);
        }
    }
    /* A row of an erased ad or account must not be recognised, and so admitted without a check. */
    for (uint32_t ad = 1; ad < catalog_count(catalog, ID_AD); ad++) {
        struct known_ad *known = known_ad(catalog, ad);
        if (id_is_erased(catalog_id(catalog, ID_AD, ad)) ||
            id_is_erased(catalog_id(catalog, ID_ACCOUNT, known->account)))
            *known = (struct known_ad){0};
    }
}

void renamings_free(struct renamings *renamings) {
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) free(renamings->lists[kind].items);
}

struct catalog_mark catalog_mark(const struct catalog *catalog) {
    struct catalog_mark mark = {.placements = catalog->placement_count};
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        mark.ids[kind] = catalog_count(catalog, kind);
    return mark;
}

bool catalog_mark_is_past(struct catalog_mark mark, struct catalog_mark other) {
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        if (mark.ids[kind] > other.ids[kind]) return true;
    return mark.placements > other.placements;
}

void catalog_disown(struct catalog *catalog, struct catalog_mark mark) {
    for (uint32_t number = mark.placements; number < catalog->placement_count; number++) {
        struct placement *placement = placement_at(catalog, number);
        placement->owns = false;
        *known_ad(catalog, placement->key.ad) = (struct known_ad){0};
    }
}

struct placing catalog_placing(const struct catalog *catalog, uint32_t number) {
    const struct placement *placement = placement_at(catalog, number);
    return (struct placing){
        .key = placement->key, .same_account = placement->same_account, .owns = placement->owns};
}

static bool names_erased(const struct catalog *catalog, const struct row_ids *row,
                         enum id_kind kind) {
    char digits[U64_DIGITS];
    uint32_t ordinal;
    return catalog_erased_count(catalog, kind) &&
           !catalog_find(catalog, kind, row->ids[kind], &ordinal) &&
           catalog_find_erased(catalog, kind, id_text(row->ids[kind], digits), &ordinal);
}

/* An ad that once had another account outlives the erasure of its present one. Any other went with
 * it, and starts anew when a row names an account for it. */
static bool has_erased_owner(const struct catalog *catalog, const struct row_ids *row) {
    char digits[U64_DIGITS];
    struct ad_key key;
    if (catalog_find(catalog, ID_AD, row->ids[ID_AD], &key.ad) &&
        catalog_owner(catalog, key.ad, &key))
        return id_is_erased(catalog_id(catalog, ID_ACCOUNT, key.account));
    return id_is_null(row->ids[ID_ACCOUNT]) &&
           catalog_had_ad(catalog, id_text(row->ids[ID_AD], digits));
}

bool catalog_bars(const struct catalog *catalog, const struct row_ids *row, bool trusts_owner) {
    return names_erased(catalog, row, ID_ACCOUNT) || names_erased(catalog, row, ID_AD) ||
           (!trusts_owner && has_erased_owner(catalog, row));
}
