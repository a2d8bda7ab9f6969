/* One node's part in a recount: its copy of the run. Each error names the node. */
#pragma once

#include "storage/base/calendar.h"
#include "storage/schema.h"
#include "tools/clickroll/client.h"

struct replica {
    struct client client;
    const char *run; /* the id; borrowed */
    bool is_committed;
    size_t part_bytes; /* lowered if the node's limit is */
};

/* The caller calls client_close even after a failure. */
bool replica_open(struct replica *replica, const char *server, const char *run, struct error *err);
/* Takes from the node the names that `wish` leaves open, and fails if the others differ. Sets
 * `is_known` to whether the token may ask. */
bool replica_settle_schema(struct replica *replica, struct schema_wish *wish, bool *is_known,
                           struct error *err);

/* `rules` may be NULL. */
bool replica_stage(struct replica *replica, struct span range, const char *rules,
                   struct error *err);
bool replica_add(struct replica *replica, struct text lines, struct error *err);
/* The run against the stream, which the caller frees; or NULL. */
json_t *replica_diff(struct replica *replica, struct error *err);
bool replica_commit(struct replica *replica, const struct schema *schema, const uint64_t *totals,
                    bool force, struct error *err);
/* Says on standard error if a run that was committed later lies over this one. */
bool replica_mention_successors(struct replica *replica, struct error *err);
