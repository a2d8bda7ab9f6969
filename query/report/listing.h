/* Lists and searches the accounts, campaigns and ads that a caller may see, with their profiles.
 * Those that have rows and no profile are listed too. */
#pragma once

#include "query/engine.h"

struct listing_spec {
    unsigned kinds;         /* a bit for each id_kind */
    struct filters filters; /* on accounts and campaigns */
    struct text search;     /* any part of a name, or a whole id; `data` is NULL for all */
    uint64_t offset, limit;
};

/* The ids that are narrower than its kind are null. */
struct listed_profile {
    enum id_kind kind;
    struct id ids[ID_KINDS];
    struct profile profile; /* it lives as long as the session's snapshot */
};

/* Starts as {0}. The caller frees the items, even after a failure. */
struct profile_listing {
    struct listed_profile *items;
    size_t count, capacity;
};

/* In order of account, campaign and ad. */
bool listing_make(const struct session *session, const struct listing_spec *spec,
                  struct profile_listing *out, struct error *err);

/* The account and the campaign that a profile is listed under. */
struct ad_key listed_key(const struct catalog *catalog, uint64_t profile_key);
