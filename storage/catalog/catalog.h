/* The dictionary of ids. It gives each account, campaign and ad a small dense number, its
 * ordinal, which is what segments store. It also records each ad's owner (its account and
 * campaign), and any earlier ones, so that a query can find an ad's rows without a search.
 *
 * It only grows, but for an erasure, which puts pseudonyms (id.h) in place of ids. One thread, the
 * writer, changes it; any thread may read it, without a lock. */
#pragma once

#include "storage/catalog/profiles.h"
#include "storage/model/ad_key.h"
#include "storage/model/id.h"

struct catalog;

bool catalog_create(struct catalog **out, struct error *err);
/* Accepts NULL. */
void catalog_free(struct catalog *catalog);

bool catalog_find(const struct catalog *catalog, enum id_kind kind, struct id id,
                  uint32_t *ordinal);
/* Lives as long as the catalog. Null for ordinal 0, and for one that was never given out. */
struct id catalog_id(const struct catalog *catalog, enum id_kind kind, uint32_t ordinal);
/* One more than the largest ordinal. */
uint32_t catalog_count(const struct catalog *catalog, enum id_kind kind);

/* How many ids of that kind are pseudonyms. */
uint32_t catalog_erased_count(const struct catalog *catalog, enum id_kind kind);
static inline bool catalog_has_erasures(const struct catalog *catalog) {
    return catalog_erased_count(catalog, ID_ACCOUNT) || catalog_erased_count(catalog, ID_AD);
}
/* Finds the account or ad, whether or not it has been erased. */
bool catalog_find_subject(const struct catalog *catalog, struct subject subject, uint32_t *ordinal);
/* Whether an ad with this id went with an account that was erased. */
bool catalog_had_ad(const struct catalog *catalog, struct text id);
/* Whether the account or ad with this id has been erased, and if so its ordinal. */
bool catalog_find_erased(const struct catalog *catalog, enum id_kind kind, struct text id,
                         uint32_t *ordinal);

/* Whether an erasure keeps out a row with these ids: because it names an erased account or ad, or
 * because the ad's owner is erased. If `trusts_owner`, as a final run does, the row's own account
 * counts and not the ad's. */
bool catalog_bars(const struct catalog *catalog, const struct row_ids *row, bool trusts_owner);

/* The key under which the stream's rows of `ad` are filed. False, with `key` untouched, if it has
 * none. */
bool catalog_owner(const struct catalog *catalog, uint32_t ad, struct ad_key *key);
/* Steps through every key under which rows of `ad` may ever have been filed. `*position` starts at
 * 0. */
bool catalog_next_key(const struct catalog *catalog, uint32_t ad, uint32_t *position,
                      struct ad_key *key);
/* The newest of those keys that has this account. False, with `key` untouched, if none has. */
bool catalog_key_under(const struct catalog *catalog, uint32_t ad, uint32_t account,
                       struct ad_key *key);
/* Whether the stream's rows have ever been filed under the key at a `position` of catalog_next_key.
 */
bool catalog_has_owned(const struct catalog *catalog, uint32_t position);
/* False unless all ads of `campaign` have always been under one account. */
bool catalog_sole_account(const struct catalog *catalog, uint32_t campaign, uint32_t *account);
/* The ad of the campaign's first placement; 0 if it has none. A thread other than the writer may
 * ask only about a campaign that has one. */
uint32_t catalog_first_ad(const struct catalog *catalog, uint32_t campaign);

/* The rest is for the writer, and the threads that it waits for. */

enum { CATALOG_RECOGNISED_ROWS = 128 };
/* The quick way to the stream's keys of up to that many rows. A key is {0} if the ad is new or has
 * another owner than the row names, and now and then for no such reason. Finding one is a chain of
 * cache misses, and here they overlap (bench: ingest). */
void catalog_recognise(const struct catalog *catalog, const struct row_ids *rows, size_t count,
                       struct ad_key *keys);

/* A hint that these ids will soon be interned. */
void catalog_prefetch(const struct catalog *catalog, const struct row_ids *row);
bool catalog_intern(struct catalog *catalog, enum id_kind kind, struct id id, uint32_t *ordinal,
                    struct error *err);
/* Notes that rows may be filed under `key` and, if `owns`, that the stream's are from now on. */
bool catalog_place(struct catalog *catalog, struct ad_key key, bool owns, struct error *err);

/* The pseudonyms that an erasure is about to give, by kind and in order of ordinal. Starts as {0}.
 */
struct renamings {
    LIST(struct id_renaming {
        uint64_t ordinal;
        struct id id;
    })
    lists[ID_KINDS];
};

/* Plans the erasure of one account or ad. An account takes with it the ads and the campaigns that
 * have never had another, by their rows or their `profiles`. The caller calls renamings_free even
 * after a failure. */
bool catalog_plan_erasure(struct catalog *catalog, const struct profiles *profiles,
                          enum id_kind kind, uint32_t ordinal, struct renamings *out,
                          struct error *err);
/* Carries that out. The catalog must not have changed since. */
void catalog_erase(struct catalog *catalog, const struct renamings *renamings);
void renamings_free(struct renamings *renamings);

/* How long the catalog was at some moment. */
struct catalog_mark {
    uint32_t ids[ID_KINDS], placements;
};

#define CATALOG_EMPTY ((struct catalog_mark){{1, 1, 1}, 1})

struct catalog_mark catalog_mark(const struct catalog *catalog);
bool catalog_mark_is_past(struct catalog_mark mark, struct catalog_mark other);
/* Takes back the ownerships given since `mark`, after the write that gave them has failed. */
void catalog_disown(struct catalog *catalog, struct catalog_mark mark);

/* One call of catalog_place. */
struct placing {
    struct ad_key key;
    bool same_account; /* as in the call before it for this campaign */
    bool owns;
};

/* They are numbered from 1, up to a mark's `placements`. Safe beside the writer. */
struct placing catalog_placing(const struct catalog *catalog, uint32_t number);
