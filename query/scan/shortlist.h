/* Narrows a top list over very many ads to the few that could be on it, so that most rows are never
 * read, and no sum is kept for most ads (bench: top_minute, top_5min_not_us, top_scan).
 * It is exact:
 *
 * - The Nth largest of any partial totals is a floor under the Nth largest total: the bar.
 * - Each read (a segment in the plan) has a share, and the shares add up to 1 at most. An ad that
 *   stays below its share of the bar in every read stays below the bar.
 * - An ad's sum and busiest slot, in a segment's directory, bound what any range and filter can
 *   leave of it there.
 *
 * Rounds go through the ads by that bound, largest first, so the bar is high before the crowd is
 * reached. The ads that are left are then summed in full, by one more scan. */
#pragma once

#include "query/plan/plan.h"
#include "storage/model/rows.h"

/* The rest starts zeroed. */
struct shortlist {
    const struct plan *plan;
    unsigned size; /* the N */
    uint64_t bar;
    uint64_t least, beyond; /* this round reads the ads whose bound is in [least, beyond) */
    const uint32_t *pages_by_width;
    unsigned width;         /* the rounds so far have gone down to bounds of this many bits, */
    uint64_t pages_reached; /* which so many pages have */
    struct rows candidates; /* an ad and a read's number, and its sum there */
};

/* A shortlist is exact only if each ad has one directory entry in a segment. In a merged day, an ad
 * may have one for each of its owners. Sets `suits` to false unless that can be ruled out. */
bool shortlist_suits(const struct plan *plan, bool *suits, struct error *err);
/* `pages[w]` is how many directory pages have a bound of w bits. It must outlive the rounds. */
void shortlist_first_round(struct shortlist *list, const uint32_t pages[65]);
/* An ad whose sum in this read is below this is of no interest. Safe from any thread in a round. */
uint64_t shortlist_threshold(const struct shortlist *list, const struct read *read);
/* Appends those of interest to one thread's `found`. Fails with ERR_TOO_LARGE once so many ads are
 * level that the list is no longer short. */
bool shortlist_offer(const struct shortlist *list, const struct read *read, const uint32_t *ads,
                     const uint64_t *sums, size_t count, struct rows *found, struct error *err);
/* Once all threads' finds are in `candidates`: raises the bar, and says if there is another round.
 */
bool shortlist_next_round(struct shortlist *list, bool *another, struct error *err);
/* The ads that are still in the running. The caller frees them. */
bool shortlist_ads(const struct shortlist *list, roaring_bitmap_t **ads, struct error *err);

static inline struct rows shortlist_no_candidates(void) {
    return (struct rows){.keys = 2, .measures = 1};
}
