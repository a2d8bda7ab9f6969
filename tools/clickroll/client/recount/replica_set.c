#include "tools/clickroll/client/recount/replica_set.h"

#include "tools/clickroll/client/node_config.h"

#include <inttypes.h>
#include <stdio.h>

enum { SEND_BYTES = 16 << 20 };

bool replica_set_open(struct replica_set *set, const char *const *servers, size_t count,
                      struct config *config, int64_t needed, struct error *err) {
    for (size_t i = 0; i < count; i++) {
        struct replica *node = &set->nodes[set->count++];
        struct instant_text topic_as_of;
        if (!replica_open(node, servers[i], set->run, err) ||
            !node_settle_config(&node->client, config, &topic_as_of, err))
            return false;
        node->schema = config->rules.schema;
        if (*topic_as_of.text && strcmp(topic_as_of.text, instant_utc(needed).text) < 0)
            complain("warning: the stream of %s has only reached %s; if its job is behind, so is "
                     "the archive",
                     node->client.server, topic_as_of.text);
    }
    return true;
}

void replica_set_close(struct replica_set *set) {
    for (size_t i = 0; i < set->count; i++) client_close(&set->nodes[i].client);
    buffer_free(&set->lines);
}

bool replica_set_stage(struct replica_set *set, const struct run_plan *plan, struct error *err) {
    for (size_t i = 0; i < set->count; i++)
        if (!replica_stage(&set->nodes[i], plan, err)) return false;
    return true;
}

static bool send_lines(struct replica_set *set, struct error *err) {
    for (struct replica *node = set->nodes; node < set->nodes + set->count; node++)
        if (!node->is_committed && !replica_add(node, buffer_text(&set->lines), err)) return false;
    set->lines.size = 0;
    return true;
}

static bool take_lines(void *context, struct text lines, struct error *err) {
    struct replica_set *set = context;
    buffer_add_text(&set->lines, lines);
    return buffer_check(&set->lines, err) && (set->lines.size < SEND_BYTES || send_lines(set, err));
}

bool replica_set_fill(struct replica_set *set, struct click_job *job, struct error *err) {
    return click_job_write(job, take_lines, set, err) && send_lines(set, err);
}

void replica_set_report_erased(const struct replica_set *set) {
    for (const struct replica *node = set->nodes; node < set->nodes + set->count; node++)
        if (node->erased_rows)
            complain("%s has left out %" PRIu64 " clicks of accounts or ads that it has erased",
                     node->client.server,
                     node->erased[MEASURE_VALID] + node->erased[MEASURE_INVALID]);
}

/* The input is the same, but each node may have carried its own figures, or erased some. */
static bool check_equal(const struct replica_set *set, struct error *err) {
    const struct replica *first = set->nodes;
    for (const struct replica *node = first + 1; node < first + set->count; node++)
        if (*first->digest && *node->digest && strcmp(first->digest, node->digest) != 0)
            return error_set(
                err, ERR_MISMATCH,
                "run %s has other rows on %s than on %s. Erase on both what either has "
                "erased, and then recount on both with other --rules",
                set->run, node->client.server, first->client.server);
    return true;
}

bool replica_set_commit(struct replica_set *set, const uint64_t *totals, bool force,
                        struct error *err) {
    for (struct replica *node = set->nodes; node < set->nodes + set->count; node++) {
        const bool was_committed = node->is_committed;
        if (!was_committed && !replica_commit(node, totals, force, err)) return false;
        printf("%s: run %s %s\n", node->client.server, set->run,
               was_committed ? "was committed already" : "is committed");
    }
    return check_equal(set, err);
}

void replica_set_drop(struct replica_set *set) {
    struct error err;
    for (struct replica *node = set->nodes; node < set->nodes + set->count; node++)
        if (node->is_staged && !replica_drop(node, &err))
            complain("warning: run %s may still be staged: %s", set->run, err.message);
}
