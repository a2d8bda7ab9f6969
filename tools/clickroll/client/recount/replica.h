/* The calls that put one run on one server, for `clickroll recount`, `import` and `sync`: staging
 * it, adding its rows, and committing it. Each error names the server. */
#pragma once

#include "storage/base/threads/progress.h"
#include "storage/base/time/calendar.h"
#include "storage/model/schema.h"
#include "storage/model/tier.h"
#include "tools/clickroll/client/diff_pages.h"

enum { STATUS_EXPIRED = 410 }; /* retention has dropped what a request needs */

struct replica {
    struct client client;
    const char *run;             /* the id; borrowed */
    const struct schema *schema; /* borrowed; NULL if `erased` isn't needed */
    bool is_staged, is_committed, has_carried;
    char digest[17];   /* once it is committed; an earlier release gives none */
    size_t part_bytes; /* lowered if the node's limit is */
    /* The rows that the node has left out, since it has erased their account or ad. */
    uint64_t erased_rows, erased[MOST_MEASURES];
};

/* The caller calls client_close even after a failure. */
bool replica_open(struct replica *replica, const char *server, const char *run, struct error *err);

/* Calls the run's path plus `suffix`, and takes over `body`, which may be NULL. The caller frees
 * the reply; NULL after a failure. */
json_t *replica_ask(struct replica *replica, const char *method, const char *suffix, json_t *body,
                    struct error *err);

/* What a final run is staged with. The texts may be NULL. */
struct run_plan {
    struct span range;
    enum tier grain;
    const char *tz, *rules;
};

/* Fails if the run is there, but can never be in force again. */
bool replica_stage(struct replica *replica, const struct run_plan *plan, struct error *err);
/* Removes the run, which must be staged. */
bool replica_drop(struct replica *replica, struct error *err);
bool replica_add(struct replica *replica, struct text lines, struct error *err);
/* Adds the rows that the run of the same id has on another node. `measures` is a list with commas,
 * or NULL for all. */
bool replica_copy(struct replica *replica, struct client *source, const char *measures,
                  struct progress *progress, struct error *err);
/* Reads the run's diff against the stream. */
bool replica_diff(struct replica *replica, diff_page_reader *read, void *context,
                  struct error *err);
/* `totals` are of all that was sent. The caller must have judged the drift, since this waives the
 * node's own tolerance. */
bool replica_commit(struct replica *replica, const uint64_t *totals, bool force, struct error *err);
