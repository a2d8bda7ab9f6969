#include "query/report/listing.h"

#include "query/profile_view.h"
#include "storage/base/first_items.h"
#include "storage/base/text/case_fold.h"

enum { KEYS_AT_ONCE = 64 };

struct candidate {
    struct id ids[ID_KINDS];
    struct ad_key key;
};

struct lister {
    const struct listing_spec *spec;
    struct profile_view view;
    struct first_items first; /* of candidates */
};

static int compare_candidates(const void *left, const void *right, void *context) {
    (void)context;
    const struct candidate *a = left, *b = right;
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        if (a->ids[kind].word != b->ids[kind].word) return id_compare(a->ids[kind], b->ids[kind]);
    return 0;
}

static bool wants(const struct lister *lister, enum id_kind kind) {
    return lister->spec->kinds >> kind & 1;
}

/* Whether all of an account's ids sort after the page. That spares most of them any lookup (bench:
 * reports). */
static bool is_past_page(const struct lister *lister, uint32_t account) {
    const struct candidate *bound = first_items_bound(&lister->first);
    return bound && id_compare(catalog_id(lister->view.catalog, ID_ACCOUNT, account),
                               bound->ids[ID_ACCOUNT]) > 0;
}

static bool offer(struct lister *lister, struct ad_key key, struct error *err) {
    if (!id_sets_allow_key(&lister->view.ids, key)) return true;
    const struct candidate *bound = first_items_bound(&lister->first);
    struct candidate candidate = {.key = key};
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        const struct id id = catalog_id(lister->view.catalog, kind, ad_key_ordinal(key, kind));
        /* Its campaign mostly puts an ad past the page, and its own id is then not looked up. */
        const int order = bound ? id_compare(id, bound->ids[kind]) : -1;
        if (order > 0 || id_is_erased(id)) return true;
        if (order < 0) bound = NULL;
        candidate.ids[kind] = id;
    }
    return first_items_offer(&lister->first, &candidate, err);
}

struct ad_key listed_key(const struct catalog *catalog, uint64_t profile_key) {
    const enum id_kind kind = profile_key_kind(profile_key);
    const uint32_t ordinal = profile_key_ordinal(profile_key);
    struct ad_key key = {.account = profile_key_account(profile_key),
                         .campaign = kind == ID_CAMPAIGN ? ordinal : 0,
                         .ad = kind == ID_AD ? ordinal : 0};
    if (kind == ID_AD) catalog_key_under(catalog, key.ad, key.account, &key);
    return key;
}

/* Finding an ad's campaign is two cache misses, and here those of many overlap (bench: reports). */
static bool offer_keys(struct lister *lister, const uint64_t *profile_keys, size_t count,
                       struct error *err) {
    struct ad_key keys[KEYS_AT_ONCE];
    for (size_t i = 0; i < count; i++) keys[i] = listed_key(lister->view.catalog, profile_keys[i]);
    for (size_t i = 0; i < count; i++)
        if (!offer(lister, keys[i], err)) return false;
    return true;
}

/* `only` is the one ordinal that is wanted, or 0 for any. */
static bool offer_profiles(struct lister *lister, enum id_kind kind, const char *name_part,
                           uint32_t only, struct error *err) {
    struct profile_walk walk = {.view = &lister->view, .kind = kind, .name_part = name_part};
    uint64_t keys[KEYS_AT_ONCE];
    size_t count = 0;
    for (struct profile_entry entry; profile_walk_next(&walk, &entry);) {
        if (only && profile_key_ordinal(entry.key) != only) continue;
        if (is_past_page(lister, walk.account))
            profile_walk_skip_account(&walk);
        else
            keys[count++] = entry.key;
        if (count < KEYS_AT_ONCE) continue;
        if (!offer_keys(lister, keys, count, err)) return false;
        count = 0;
    }
    return offer_keys(lister, keys, count, err);
}

/* A move takes all of the stream's rows along, so a former owner has none of them left. A key that
 * came from a run under another account than the owner's may be a mistake that was never committed,
 * which must not show that account the ad. */
static bool has_rows(const struct catalog *catalog, struct ad_key key, uint32_t position) {
    struct ad_key owner;
    return !catalog_owner(catalog, key.ad, &owner) || ad_key_compare(owner, key) == 0 ||
           (owner.account == key.account && !catalog_has_owned(catalog, position));
}

