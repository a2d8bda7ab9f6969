#include "storage/revise/owner.h"

#include "storage/compact/flush.h"
#include "storage/segment/lookup.h"
#include "storage/segment/merge.h"

static bool find_keys(struct catalog *catalog, struct owner_move *move,
                      struct key_change *key_change, struct error *err) {
    uint32_t ad;
    if (!catalog_find(catalog, ID_AD, move->ids[ID_AD], &ad) ||
        !catalog_owner(catalog, ad, &key_change->from))
        return error_set(err, ERR_NOT_FOUND, "the stream has no rows of ad %s",
                         id_string(move->ids[ID_AD]).text);
    if (move->keeps[ID_ACCOUNT])
        move->ids[ID_ACCOUNT] = catalog_id(catalog, ID_ACCOUNT, key_change->from.account);
    if (move->keeps[ID_CAMPAIGN])
        move->ids[ID_CAMPAIGN] = catalog_id(catalog, ID_CAMPAIGN, key_change->from.campaign);
    key_change->to.ad = ad;
    return catalog_intern(catalog, ID_ACCOUNT, move->ids[ID_ACCOUNT], &key_change->to.account,
                          err) &&
           catalog_intern(catalog, ID_CAMPAIGN, move->ids[ID_CAMPAIGN], &key_change->to.campaign,
                          err);
}

static bool refile(struct store *store, const struct level_entry *item,
                   const struct key_change *key_change, struct levels_edit *edit,
                   struct error *err) {
    const struct merge_options options = {.files = store->versions.files,
                                          .inputs = &item->segment,
                                          .count = 1,
                                          .key_change = key_change};
    struct segment *output;
    bool found;
    return lookup_has_ad(item->segment, key_change->from, &found, err) &&
           (!found || (segments_merge(&options, &output, err) &&
                       levels_edit_add(edit, output, item->folded, err) &&
                       levels_edit_remove(edit, item->segment, err)));
}

/* Refiles the ad in the stream's files that aren't in `done`, and then puts them all there. */
static bool refile_new(struct store *store, struct levels *done,
                       const struct key_change *key_change, struct levels_edit *edit,
                       struct error *err) {
    struct snapshot *snapshot = store_snapshot(store);
    bool ok = true;
    for (enum tier tier = 0; tier < TIER_COUNT; tier++) {
        const struct level *level = snapshot->stream.tiers[tier];
        for (size_t i = 0; ok && i < level->count; i++)
            ok = level_has(done->tiers[tier], level->items[i].segment) ||
                 refile(store, &level->items[i], key_change, edit, err);
    }
    levels_release(done);
    *done = levels_hold(&snapshot->stream);
    snapshot_release(snapshot);
    return ok;
}

/* Readers look under every key that an ad has had, so the catalog may change before the
 * snapshot. */
static bool commit(struct store *store, struct ad_key owner, struct change *change,
                   struct error *err) {
    struct catalog *catalog = store->versions.catalog;
    const struct catalog_mark before = catalog_mark(catalog);
    const bool ok = catalog_place(catalog, owner, true, err) &&
                    versions_commit(&store->versions, change,
                                    &(struct commit_point){.catalog = catalog_mark(catalog)}, err);
    if (!ok) catalog_disown(catalog, before);
    return ok;
}

static bool move_files(struct store *store, const struct key_change *key_change,
                       struct error *err) {
    struct change change = {0};
    struct levels done = levels_empty();
    bool ok = refile_new(store, &done, key_change, &change.stream, err);
    if (ok) {
        ok = flush_freeze(store, err) &&
             refile_new(store, &done, key_change, &change.stream, err) &&
             commit(store, key_change->to, &change, err);
        flush_thaw(store);
    }
    levels_release(&done);
    change_free(&change);
    return ok;
}

bool owner_move(struct store *store, struct owner_move *move, struct error *err) {
    struct key_change key_change;
    periodic_task_pause(&store->compactor_task);
    writer_pause(&store->writer);
    bool ok = find_keys(store->versions.catalog, move, &key_change, err);
    writer_resume(&store->writer);
    ok = ok && (ad_key_compare(key_change.from, key_change.to) == 0 ||
                move_files(store, &key_change, err));
    periodic_task_resume(&store->compactor_task);
    return ok;
}
