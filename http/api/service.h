/* The API: finds each request's route, and runs it on the loop or on a worker. */
#pragma once

#include "http/auth/access.h"
#include "http/server/server.h"
#include "ingest/kafka/feed.h"
#include "query/engine.h"

struct service_options {
    struct store *store;
    struct feed *feed; /* may be NULL */
    const struct input_rules *rules;
    const struct named_filter *filters;
    size_t filter_count;
    struct query_limits limits;
    size_t body_bytes;
    const char *backup_directory; /* may be NULL */
    struct access *access;
    const struct server *server;
    const char *input_settings;  /* the config's keys on how rows are read, as a JSON object */
    const double *run_tolerance; /* for a commit that gives none; may be NULL */
};

struct service;

/* What `options` points at must outlive the service. */
bool service_start(const struct service_options *options, struct service **out, struct error *err);
struct server_handlers service_handlers(struct service *service);
/* Accepts NULL. */
void service_stop(struct service *service);