/* Offers the ids of that kind under which the ad has rows. */
static bool offer_ids_of_ad(struct lister *lister, enum id_kind kind, uint32_t ad, uint32_t only,
                            struct error *err) {
    const struct catalog *catalog = lister->view.catalog;
    struct ad_key key;
    for (uint32_t position = 0; catalog_next_key(catalog, ad, &position, &key);) {
        const uint32_t ordinal = ad_key_ordinal(key, kind);
        if (!ordinal || (only && ordinal != only) ||
            !id_sets_allow(&lister->view.ids, ID_ACCOUNT, key.account) ||
            is_past_page(lister, key.account))
            continue;
        if ((has_rows(catalog, key, position) ||
             (kind == ID_AD && profile_view_has(&lister->view, kind, key.account, ad))) &&
            !offer(lister, listed_key(catalog, profile_key(kind, key.account, ordinal)), err))
            return false;
    }
    return true;
}

/* Every ad that has a profile is in the catalog under that account, but a campaign or an account
 * may have a profile and no ad. */
static bool offer_ids(struct lister *lister, enum id_kind kind, uint32_t only, struct error *err) {
    if (kind == ID_AD && only) return offer_ids_of_ad(lister, kind, only, only, err);
    const uint32_t count = catalog_count(lister->view.catalog, ID_AD);
    bool ok = kind == ID_AD || offer_profiles(lister, kind, NULL, only, err);
    for (uint32_t ad = 1; ok && ad < count; ad++) ok = offer_ids_of_ad(lister, kind, ad, only, err);
    return ok;
}

static bool offer_matches(struct lister *lister, struct arena *texts, struct error *err) {
    struct text part = lister->spec->search;
    struct id id = {0};
    if (!text_fault(part, true) && !id_from_text(part, texts, &id, err)) return false;
    if (!case_fold(texts, &part, err)) return error_wrap(err, "q");
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++) {
        uint32_t ordinal;
        if (!wants(lister, kind)) continue;
        if (!offer_profiles(lister, kind, part.data, 0, err) ||
            (catalog_find(lister->view.catalog, kind, id, &ordinal) && ordinal &&
             !offer_ids(lister, kind, ordinal, err)))
            return false;
    }
    return true;
}

static bool offer_all(struct lister *lister, struct error *err) {
    struct arena texts = {0};
    bool ok = !lister->spec->search.data || offer_matches(lister, &texts, err);
    arena_free(&texts);
    for (enum id_kind kind = 0; ok && !lister->spec->search.data && kind < ID_KINDS; kind++)
        ok = !wants(lister, kind) || offer_ids(lister, kind, 0, err);
    return ok;
}

static bool list_page(struct lister *lister, struct profile_listing *out, struct error *err) {
    first_items_sort(&lister->first);
    const struct candidate *candidates = lister->first.items;
    for (size_t i = lister->spec->offset; i < lister->first.count; i++) {
        const struct ad_key key = candidates[i].key;
        struct listed_profile listed = {.kind = key.ad         ? ID_AD
                                                : key.campaign ? ID_CAMPAIGN
                                                               : ID_ACCOUNT};
        memcpy(listed.ids, candidates[i].ids, sizeof listed.ids);
        listed.profile = profile_view_get(&lister->view, listed.kind, key.account,
                                          ad_key_ordinal(key, listed.kind));
        if (!list_push(out, listed, err)) return false;
    }
    return true;
}

bool listing_make(const struct session *session, const struct listing_spec *spec,
                  struct profile_listing *out, struct error *err) {
    const uint64_t ids = catalog_count(store_catalog(session->engine->store), ID_AD) +
                         profiles_count(session->snapshot->profiles);
    if (ids * PROFILE_NS > effort_budget_ns(session->effort)) return effort_exceeded(err);
    struct lister lister = {.spec = spec,
                            .first = {.wanted = spec->offset + spec->limit,
                                      .item_size = sizeof(struct candidate),
                                      .compare = compare_candidates}};
    const bool ok = profile_view_open(&lister.view, session, &spec->filters, err) &&
                    offer_all(&lister, err) && list_page(&lister, out, err);
    profile_view_close(&lister.view);
    free(lister.first.items);
    return ok;
}
