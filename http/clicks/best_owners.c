#include "http/clicks/best_owners.h"

#include "query/dump/dump.h"

static void note_owners(const struct rows *rows, struct best_owners *owners) {
    for (size_t i = 0; i < rows->count; i++) {
        const struct ad_key key = rows_ad_key(rows, i);
        if (key.ad < owners->count && !owners->items[key.ad].ad && (key.account || key.campaign))
            owners->items[key.ad] = key;
    }
}

/* Where retention has dropped the figures, there are no owners to keep. */
bool best_owners_find(struct engine *engine, struct span range, struct best_owners *owners,
                      struct error *err) {
    struct snapshot *snapshot = store_snapshot(engine->store);
    const struct session session = {.engine = engine, .snapshot = snapshot};
    const bool is_whole_days = !(range.from % DAY_SECONDS || range.to % DAY_SECONDS);
    const struct dump_spec spec = {.range = range,
                                   .grain = is_whole_days ? TIER_DAY : GRAIN_STORED,
                                   .zone = zone_utc(),
                                   .source.kind = SOURCE_BEST,
                                   .measures =
                                       (1U << store_schema(engine->store)->measures.count) - 1};
    struct dump *dump = NULL;
    owners->count = catalog_count(store_catalog(engine->store), ID_AD);
    owners->items = allocate(owners->count, sizeof *owners->items, err);
    bool ok = owners->items && dump_open(&session, &spec, &dump, err);
    for (struct dump_rows part; ok && !dump_is_done(dump);)
        if ((ok = dump_next(dump, &part, err) && jobs_check(store_jobs(engine->store), err)))
            note_owners(&part.rows, owners);
    dump_close(dump);
    snapshot_release(snapshot);
    return ok || err->code == ERR_EXPIRED;
}

void best_owners_apply(const struct best_owners *owners, const struct catalog *catalog,
                       struct batch *batch) {
    for (size_t i = 0; i < batch->ids.count; i++) {
        struct id *ids = batch->ids.items[i].ids;
        uint32_t ad;
        if (!catalog_find(catalog, ID_AD, ids[ID_AD], &ad) || ad >= owners->count ||
            !owners->items[ad].ad) {
            if (catalog_has_erasures(catalog) &&
                catalog_bars(catalog, &batch->ids.items[i], false) &&
                !catalog_bars(catalog, &batch->ids.items[i], true))
                ids[ID_ACCOUNT] = (struct id){0};
            continue;
        }
        const struct id campaign = catalog_id(catalog, ID_CAMPAIGN, owners->items[ad].campaign);
        ids[ID_ACCOUNT] = catalog_id(catalog, ID_ACCOUNT, owners->items[ad].account);
        ids[ID_CAMPAIGN] = id_is_erased(campaign) ? (struct id){0} : campaign;
    }
}
