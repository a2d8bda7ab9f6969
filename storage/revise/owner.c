#include "storage/revise/owner.h"

#include "storage/compact/flush.h"
#include "storage/segment/lookup.h"
#include "storage/segment/merge.h"

static bool find_keys(struct catalog *catalog, struct owner_move *move, struct refiling *refiling,
                      struct error *err) {
    uint32_t ad;
    if (!catalog_find(catalog, ID_AD, move->ids[ID_AD], &ad) ||
        !catalog_owner(catalog, ad, &refiling->from))
        return error_set(err, ERR_NOT_FOUND, "the stream has no rows of ad %s",
                         id_string(move->ids[ID_AD]).text);
    if (move->keeps[ID_ACCOUNT])
        move->ids[ID_ACCOUNT] = catalog_id(catalog, ID_ACCOUNT, refiling->from.account);
    if (move->keeps[ID_CAMPAIGN])
        move->ids[ID_CAMPAIGN] = catalog_id(catalog, ID_CAMPAIGN, refiling->from.campaign);
    refiling->to.ad = ad;
    return catalog_intern(catalog, ID_ACCOUNT, move->ids[ID_ACCOUNT], &refiling->to.account, err) &&
           catalog_intern(catalog, ID_CAMPAIGN, move->ids[ID_CAMPAIGN], &refiling->to.campaign,
                          err);
}

static bool refile(struct store *store, const struct shelved *item, const struct refiling *refiling,
                   struct stack_edit *edit, struct error *err) {
    const struct merge_order order = {
        .files = store->ledger.files, .inputs = &item->segment, .count = 1, .refiling = refiling};
    struct segment *output;
    bool found;
    return lookup_has_ad(item->segment, refiling->from, &found, err) &&
           (!found || (segments_merge(&order, &output, err) &&
                       stack_edit_add(edit, output, item->folded, err) &&
                       stack_edit_remove(edit, item->segment, err)));
}

/* Refiles the ad in the stream's files that aren't in `done`, and then puts them all there. */
static bool refile_new(struct store *store, struct stack *done, const struct refiling *refiling,
                       struct stack_edit *edit, struct error *err) {
    struct snapshot *snapshot = store_snapshot(store);
    bool ok = true;
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        const struct shelf *shelf = snapshot->stream.tiers[tier];
        for (size_t i = 0; ok && i < shelf->count; i++)
            ok = shelf_has(done->tiers[tier], shelf->items[i].segment) ||
                 refile(store, &shelf->items[i], refiling, edit, err);
    }
    stack_release(done);
    *done = stack_hold(&snapshot->stream);
    snapshot_release(snapshot);
    return ok;
}

/* Readers look under every key that an ad has had, so the catalog may change before the
 * snapshot. */
static bool commit(struct store *store, struct ad_key owner, struct change *change,
                   struct error *err) {
    struct catalog *catalog = store->ledger.catalog;
    const struct catalog_mark before = catalog_mark(catalog);
    const bool ok = catalog_place(catalog, owner, true, err) &&
                    ledger_commit(&store->ledger, change,
                                  &(struct progress){.catalog = catalog_mark(catalog)}, err);
    if (!ok) catalog_disown(catalog, before);
    return ok;
}

static bool move_files(struct store *store, const struct refiling *refiling, struct error *err) {
    struct change change = {0};
    struct stack done = stack_empty();
    bool ok = refile_new(store, &done, refiling, &change.stream, err);
    if (ok) {
        ok = flush_freeze(store, err) && refile_new(store, &done, refiling, &change.stream, err) &&
             commit(store, refiling->to, &change, err);
        flush_thaw(store);
    }
    stack_release(&done);
    change_free(&change);
    return ok;
}

bool owner_move(struct store *store, struct owner_move *move, struct error *err) {
    struct refiling refiling;
    chore_pause(&store->upkeep_chore);
    writer_pause(&store->writer);
    bool ok = find_keys(store->ledger.catalog, move, &refiling, err);
    writer_resume(&store->writer);
    ok = ok &&
         (ad_key_compare(refiling.from, refiling.to) == 0 || move_files(store, &refiling, err));
    chore_resume(&store->upkeep_chore);
    return ok;
}
