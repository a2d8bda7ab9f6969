#include "tools/clickroll/replica.h"

#include "storage/base/fs.h"
#include "storage/base/instant.h"
#include "tools/clickroll/command.h"

enum { LARGEST_PART_BYTES = 32 << 20 };

static bool name_node(const struct replica *replica, struct error *err) {
    return strstr(err->message, replica->client.server)
               ? false
               : error_wrap(err, "%s", replica->client.server);
}

/* Takes over `body`. */
static json_t *ask(struct replica *replica, const char *method, const char *suffix, json_t *body,
                   struct error *err) {
    json_t *reply = client_ask(&replica->client, method,
                               path_format("/v1/runs/%s%s", replica->run, suffix).text, body, err);
    json_decref(body);
    if (!reply) name_node(replica, err);
    return reply;
}

bool replica_open(struct replica *replica, const char *server, const char *run, struct error *err) {
    *replica = (struct replica){.run = run, .part_bytes = LARGEST_PART_BYTES};
    return client_open(&replica->client, server, err);
}

static bool read_names(json_t *list, struct names *names, struct error *err) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!names_add(names, json_text(json_array_get(list, i)), err)) return false;
    return true;
}

static bool are_same(const struct names *a, const struct names *b) {
    for (unsigned i = 0; i < a->count; i++)
        if (names_find(b, text_of(a->items[i])) < 0) return false;
    return a->count == b->count;
}

bool replica_settle_schema(struct replica *replica, struct schema_wish *wish, bool *is_known,
                           struct error *err) {
    json_t *status = client_ask(&replica->client, "GET", "/v1/status", NULL, err);
    *is_known = status != NULL;
    if (!status) return replica->client.status == 403 || name_node(replica, err);
    struct schema theirs = {0};
    const bool ok = read_names(json_object_get(status, "dimensions"), &theirs.dimensions, err) &&
                    read_names(json_object_get(status, "measures"), &theirs.measures, err);
    json_decref(status);
    if (!ok) return name_node(replica, err);
    if (!wish->names_dimensions) wish->schema.dimensions = theirs.dimensions;
    if (!wish->names_measures) wish->schema.measures = theirs.measures;
    wish->names_dimensions = wish->names_measures = true;
    return (are_same(&wish->schema.dimensions, &theirs.dimensions) &&
            are_same(&wish->schema.measures, &theirs.measures)) ||
           error_set(err, ERR_INVALID,
                     "%s has other dimensions or measures than the config, or than another node",
                     replica->client.server);
}

bool replica_stage(struct replica *replica, struct span range, const char *rules,
                   struct error *err) {
    json_t *spec = json_pack("{s:s, s:s, s:s?}", "from", instant_utc(range.from).text, "to",
                             instant_utc(range.to).text, "rules", rules);
    if (!spec) return error_set(err, ERR_INVALID, "--rules is not UTF-8");
    json_t *run = ask(replica, "PUT", "", spec, err);
    const struct text state = json_text(json_object_get(run, "state"));
    const bool is_withdrawn = text_is(state, "withdrawn");
    replica->is_committed = text_is(state, "committed");
    json_decref(run);
    return run && (!is_withdrawn || error_set(err, ERR_CONFLICT,
                                              "%s: run %s has these very counts, and was "
                                              "withdrawn; to commit them again, give other --rules",
                                              replica->client.server, replica->run));
}

static bool check_accepted(const struct client *client, struct error *err) {
    if (client_check(client, err)) return true;
    struct error ignored;
    json_t *reply = client_json(client, &ignored);
    const struct text first =
        json_text(json_object_get(json_array_get(json_object_get(reply, "errors"), 0), "message"));
    if (first.size)
        error_set(err, ERR_IO, "a total was rejected: %.*s", (int)first.size, first.data);
    json_decref(reply);
    return false;
}

bool replica_add(struct replica *replica, struct text lines, struct error *err) {
    const struct path path = path_format("/v1/runs/%s/totals", replica->run);
    while (lines.size) {
        const char *last = memrchr(lines.data, '\n', min_u64(lines.size, replica->part_bytes));
        if (!last)
            return error_set(err, ERR_IO, "%s: its limits.body_bytes is too small for a row",
                             replica->client.server);
        const struct text part = text_between(lines.data, last + 1);
        if (!client_call(&replica->client, "POST", path.text, &part, 1, err)) return false;
        if (replica->client.status == 413)
            replica->part_bytes = part.size / 2;
        else if (check_accepted(&replica->client, err))
            lines = text_after(lines, part.size);
        else
            return name_node(replica, err);
    }
    return true;
}

json_t *replica_diff(struct replica *replica, struct error *err) {
    return ask(replica, "GET", "/diff", NULL, err);
}

bool replica_commit(struct replica *replica, const struct schema *schema, const uint64_t *totals,
                    bool force, struct error *err) {
    json_t *sums = json_object();
    for (unsigned m = 0; m < schema->measures.count; m++)
        json_object_set_new(sums, schema->measures.items[m], json_integer((json_int_t)totals[m]));
    json_t *guards = json_pack("{s:o, s:b}", "totals", sums, "force", force);
    if (!guards) return error_nomem(err);
    json_t *run = ask(replica, "POST", "/commit", guards, err);
    replica->is_committed = run != NULL;
    json_decref(run);
    return replica->is_committed;
}

/* Instants in UTC sort as their text does. */
static int compare_times(json_t *run, const char *key, json_t *other, const char *other_key) {
    return text_compare(json_text(json_object_get(run, key)),
                        json_text(json_object_get(other, other_key)));
}

static bool lies_over(json_t *run, json_t *ours) {
    return text_is(json_text(json_object_get(run, "kind")), "final") &&
           text_is(json_text(json_object_get(run, "state")), "committed") &&
           compare_times(run, "committed", ours, "committed") >= 0 &&
           compare_times(run, "from", ours, "to") < 0 && compare_times(run, "to", ours, "from") > 0;
}

bool replica_mention_successors(struct replica *replica, struct error *err) {
    json_t *reply = client_ask(&replica->client, "GET", "/v1/runs", NULL, err),
           *runs = json_object_get(reply, "runs"), *ours = NULL;
    for (size_t i = 0; i < json_array_size(runs); i++) {
        json_t *run = json_array_get(runs, i);
        const struct text id = json_text(json_object_get(run, "id"));
        if (ours && lies_over(run, ours))
            complain("%s: warning: the later run %s lies over run %s; to undo that, withdraw it",
                     replica->client.server, id.data, replica->run);
        if (text_is(id, replica->run)) ours = run;
    }
    json_decref(reply);
    return reply || name_node(replica, err);
}
