#include "ingest/clicks/erased.h"

uint64_t erasure_count(const struct catalog *catalog) {
    return (uint64_t)catalog_erased_count(catalog, ID_ACCOUNT) +
           catalog_erased_count(catalog, ID_AD);
}

bool click_is_erased(const struct catalog *catalog, struct text account, struct text ad,
                     bool trusts_owner) {
    if (!catalog_has_erasures(catalog)) return false;
    _Alignas(2) uint8_t rooms[2][2 + LONGEST_VALUE];
    const struct row_ids row = {
        .ids = {[ID_ACCOUNT] = id_in_room(account, rooms[0]), [ID_AD] = id_in_room(ad, rooms[1])}};
    return catalog_bars(catalog, &row, trusts_owner);
}

bool ad_outlives_erasures(const struct catalog *catalog, struct text ad) {
    _Alignas(2) uint8_t room[1 + LONGEST_VALUE];
    struct ad_key key;
    return catalog_find(catalog, ID_AD, id_in_room(ad, room), &key.ad) &&
           catalog_owner(catalog, key.ad, &key) && key.account &&
           !id_is_erased(catalog_id(catalog, ID_ACCOUNT, key.account)) &&
           !catalog_had_ad(catalog, ad);
}

bool ad_went_with_account(const struct catalog *catalog, struct text ad) {
    _Alignas(2) uint8_t room[1 + LONGEST_VALUE];
    return ad.size && ad.size <= LONGEST_VALUE &&
           !catalog_find(catalog, ID_AD, id_in_room(ad, room), &(uint32_t){0}) &&
           catalog_had_ad(catalog, ad);
}
