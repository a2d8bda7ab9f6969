/* The calls that `clickroll recount` makes to one server. A recount uploads the same run (a set of
 * totals that is committed as a whole) to each server: it stages the run, adds the rows, checks the
 * diff, and commits. Each error names the server. */
#pragma once

#include "storage/base/time/calendar.h"
#include "tools/clickroll/client/diff_pages.h"
#include "tools/clickroll/node/config.h"

struct replica {
    struct client client;
    const char *run; /* the id; borrowed */
    bool is_committed;
    struct instant_text topic_as_of; /* empty unless it reads a topic */
    size_t part_bytes;               /* lowered if the node's limit is */
};

/* The caller calls client_close even after a failure. */
bool replica_open(struct replica *replica, const char *server, const char *run, struct error *err);
/* Takes from the node what `config` leaves open, and fails if their dimensions or measures differ.
 * Only an admin token can ask for that, so with any other there must be a config file. */
bool replica_settle_config(struct replica *replica, struct config *config, struct error *err);

/* `rules` may be NULL. Fails if the run is there, but can never be in force again. */
bool replica_stage(struct replica *replica, struct span range, const char *rules,
                   struct error *err);
bool replica_add(struct replica *replica, struct text lines, struct error *err);
/* Reads the run's diff against the stream. */
bool replica_diff(struct replica *replica, diff_page_reader *read, void *context,
                  struct error *err);
/* The caller must have judged the drift, since this waives the node's own tolerance. */
bool replica_commit(struct replica *replica, const struct schema *schema, const uint64_t *totals,
                    bool force, struct error *err);
