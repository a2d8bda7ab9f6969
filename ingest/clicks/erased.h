/* What an erasure (storage/store.h) means for raw clicks. An id that a click lacks is empty. */
#pragma once

#include "storage/catalog/catalog.h"

/* A number that rises with each erasure. */
uint64_t erasure_count(const struct catalog *catalog);
/* Whether an erasure keeps out a click with these ids. See catalog_bars. */
bool click_is_erased(const struct catalog *catalog, struct text account, struct text ad,
                     bool trusts_owner);
/* Whether the ad's clicks count under an account that isn't erased, and always have since it was
 * last new. */
bool ad_outlives_erasures(const struct catalog *catalog, struct text ad);
/* Whether the ad went with an erased account, and its id hasn't been used since. All its clicks
 * then counted under that account, whichever they named. */
bool ad_went_with_account(const struct catalog *catalog, struct text ad);
