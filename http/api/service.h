/* The API: finds each request's route, and runs it on an event loop or on the pool.
 *
 * A request starts where it is quickest to answer. If it proves too much work for that place, its
 * route fails with ERR_WOULD_BLOCK, and it starts again at the next: a query goes from the loop to
 * PRIORITY_QUERY to PRIORITY_REPORT, and a write from PRIORITY_WRITE to PRIORITY_LOAD. So large
 * requests queue among themselves, and never in front of small ones. */
#pragma once

#include "http/api/request/read_request.h"
#include "http/auth/access.h"
#include "http/auth/link.h"
#include "http/clicks/click_parts.h"
#include "http/server/server.h"
#include "ingest/kafka/feed.h"
#include "query/engine.h"

struct service_options {
    struct store
        *store; /* NULL for a collector alone, which has only the routes that take clicks */
    struct pool *pool;
    struct feed *feed; /* may be NULL */
    const struct input_rules *rules;
    struct vocabulary vocabulary;
    int budget_measure; /* -1 if the config names none */
    struct query_limits limits;
    size_t body_bytes;
    const char *backup_directory; /* may be NULL */
    struct access *access;
    const struct server *server;
    const char *input_settings; /* the config's keys on how rows are read, as a JSON object */
    const char *event_settings; /* its `events`, as JSON */
    const struct rule_settings *fraud_rules;
    const double *run_tolerance; /* for a commit that gives none; may be NULL */

    struct click_parts clicks;
    const char *link_secret_file; /* NULL if there are no redirects */
    struct link_keys *link_keys;
    const struct networks *proxies;
    int64_t finalize_after_seconds; /* 0 for never */
};

struct service;

/* What `options` points at must outlive the service. */
bool service_start(const struct service_options *options, struct service **out, struct error *err);
struct server_handlers service_handlers(struct service *service);
/* Ends its background work, after store_cancel_jobs. The pool may then be stopped. Accepts NULL. */
void service_stop(struct service *service);
/* The pool must have been stopped. Accepts NULL. */
void service_free(struct service *service);
