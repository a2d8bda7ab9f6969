/* Decides each ad's owner (its account and campaign) during a rollup. The store allows an ad only
 * one, but its clicks may disagree; the earliest click that names an owner wins. */
#pragma once

#include "ingest/clicks/rollup/packed.h"
#include "ingest/clicks/rollup/workers.h"

/* Starts as {0}. */
struct owners {
    struct interner ads;        /* their ids */
    struct interner claims;     /* a click's ad, account and campaign, still packed */
    LIST(struct claim) details; /* by claim */
    LIST(uint32_t) winners;     /* by ad: a claim */
    size_t held_bytes;
};

/* Takes the ids off `texts`, which lies in `body`, and gives the ad's number. */
bool owners_note(struct owners *owners, struct text body, struct text *texts, uint32_t *ad,
                 struct error *err);
/* By enum id_kind; empty for null. */
void owners_ids(const struct owners *owners, uint32_t ad, struct text ids[ID_KINDS]);
/* Reports the clicks that name another owner than their ad's. */
void owners_report(const struct owners *owners, struct remarks *remarks);
void owners_free(struct owners *owners);
