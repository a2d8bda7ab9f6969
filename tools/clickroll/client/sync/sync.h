/* Gives one node what another has, and no topic carries. Each step can be taken twice. What is
 * done, or would be, is said on standard output, and what is left alone on standard error. */
#pragma once

#include "tools/clickroll/client/recount/replica.h"

/* Open the two; the counts start at 0. */
struct sync {
    struct client source;
    struct replica target;
    bool only_checks;
    struct progress *progress;     /* may be NULL */
    uint64_t changes;              /* that were made, or would be */
    uint64_t conflicts;            /* that were left alone */
    uint64_t unknown_ads;          /* of the source, which the target's stream lacks */
    uint64_t refused_profiles;     /* by the target, other than for an erasure */
    bool has_profiles;             /* the source has */
    bool target_predates_profiles; /* so it couldn't take them */
    int64_t backdated_to;          /* the target's finals have changed from this instant on; or 0 */
};

/* Final runs and their withdrawals. */
bool sync_runs(struct sync *sync, struct error *err);
/* Must come before sync_owners: the profile that an ad has under a former account may fix its owner
 * on the target, which sync_owners then puts right. */
bool sync_profiles(struct sync *sync, struct error *err);
/* The owners of the ads that both nodes have. */
bool sync_owners(struct sync *sync, struct error *err);

/* A route of the source that gives JSON Lines in pages, and the target's route that takes them. */
struct sync_listing {
    const char *source_path, *target_path;
    bool may_be_missing; /* from a source of an earlier release, which then has nothing to list */
    /* Reads the target's reply, whatever its status. The source's reply is still the page. */
    bool (*take_reply)(struct sync *sync, void *context, struct error *err);
    void *context;
};

/* Posts each page that isn't empty. One that is too large for the target is halved, and asked for
 * again. */
bool sync_pages(struct sync *sync, const struct sync_listing *listing, struct error *err);

/* Counts a change, and says what it is. `done` and `wanted` start the line, as "copied" and "copy".
 */
void sync_note_change(struct sync *sync, const char *done, const char *wanted, const char *format,
                      ...) PRINTF_LIKE(4);
