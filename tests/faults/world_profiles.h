/* The simulated world's profiles: batches of them, their model, and the check of a store. */
#pragma once

#include "storage/store.h"

enum { ACCOUNTS = 3, ADS = 4 };
/* All accounts use the same ids for their campaigns, but for the last. */
enum { CAMPAIGNS = 3, OWN_CAMPAIGN = CAMPAIGNS - 1 };
/* What an account may have a profile of: itself, and then these. */
enum { FIRST_CAMPAIGN_SLOT = 1, FIRST_AD_SLOT = 1 + CAMPAIGNS, SLOTS = FIRST_AD_SLOT + ADS };

struct profile_place {
    uint8_t account, slot;
};

/* Each value is made from its number here. 0 is none. */
struct profile_numbers {
    uint16_t of[PROFILE_FIELDS];
};

struct profiles_model {
    struct profile_model {
        bool exists; /* even if every field has been cleared */
        struct profile_numbers fields;
    } of[1 + ACCOUNTS][SLOTS];
    uint8_t gone_campaigns; /* a bit for each account that has taken its own campaign with it */
};

struct profile_rows {
    unsigned count, barred; /* by an erasure, so that the store must reject them */
    struct profile_row {
        struct profile_place place;
        struct profile_numbers given;
        uint8_t cleared; /* a bit for each field */
    } items[ACCOUNTS * SLOTS];
};

struct model;
struct step;

/* A few rows that set, change and clear any fields. Some have the same place. */
void profiles_plan_edits(struct step *step, uint64_t *seed);
/* Makes every name long or, if many are, short. After one of each, with a flush after both, the
 * catalog's file is mostly stale. */
void profiles_plan_renaming(struct step *step, uint64_t *seed);
void profiles_plan_erasure(struct model *model, const struct step *step);

bool profiles_send(struct store *store, const struct profile_rows *rows, struct error *err);
/* Whether the snapshot has the model's profiles, and no others. If not, `err` says why. */
bool profiles_match(const struct catalog *catalog, const struct snapshot *snapshot,
                    const struct profiles_model *model, struct error *err);
