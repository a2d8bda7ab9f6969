#include "tools/clickroll/client/replica.h"

#include "storage/base/fs/fs.h"
#include "storage/base/time/instant.h"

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
    if (!client_open(&replica->client, server, err)) return false;
    replica->client.names_server = true;
    return true;
}

static bool read_names(json_t *list, struct column_defs *defs, enum column_kind kind,
                       struct error *err) {
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!column_defs_add(defs, kind, json_text(json_array_get(list, i)), err)) return false;
    return true;
}

static bool are_same(const struct column_defs *a, const struct column_defs *b) {
    for (unsigned i = 0; i < a->count; i++)
        if (column_defs_find(b, text_of(a->items[i].name)) < 0) return false;
    return a->count == b->count;
}

static bool settle_schema(const struct replica *replica, json_t *status, struct schema_wish *wish,
                          struct error *err) {
    struct schema theirs = {0};
    if (!read_names(json_object_get(status, "dimensions"), &theirs.dimensions, COLUMN_DIMENSION,
                    err) ||
        !read_names(json_object_get(status, "measures"), &theirs.measures, COLUMN_MEASURE, err))
        return name_node(replica, err);
    if (!wish->names_dimensions) wish->schema.dimensions = theirs.dimensions;
    if (!wish->names_measures) wish->schema.measures = theirs.measures;
    wish->names_dimensions = wish->names_measures = true;
    return (are_same(&wish->schema.dimensions, &theirs.dimensions) &&
            are_same(&wish->schema.measures, &theirs.measures)) ||
           error_set(err, ERR_INVALID,
                     "%s has other dimensions or measures than the config, or than another node",
                     replica->client.server);
}

bool replica_settle_config(struct replica *replica, struct config *config, struct error *err) {
    json_t *status = client_ask(&replica->client, "GET", "/v1/status", NULL, err);
    if (!status && replica->client.status == 403)
        return config->document ||
               error_set(err, ERR_INVALID,
                         "only an admin token can ask the server for its config; give --config");
    if (!status) return name_node(replica, err);
    if (json_is_object(json_object_get(status, "kafka")))
        snprintf(replica->topic_as_of.text, INSTANT_BYTES, "%s",
                 json_text(json_object_get(status, "asOf")).data);
    const bool ok =
        (config->document || config_adopt(config, json_object_get(status, "input"), err)) &&
        settle_schema(replica, status, &config->schema, err);
    json_decref(status);
    return ok;
}

/* Instants in UTC sort as their text does. */
static int compare_times(json_t *run, const char *key, json_t *other, const char *other_key) {
    return text_compare(json_text(json_object_get(run, key)),
                        json_text(json_object_get(other, other_key)));
}

static bool lies_over(json_t *run, json_t *ours, bool was_staged_later) {
    const int order = compare_times(run, "committed", ours, "committed");
    return text_is(json_text(json_object_get(run, "kind")), "final") &&
           text_is(json_text(json_object_get(run, "state")), "committed") &&
           (order ? order > 0 : was_staged_later) && compare_times(run, "from", ours, "to") < 0 &&
           compare_times(run, "to", ours, "from") > 0;
}

static bool refuse(const struct replica *replica, const char *what, const char *other,
                   struct error *err) {
    return error_set(
        err, ERR_CONFLICT,
        "%s: run %s has these very counts, but %s%s; to commit them again, give other --rules",
        replica->client.server, replica->run, what, other);
}

static bool check_on_top(struct replica *replica, json_t *ours, struct error *err) {
    json_t *reply = client_ask(&replica->client, "GET", "/v1/runs", NULL, err),
           *runs = json_object_get(reply, "runs");
    bool ok = reply || name_node(replica, err), is_later = false;
    for (size_t i = 0; ok && i < json_array_size(runs); i++) {
        const struct text id = json_text(json_object_get(json_array_get(runs, i), "id"));
        ok = !lies_over(json_array_get(runs, i), ours, is_later) ||
             refuse(replica, "now lies under run ", id.data, err);
        is_later |= text_is(id, replica->run);
    }
    json_decref(reply);
    return ok;
}

bool replica_stage(struct replica *replica, struct span range, const char *rules,
                   struct error *err) {
    json_t *spec = json_pack("{s:s, s:s, s:s?}", "from", instant_utc(range.from).text, "to",
                             instant_utc(range.to).text, "rules", rules);
    if (!spec) return error_set(err, ERR_INVALID, "--rules is not UTF-8");
    json_t *run = ask(replica, "PUT", "", spec, err);
    const struct text state = json_text(json_object_get(run, "state"));
    replica->is_committed = text_is(state, "committed");
    const bool ok = run &&
                    (!text_is(state, "withdrawn") || refuse(replica, "was withdrawn", "", err)) &&
                    (!replica->is_committed || check_on_top(replica, run, err));
    json_decref(run);
    return ok;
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

bool replica_diff(struct replica *replica, diff_page_reader *read, void *context,
                  struct error *err) {
    const struct path path = path_format("/v1/runs/%s/diff?against=stream", replica->run);
    return diff_pages_read(&replica->client, path.text, read, context, err) ||
           name_node(replica, err);
}

bool replica_commit(struct replica *replica, const struct schema *schema, const uint64_t *totals,
                    bool force, struct error *err) {
    json_t *sums = json_object();
    for (unsigned m = 0; m < schema->measures.count; m++)
        json_object_set_new(sums, schema->measures.items[m].name,
                            json_integer((json_int_t)totals[m]));
    json_t *guards = json_pack("{s:o, s:i, s:b}", "totals", sums, "tolerance", 1, "force", force);
    if (!guards) return error_nomem(err);
    json_t *run = ask(replica, "POST", "/commit", guards, err);
    replica->is_committed = run != NULL;
    json_decref(run);
    return replica->is_committed;
}
