/* A profile: what is known of an account, a campaign or an ad besides its figures. Plain data,
 * whose texts are borrowed. */
#pragma once

#include "storage/model/id.h"

enum profile_field {
    PROFILE_NAME,
    PROFILE_ZONE,
    PROFILE_CURRENCY,
    PROFILE_DAILY_BUDGET,
    PROFILE_TOTAL_BUDGET,
    PROFILE_FIELDS,
};

enum { FIRST_BUDGET_FIELD = PROFILE_DAILY_BUDGET, LONGEST_PROFILE_NAME = 512 };

static inline bool profile_field_is_budget(unsigned field) { return field >= FIRST_BUDGET_FIELD; }
/* As rows and replies spell it. */
const char *profile_field_name(enum profile_field field);
/* Only an account has a zone and a currency, and only a campaign has budgets. */
bool profile_kind_has(enum id_kind kind, enum profile_field field);
/* What a row with these ids describes: the narrowest that it names. */
enum id_kind profile_kind_of(const struct row_ids *row);

/* `units` ÷ 10^`decimals`. It has its own decimals, since the measure that is spent may change. */
struct amount {
    uint64_t units;
    unsigned decimals;
};

/* Starts as {0}, which has no field. */
struct profile {
    unsigned present; /* a bit for each field */
    union profile_value {
        struct text text;
        struct amount amount; /* for a budget */
    } values[PROFILE_FIELDS];
};

static inline bool profile_has(const struct profile *profile, enum profile_field field) {
    return profile->present >> field & 1;
}

/* `data` is NULL if the profile lacks that field. */
static inline struct text profile_text(const struct profile *profile, enum profile_field field) {
    return profile_has(profile, field) ? profile->values[field].text : (struct text){0};
}

/* One row of POST /v1/profiles. A field that it neither has nor clears keeps its value. */
struct profile_update {
    struct profile given;
    unsigned cleared;        /* a bit for each field */
    struct text folded_name; /* see case_fold.h */
};

void profile_apply(struct profile *profile, const struct profile_update *update);

/* A byte with the bits of `present`, and then each field that is there: a text after its varint
 * size, or an amount as two varints, its units and its decimals. Equal profiles have equal bytes.
 */
void profile_encode(const struct profile *profile, struct buffer *out);
/* False if the bytes are no profile. It points into them. */
bool profile_decode(struct text bytes, struct profile *out);
