/* The leading part of every row's sort key. With it, the rows of an account, a campaign or an ad
 * lie together in a segment. */
#pragma once

#include "storage/base/numbers.h"

/* An ad under an account and a campaign, as catalog ordinals. Segments are sorted by it. */
struct ad_key {
    uint32_t account, campaign, ad;
};

static inline int ad_key_compare(struct ad_key a, struct ad_key b) {
    int order =
        compare_u64((uint64_t)a.account << 32 | a.campaign, (uint64_t)b.account << 32 | b.campaign);
    return order ? order : compare_u64(a.ad, b.ad);
}
