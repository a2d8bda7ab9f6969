/* Loads and validates the server's JSON config file, whose keys are in docs/reference/config.md.
 * Commands that parse rows themselves, such as `rollup`, read it too. */
#pragma once

#include "http/api/request/read_request.h"
#include "http/auth/access.h"
#include "ingest/kafka/click_sink.h"
#include "ingest/kafka/connection.h"
#include "ingest/parse/spelling.h"
#include "query/engine.h"

struct kafka_config {
    bool is_given;
    struct kafka_settings settings; /* but for the group */
    LIST(struct kafka_property) properties;
};

/* The keys on raw clicks. */
struct click_config {
    struct pipeline_settings pipeline;
    LIST(struct event_setting) events;
    char *event_settings; /* the same as JSON, or NULL */
    const char *secret_file;
    struct networks proxies;
    int64_t finalize_after_seconds;
    struct kafka_config kafka;
    struct kafka_settings topics[MOST_CLICK_TOPICS]; /* a collector writes to the first */
    size_t topic_count;
    bool counts; /* from the topics */
};

/* It points into itself, so it must not move. */
struct config {
    struct schema_wish schema;
    LIST(struct named_filter) filters;
    struct json_t *ratios;      /* the formulas by name, or NULL */
    const char *budget_measure; /* may be NULL */
    struct retention_policy retention;
    LIST(const struct zone *) kept_zones;
    struct click_config clicks;
    struct query_limits limits;
    size_t body_bytes;
    struct input_rules rules; /* but for the schema */
    LIST(struct renaming) renamings;
    char *input_settings; /* the keys behind those, as JSON; NULL with no file */
    struct kafka_config kafka, *kafka_in_hand;
    char group[128]; /* for the consumers; a node gives it a name of its own */
    struct access_options access;
    const char *backup_directory;
    bool has_run_tolerance;
    double run_tolerance;

    struct path folder; /* the file's, where relative paths start */
    struct arena paths;

    struct json_t *document;  /* which the texts point into */
    struct json_t *from_node; /* the same, for what config_take_counting has taken */
};

/* With a NULL `path`, the defaults. Fails with ERR_INVALID. The caller calls config_free even
 * then. */
bool config_load(struct config *config, const char *path, struct error *err);
/* For one that was loaded with no file: takes its keys from `document` instead. */
bool config_adopt(struct config *config, struct json_t *document, struct error *err);
/* Takes `rules` and `events` from a node's reply, unless the config has its own. Call it once. */
bool config_take_counting(struct config *config, struct json_t *reply, struct error *err);
/* How the config has clicks read. `rules.schema` must be set. */
bool config_click_format(const struct config *config, struct click_format *format,
                         struct error *err);
/* `ratios` and `budgets`, with the measures that they name looked up. */
struct report_settings {
    struct figures figures;
    int budget_measure; /* -1 for none */
};

bool settings_resolve_reports(const struct config *config, const struct schema *schema,
                              struct report_settings *out, struct error *err);
void config_free(struct config *config);
