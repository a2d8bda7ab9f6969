/* All the profiles at one moment, sorted by key. A set never changes, so a snapshot can hold one
 * and read it without a lock. It is a list of small pages, and a new set shares every page that an
 * edit didn't touch. NULL is the empty set.
 *
 * A profile belongs to an account: campaign 81 of one account and campaign 81 of another each have
 * their own, and an ad that moves to another account leaves its name behind. */
#pragma once

#include "storage/model/profile.h"

/* A key is the kind × 2^60 + the account × 2^30 + the id, as catalog ordinals. So the profiles of
 * one kind and account lie together. The id of an account's own profile is the account. */
enum { KEY_ORDINAL_BITS = 30, LARGEST_ORDINAL = (1 << KEY_ORDINAL_BITS) - 1 };

static inline uint64_t profile_key(enum id_kind kind, uint32_t account, uint32_t ordinal) {
    return ((uint64_t)kind << KEY_ORDINAL_BITS | account) << KEY_ORDINAL_BITS | ordinal;
}
static inline enum id_kind profile_key_kind(uint64_t key) {
    return (enum id_kind)(key >> 2 * KEY_ORDINAL_BITS);
}
static inline uint32_t profile_key_account(uint64_t key) {
    return key >> KEY_ORDINAL_BITS & LARGEST_ORDINAL;
}
static inline uint32_t profile_key_ordinal(uint64_t key) { return key & LARGEST_ORDINAL; }

struct profile_entry {
    uint64_t key;
    struct text bytes;       /* see profile_encode; in an edit, `data` is NULL to remove it */
    struct text folded_name; /* see case_fold.h */
};

/* Entries to add, replace or remove, in any order. The last for each key counts. Starts as {0}. */
struct profile_edits {
    LIST(struct profile_entry) list;
    struct arena texts; /* for the owner's use */
};

void profile_edits_free(struct profile_edits *edits);

struct profiles;

struct profiles *profiles_hold(struct profiles *profiles);
void profiles_release(struct profiles *profiles);
/* Replaces the caller's reference with one to the edited set, and sorts the edits. A failure leaves
 * the reference as it was. */
bool profiles_apply(struct profiles **profiles, struct profile_edits *edits, struct error *err);

size_t profiles_count(const struct profiles *profiles);
/* About how many bytes it takes to store. */
uint64_t profiles_bytes(const struct profiles *profiles);

/* What follows lives as long as the set. */

bool profiles_find(const struct profiles *profiles, uint64_t key, struct profile_entry *out);
/* The same, decoded. It has no field if there is none. */
struct profile profiles_get(const struct profiles *profiles, uint64_t key);

/* Steps through the keys of a range, in order. */
struct profile_scan {
    const struct profiles *profiles;
    uint64_t last_key;
    size_t page;
    uint32_t index;
};

/* Both ends are included. */
struct profile_scan profiles_scan(const struct profiles *profiles, uint64_t first_key,
                                  uint64_t last_key);
/* Those of one kind, from the first of these accounts to the last. */
struct profile_scan profiles_scan_accounts(const struct profiles *profiles, enum id_kind kind,
                                           uint32_t first, uint32_t last);
bool profile_scan_next(struct profile_scan *scan, struct profile_entry *out);
/* The next whose folded name has `part` in it, which is folded too. */
bool profile_scan_search(struct profile_scan *scan, const char *part, struct profile_entry *out);
/* Passes over the keys below `key`. */
void profile_scan_skip_to(struct profile_scan *scan, uint64_t key);
/* The next that `before` lacks, or has otherwise. Pages that the two share cost nothing. */
bool profile_scan_next_changed(struct profile_scan *scan, const struct profiles *before,
                               struct profile_entry *out);
