#include "storage/admit.h"

static bool names_other(const struct catalog *catalog, const struct row_ids *row, enum id_kind kind,
                        uint32_t owner) {
    return !id_is_null(row->ids[kind]) &&
           !id_equal(row->ids[kind], catalog_id(catalog, kind, owner));
}

static bool check_owner(const struct catalog *catalog, struct batch *batch,
                        const struct row_ids *row, struct ad_key owner) {
    enum id_kind kind = ID_ACCOUNT;
    if (!names_other(catalog, row, kind, owner.account)) {
        kind = ID_CAMPAIGN;
        if (!names_other(catalog, row, kind, owner.campaign)) return true;
    }
    const struct id_string ad = id_string(row->ids[ID_AD]);
    batch_reject(batch, row->line, REJECT_OWNER_CONFLICT,
                 "%s %s is not the owner of ad %s, which has account %s and campaign %s; to move "
                 "the ad, use PUT /v1/ads/%s/owner",
                 id_kind_name(kind), id_string(row->ids[kind]).text, ad.text,
                 id_string(catalog_id(catalog, ID_ACCOUNT, owner.account)).text,
                 id_string(catalog_id(catalog, ID_CAMPAIGN, owner.campaign)).text, ad.text);
    return false;
}

static bool adopt(struct catalog *catalog, const struct row_ids *row, struct ad_key *key,
                  struct error *err) {
    return catalog_intern(catalog, ID_ACCOUNT, row->ids[ID_ACCOUNT], &key->account, err) &&
           catalog_intern(catalog, ID_CAMPAIGN, row->ids[ID_CAMPAIGN], &key->campaign, err) &&
           catalog_place(catalog, *key, true, err);
}

bool admit_rows(struct catalog *catalog, struct batch *batch, struct error *err) {
    struct rows *rows = &batch->rows;
    uint8_t *admitted = allocate_raw(rows->count, 1, err);
    bool ok = admitted != NULL;
    for (size_t i = 0; ok && i < rows->count; i++) {
        const struct row_ids *row = &batch->ids.items[i];
        struct ad_key key = {0};
        admitted[i] = 1;
        ok = catalog_intern(catalog, ID_AD, row->ids[ID_AD], &key.ad, err);
        if (ok && catalog_owner(catalog, key.ad, &key))
            admitted[i] = check_owner(catalog, batch, row, key);
        else
            ok = ok && adopt(catalog, row, &key, err);
        rows->key[KEY_ACCOUNT][i] = key.account;
        rows->key[KEY_CAMPAIGN][i] = key.campaign;
        rows->key[KEY_AD][i] = key.ad;
    }
    if (ok) rows_keep(rows, admitted);
    batch->accepted = rows->count;
    free(admitted);
    return ok;
}
