/* The profiles that one caller may see. It is the only way from a reader's request to a profile,
 * and it is narrowed by session_enforce, as the rows of a query are. So a name, a zone or a budget
 * of another account is as if it weren't there. */
#pragma once

#include "query/engine.h"
#include "query/id_sets.h"

/* What it gives lives as long as the session's snapshot. */
struct profile_view {
    const struct catalog *catalog;
    struct id_sets ids;              /* the caller's accounts, and its filters */
    const struct profiles *profiles; /* not to be read but through the functions below */
};

/* The caller calls profile_view_close even after a failure. */
bool profile_view_open(struct profile_view *view, const struct session *session,
                       const struct filters *filters, struct error *err);
void profile_view_close(struct profile_view *view);

/* It has no field if there is none in view. */
struct profile profile_view_get(const struct profile_view *view, enum id_kind kind,
                                uint32_t account, uint32_t ordinal);
bool profile_view_has(const struct profile_view *view, enum id_kind kind, uint32_t account,
                      uint32_t ordinal);
/* Whether the view is of a single account. */
bool profile_view_sole_account(const struct profile_view *view, uint32_t *account);
/* The account that owns the ad or, if that isn't in view, the last in view that had it; else 0. */
uint32_t profile_view_account_of(const struct profile_view *view, uint32_t ad);

/* Steps through the profiles of one kind whose accounts are in view, in order of key. Set the first
 * three; the rest starts zeroed. */
struct profile_walk {
    const struct profile_view *view;
    enum id_kind kind;
    const char *name_part; /* if not NULL, only those whose folded name has this in it */

    bool has_begun;
    struct profile_scan scan;
    uint32_t account; /* of the last that it gave */
};

bool profile_walk_next(struct profile_walk *walk, struct profile_entry *out);
/* Passes over the other profiles of the last one's account. */
void profile_walk_skip_account(struct profile_walk *walk);
