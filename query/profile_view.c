#include "query/profile_view.h"

bool profile_view_open(struct profile_view *view, const struct session *session,
                       const struct filters *filters, struct error *err) {
    *view = (struct profile_view){.catalog = store_catalog(session->engine->store),
                                  .profiles = session->snapshot->profiles};
    struct enforced_filters enforced = {0};
    const bool ok = session_enforce(session, filters, &enforced, err) &&
                    id_sets_narrow(&view->ids, &enforced.all, view->catalog, err);
    enforced_filters_free(&enforced);
    return ok;
}

void profile_view_close(struct profile_view *view) { id_sets_free(&view->ids); }

static bool is_in_view(const struct profile_view *view, uint32_t account) {
    return id_sets_allow(&view->ids, ID_ACCOUNT, account);
}

struct profile profile_view_get(const struct profile_view *view, enum id_kind kind,
                                uint32_t account, uint32_t ordinal) {
    return profiles_get(is_in_view(view, account) ? view->profiles : NULL,
                        profile_key(kind, account, ordinal));
}

bool profile_view_has(const struct profile_view *view, enum id_kind kind, uint32_t account,
                      uint32_t ordinal) {
    return is_in_view(view, account) &&
           profiles_find(view->profiles, profile_key(kind, account, ordinal),
                         &(struct profile_entry){0});
}

bool profile_view_sole_account(const struct profile_view *view, uint32_t *account) {
    const roaring_bitmap_t *accounts = view->ids.required[ID_ACCOUNT];
    if (!accounts || roaring_bitmap_get_cardinality(accounts) != 1) return false;
    *account = roaring_bitmap_minimum(accounts);
    return true;
}

uint32_t profile_view_account_of(const struct profile_view *view, uint32_t ad) {
    struct ad_key key;
    if (catalog_owner(view->catalog, ad, &key) && is_in_view(view, key.account)) return key.account;
    for (uint32_t position = 0; catalog_next_key(view->catalog, ad, &position, &key);)
        if (is_in_view(view, key.account)) return key.account;
    return 0;
}

/* Starts on the first stretch of accounts from `first` on that may be in view: all of them, or the
 * next that is required. */
static bool begin_accounts(struct profile_walk *walk, uint32_t first) {
    const roaring_bitmap_t *required = walk->view->ids.required[ID_ACCOUNT];
    uint32_t last = LARGEST_ORDINAL;
    if (required) {
        const uint64_t below = first ? roaring_bitmap_rank(required, first - 1) : 0;
        if (!roaring_bitmap_select(required, (uint32_t)below, &first)) return false;
        last = first;
    }
    walk->scan = profiles_scan_accounts(walk->view->profiles, walk->kind, first, last);
    walk->has_begun = true;
    return first <= last;
}

bool profile_walk_next(struct profile_walk *walk, struct profile_entry *out) {
    if (!walk->has_begun && !begin_accounts(walk, 0)) return false;
    for (;;) {
        if (walk->name_part ? profile_scan_search(&walk->scan, walk->name_part, out)
                            : profile_scan_next(&walk->scan, out)) {
            walk->account = profile_key_account(out->key);
            if (is_in_view(walk->view, walk->account)) return true;
            profile_walk_skip_account(walk);
        } else if (!begin_accounts(walk, profile_key_account(walk->scan.last_key) + 1)) {
            return false;
        }
    }
}

void profile_walk_skip_account(struct profile_walk *walk) {
    profile_scan_skip_to(&walk->scan, profile_key(walk->kind, walk->account, LARGEST_ORDINAL) + 1);
}
