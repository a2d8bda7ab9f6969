/* Loads and validates the server's JSON config file, whose keys are in docs/server.md. Commands
 * that parse rows themselves, such as `rollup`, read it too. */
#pragma once

#include "http/api/read_request.h"
#include "http/auth/access.h"
#include "ingest/kafka/connection.h"
#include "ingest/parse/spelling.h"
#include "query/engine.h"

struct config {
    struct schema_wish schema;
    LIST(struct named_filter) filters;
    struct retention_policy retention;
    LIST(const struct zone *) kept_zones;
    const char *verdict_directory; /* an absolute path, or NULL */
    struct query_limits limits;
    size_t body_bytes;
    struct input_rules rules; /* but for the schema */
    LIST(struct renaming) renamings;
    char *input_settings;        /* the keys behind those, as JSON; NULL with no file */
    struct kafka_settings kafka; /* but for the group */
    LIST(struct kafka_property) properties;
    bool has_kafka;
    struct access_options access;
    const char *backup_directory;
    bool has_run_tolerance;
    double run_tolerance;

    struct path folder; /* the file's, where relative paths start */
    struct arena paths;

    struct json_t *document; /* which the texts point into */
};

/* With a NULL `path`, the defaults. Fails with ERR_INVALID. The caller calls config_free even
 * then. */
bool config_load(struct config *config, const char *path, struct error *err);
/* For one that was loaded with no file: takes its keys from `document` instead. */
bool config_adopt(struct config *config, struct json_t *document, struct error *err);
void config_free(struct config *config);
