/* The leading part of every row's sort key. With it, the rows of an account, a campaign or an ad
 * lie together in a segment. */
#pragma once

#include "storage/base/numbers.h"
#include "storage/model/id.h"

/* An ad under an account and a campaign, as catalog ordinals. Segments are sorted by it. */
struct ad_key {
    uint32_t account, campaign, ad;
};

static inline uint32_t ad_key_ordinal(struct ad_key key, enum id_kind kind) {
    return kind == ID_ACCOUNT ? key.account : kind == ID_CAMPAIGN ? key.campaign : key.ad;
}

static inline int ad_key_compare(struct ad_key a, struct ad_key b) {
    int order =
        compare_u64((uint64_t)a.account << 32 | a.campaign, (uint64_t)b.account << 32 | b.campaign);
    return order ? order : compare_u64(a.ad, b.ad);
}

/* The account or the ad whose rows are being erased. {0} is none. */
struct erased_key {
    bool is_account;
    uint32_t ordinal;
};

static inline bool erased_key_matches(struct erased_key erased, struct ad_key key) {
    return erased.ordinal && erased.ordinal == (erased.is_account ? key.account : key.ad);
}
