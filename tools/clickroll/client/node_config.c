#include "tools/clickroll/client/node_config.h"

#include "http/auth/json_text.h"
#include "tools/clickroll/print/complain.h"

#include <unistd.h>

/* An earlier release has no `columns`. */
static bool read_columns(json_t *reply, const char *key, enum column_kind kind,
                         struct column_defs *defs, struct error *err) {
    json_t *names = json_object_get(reply, key),
           *columns = json_object_get(json_object_get(reply, "columns"), key);
    for (size_t i = 0; i < json_array_size(names); i++) {
        if (!column_defs_add(defs, kind, json_text(json_array_get(names, i)), err)) return false;
        json_t *column = json_array_get(columns, i), *money = json_object_get(column, "money");
        struct column_def *def = &defs->items[i];
        def->decimals = min_u32((uint32_t)json_integer_value(json_object_get(column, "decimals")),
                                MOST_DECIMALS);
        def->money = json_is_true(money)    ? MONEY_YES
                     : json_is_false(money) ? MONEY_NO
                                            : MONEY_UNSAID;
    }
    return true;
}

static bool have_same_names(const struct column_defs *a, const struct column_defs *b) {
    for (unsigned i = 0; i < a->count; i++)
        if (column_defs_find(b, text_of(a->items[i].name)) < 0) return false;
    return a->count == b->count;
}

static bool settle_measure(struct column_def *ours, const struct column_def *theirs,
                           struct error *err) {
    if (ours->money == MONEY_UNSAID) ours->money = theirs->money;
    const char *key = ours->decimals != theirs->decimals                              ? "decimals"
                      : theirs->money != MONEY_UNSAID && ours->money != theirs->money ? "money"
                                                                                      : NULL;
    return !key ||
           error_set(err, ERR_INVALID,
                     "its measure %s has another \"%s\" than in the config, or on another node",
                     ours->name, key);
}

/* With `is_strict` false, the config may have fewer columns than the node. */
static bool settle_schema(json_t *reply, bool is_strict, struct schema_wish *wish,
                          struct error *err) {
    struct schema theirs = {0}, *ours = &wish->schema;
    if (!read_columns(reply, "dimensions", COLUMN_DIMENSION, &theirs.dimensions, err) ||
        !read_columns(reply, "measures", COLUMN_MEASURE, &theirs.measures, err))
        return false;
    if (!wish->names_dimensions) ours->dimensions = theirs.dimensions;
    if (!wish->names_measures) ours->measures = theirs.measures;
    wish->names_dimensions = wish->names_measures = true;
    if (is_strict && !(have_same_names(&ours->dimensions, &theirs.dimensions) &&
                       have_same_names(&ours->measures, &theirs.measures)))
        return error_set(
            err, ERR_INVALID,
            "it has other dimensions or measures than the config, or than another node");
    for (unsigned m = 0; m < theirs.measures.count; m++) {
        const struct column_def *def = &theirs.measures.items[m];
        const int found = column_defs_find(&ours->measures, text_of(def->name));
        if (found >= 0 && !settle_measure(&ours->measures.items[found], def, err)) return false;
        if (found < 0 && ours->measures.count < MOST_MEASURES)
            ours->measures.items[ours->measures.count++] = *def;
    }
    return true;
}

static bool check_here(const char *key, const char *path, struct error *err) {
    return !path || access(path, F_OK) == 0 ||
           error_set(
               err, ERR_INVALID,
               "its rules.%s is %s, which is not on this machine; give a --config whose rules.%s is a copy of it",
               key, path, key);
}

/* Leaving the node's verdicts out would bill their clicks again, so they apply even beside a
 * config's own rules. */
static bool settle_verdicts(json_t *theirs, struct config *config, struct error *err) {
    const char **ours = &config->clicks.pipeline.rules.verdicts;
    struct text path = json_text(json_object_get(theirs, "verdicts"));
    if (!path.size || json_object_get(json_object_get(config->document, "rules"), "verdicts"))
        return true;
    if (*ours && !text_is(path, *ours)) {
        complain("warning: the nodes' rules.verdicts differ; %s is used, and %s is not", *ours,
                 path.data);
        return true;
    }
    if (!check_here("verdicts", path.data, err) || !text_copy(&config->paths, &path, err))
        return false;
    *ours = path.data;
    return true;
}

static void warn_if_other(const struct config *config, json_t *reply, const char *key) {
    json_t *first = json_object_get(config->from_node, key), *theirs = json_object_get(reply, key);
    if (!json_object_get(config->document, key) && first && theirs && !json_equal(first, theirs))
        complain("warning: the nodes' %s differ; those of the first are used", key);
}

/* A config with no rules or events of its own takes the first node's. */
static bool settle_counting(json_t *reply, struct config *config, struct error *err) {
    const struct rule_settings *rules = &config->clicks.pipeline.rules;
    if (config->rules.kind == READS_REPORTS) return true; /* which are counted already */
    if (!config->from_node && !config_take_counting(config, reply, err)) return false;
    warn_if_other(config, reply, "rules");
    warn_if_other(config, reply, "events");
    const bool has_own = json_object_get(config->document, "rules");
    return (has_own || (check_here("agents", rules->agents, err) &&
                        check_here("networks", rules->networks, err))) &&
           settle_verdicts(json_object_get(reply, "rules"), config, err);
}

/* An earlier release shows its schema only to a token that may read. */
static bool settle_without_status(struct client *client, struct config *config, struct error *err) {
    if (!config->document)
        return error_set(err, ERR_INVALID,
                         "only an admin token can ask the server for its config; give --config");
    json_t *schema = client_ask(client, "GET", "/v1/schema", NULL, err);
    const bool ok = schema ? settle_schema(schema, false, &config->schema, err) &&
                                 settle_counting(schema, config, err)
                           : client->status == 403;
    json_decref(schema);
    return ok || client_name_server(client, err);
}

bool node_settle_config(struct client *client, struct config *config,
                        struct instant_text *topic_as_of, struct error *err) {
    json_t *status = client_ask(client, "GET", "/v1/status", NULL, err);
    *topic_as_of = (struct instant_text){0};
    if (!status && client->status == 403) return settle_without_status(client, config, err);
    if (json_is_object(json_object_get(status, "kafka")))
        snprintf(topic_as_of->text, INSTANT_BYTES, "%s",
                 json_text(json_object_get(status, "asOf")).data);
    const bool ok =
        status &&
        (config->document || config_adopt(config, json_object_get(status, "input"), err)) &&
        settle_schema(status, true, &config->schema, err) && settle_counting(status, config, err);
    json_decref(status);
    return ok || client_name_server(client, err);
}
