#include "http/api/service.h"

#include "http/api/compression.h"
#include "http/api/reply.h"
#include "http/api/route.h"
#include "storage/base/log.h"
#include "storage/base/text/escape.h"
#include "storage/base/time/clock.h"

enum {
    MOST_QUEUED_CALLS = 512, /* for each priority, as are the bytes */
    MOST_QUEUED_BODY_BYTES = 256 << 20,
    MOST_OPEN_BODY_BYTES = 64 << 20,
};

enum { STARTS_ON_LOOP = 1, TAKES_PARAMETERS = 2, NEEDS_NO_STORE = 4 };

struct endpoint {
    const char *method, *path; /* a * stands for an id */
    route *run;
    unsigned scope; /* any one of these will do; 0 if it needs no token */
    enum priority priority;
    unsigned flags;
};

static const struct endpoint endpoints[] = {
    {"GET", "/v1/ads/*/counts", route_ad_counts, SCOPE_READ, PRIORITY_QUERY,
     STARTS_ON_LOOP | TAKES_PARAMETERS},
    {"GET", "/v1/accounts/*/clicks", route_account_clicks, SCOPE_READ, PRIORITY_QUERY,
     STARTS_ON_LOOP | TAKES_PARAMETERS},
    {"GET", "/v1/clicks", route_clicks, SCOPE_READ, PRIORITY_QUERY,
     STARTS_ON_LOOP | TAKES_PARAMETERS},
    {"GET", "/v1/top", route_top, SCOPE_READ, PRIORITY_QUERY, STARTS_ON_LOOP | TAKES_PARAMETERS},
    {"GET", "/v1/profiles", route_list_profiles, SCOPE_READ, PRIORITY_QUERY, TAKES_PARAMETERS},
    {"POST", "/v1/profiles", route_add_profiles, SCOPE_INGEST, PRIORITY_WRITE, TAKES_PARAMETERS},
    {"GET", "/v1/profiles/stored", route_stored_profiles, SCOPE_ADMIN, PRIORITY_REPORT,
     TAKES_PARAMETERS},
    {"GET", "/v1/budgets", route_budgets, SCOPE_READ, PRIORITY_QUERY, TAKES_PARAMETERS},
    {"GET", "/v1/export", route_export, SCOPE_READ, PRIORITY_REPORT, TAKES_PARAMETERS},
    {"GET", "/v1/dump", route_dump, SCOPE_READ | SCOPE_FINALIZE, PRIORITY_REPORT, TAKES_PARAMETERS},
    {"GET", "/v1/schema", route_schema, SCOPE_READ | SCOPE_FINALIZE, PRIORITY_QUERY,
     STARTS_ON_LOOP},
    {"POST", "/v1/totals", route_totals, SCOPE_INGEST, PRIORITY_WRITE, TAKES_PARAMETERS},
    {"POST", "/v1/clicks", route_add_clicks, SCOPE_INGEST, PRIORITY_WRITE,
     TAKES_PARAMETERS | NEEDS_NO_STORE},
    {"POST", "/v1/admin/recount", route_recount, SCOPE_FINALIZE, PRIORITY_ADMIN, 0},
    {"GET", "/v1/rejects", route_rejects, SCOPE_ADMIN, PRIORITY_QUERY, TAKES_PARAMETERS},
    {"GET", "/v1/runs", route_list_runs, SCOPE_FINALIZE, PRIORITY_QUERY, 0},
    {"GET", "/v1/runs/*", route_show_run, SCOPE_FINALIZE, PRIORITY_QUERY, 0},
    {"PUT", "/v1/runs/*", route_stage_run, SCOPE_FINALIZE, PRIORITY_RUNS, 0},
    {"DELETE", "/v1/runs/*", route_drop_run, SCOPE_FINALIZE, PRIORITY_RUNS, 0},
    {"POST", "/v1/runs/*/totals", route_run_totals, SCOPE_FINALIZE, PRIORITY_RUNS,
     TAKES_PARAMETERS},
    {"GET", "/v1/runs/*/diff", route_diff_run, SCOPE_FINALIZE, PRIORITY_REPORT, TAKES_PARAMETERS},
    {"POST", "/v1/runs/*/commit", route_commit_run, SCOPE_FINALIZE, PRIORITY_RUNS, 0},
    {"POST", "/v1/runs/*/withdraw", route_withdraw_run, SCOPE_FINALIZE, PRIORITY_RUNS, 0},
    {"POST", "/v1/runs/*/carry", route_carry_run, SCOPE_FINALIZE, PRIORITY_RUNS, 0},
    {"POST", "/v1/runs/*/sync", route_sync_run, SCOPE_FINALIZE, PRIORITY_RUNS, 0},
    {"PUT", "/v1/ads/*/owner", route_move_ad, SCOPE_ADMIN, PRIORITY_ADMIN, 0},
    {"GET", "/v1/owners", route_list_owners, SCOPE_ADMIN, PRIORITY_REPORT, TAKES_PARAMETERS},
    {"POST", "/v1/owners/diff", route_diff_owners, SCOPE_ADMIN, PRIORITY_REPORT, 0},
    {"POST", "/v1/admin/erase", route_erase, SCOPE_ADMIN, PRIORITY_ADMIN, 0},
    {"GET", "/healthz", route_health, 0, PRIORITY_QUERY,
     STARTS_ON_LOOP | NEEDS_NO_STORE | TAKES_PARAMETERS},
    {"GET", "/readyz", route_health, 0, PRIORITY_QUERY,
     STARTS_ON_LOOP | NEEDS_NO_STORE | TAKES_PARAMETERS},
    {"GET", "/metrics", route_metrics, 0, PRIORITY_QUERY, NEEDS_NO_STORE | TAKES_PARAMETERS},
    {"POST", "/v1/admin/backup", route_backup, SCOPE_ADMIN, PRIORITY_ADMIN, 0},
    {"GET", "/v1/status", route_status, SCOPE_ADMIN, PRIORITY_QUERY, 0},
    {"POST", "/v1/admin/compact", route_compact, SCOPE_ADMIN, PRIORITY_ADMIN, 0},
    {"POST", "/v1/admin/clock/accept", route_accept_clock, SCOPE_ADMIN, PRIORITY_WRITE, 0},
    {"POST", "/v1/admin/lost/clear", route_clear_lost, SCOPE_ADMIN, PRIORITY_WRITE, 0},
    {"POST", "/v1/admin/kafka/seek", route_seek, SCOPE_ADMIN, PRIORITY_FEED, 0},
    {"GET", "/v1/openapi.json", route_openapi, 0, PRIORITY_QUERY,
     STARTS_ON_LOOP | TAKES_PARAMETERS},
    {"GET", "/", route_dashboard, 0, PRIORITY_QUERY, STARTS_ON_LOOP | TAKES_PARAMETERS},
    {"GET", "/web/*", route_web_file, 0, PRIORITY_QUERY, STARTS_ON_LOOP | TAKES_PARAMETERS},
};

/* The calls of one priority that are queued or running. */
struct backlog {
    atomic_size_t calls, body_bytes;
};

struct service {
    struct api api;
    struct backlog backlogs[PRIORITIES];
    struct meter meters[COUNT_OF(endpoints)];
    struct periodic_task reload_task; /* rereads the rules' files */
    atomic_bool must_reload;
};

struct request {
    struct call call;
    const struct endpoint *endpoint;
    struct service *service;
    struct buffer id;
    struct work_item item;
};

static bool is_served(const struct api *api, const struct endpoint *endpoint) {
    return api->options.store || endpoint->flags & NEEDS_NO_STORE;
}

/* It takes too long for an event loop. */
static bool reload_rules(void *context, int *rest_ms, struct error *err) {
    struct service *service = context;
    const struct rule_settings *rules = service->api.options.fraud_rules;
    *rest_ms = INT_MAX;
    if (!atomic_exchange(&service->must_reload, false) || !(rules->agents || rules->networks))
        return true;
    if (pipeline_reload_rules(service->api.options.clicks.pipeline, err))
        log_event(LOG_INFO, "reread the files of the rules");
    else
        log_event(LOG_ERROR, "the rules stay as they were: %s", err->message);
    return true;
}

static void start_clicks(struct service *service) {
    struct api *api = &service->api;
    const struct service_options *options = &api->options;
    api->redirector =
        (struct redirector){.keys = options->link_secret_file ? options->link_keys : NULL,
                            .proxies = options->proxies,
                            .collector = options->clicks.collector,
                            .outlet = options->clicks.outlet,
                            .meter = {.method = "GET", .route = LINK_PREFIX "*"}};
    api->finalizer =
        (struct finalizer){.engine = &api->engine,
                           .clicks = &options->clicks,
                           .after_seconds = options->store ? options->finalize_after_seconds : 0};
    finalizer_start(&api->finalizer, options->pool);
    periodic_task_init(&service->reload_task, "rereading the rules", PRIORITY_RUNS, reload_rules,
                       service);
    if (options->store) periodic_task_start(&service->reload_task, options->pool);
}

bool service_start(const struct service_options *options, struct service **out, struct error *err) {
    struct service *service = allocate(1, sizeof *service, err);
    if (!service) return false;
    service->api.options = *options;
    service->api.meters = service->meters;
    service->api.meter_count = COUNT_OF(endpoints);
    for (size_t i = 0; i < COUNT_OF(endpoints); i++)
        if (is_served(&service->api, &endpoints[i]))
            service->meters[i] =
                (struct meter){.method = endpoints[i].method, .route = endpoints[i].path};
    semaphore_init(&service->api.bodies, MOST_OPEN_BODY_BYTES);
    engine_init(&service->api.engine, options->store, options->pool, options->limits);
    start_clicks(service);
    *out = service;
    return true;
}

void service_stop(struct service *service) {
    if (!service) return;
    service->api.engine.cancelled = true;
    finalizer_stop(&service->api.finalizer);
    periodic_task_stop(&service->reload_task);
}

void service_free(struct service *service) {
    if (service) finalizer_free(&service->api.finalizer);
    free(service);
}

/* The path is split before it is decoded, so an id may hold a %2F. */
static bool path_matches(struct text pattern, struct text path, struct text *id) {
    while (pattern.data && path.data) {
        const struct text wanted = text_split(&pattern, '/'), given = text_split(&path, '/');
        if (text_is(wanted, "*") && given.size)
            *id = given;
        else if (!text_equal(wanted, given))
            return false;
    }
    return !pattern.data && !path.data;
}

static bool find_endpoint(struct request *request, struct text *id, struct error *err) {
    struct exchange *exchange = request->call.exchange;
    struct buffer allowed = {0};
    for (const struct endpoint *endpoint = endpoints; endpoint < endpoints + COUNT_OF(endpoints);
         endpoint++) {
        *id = TEXT("");
        if (!is_served(request->call.api, endpoint) ||
            !path_matches(text_of(endpoint->path), exchange->path, id))
            continue;
        if (strcmp(endpoint->method, exchange->method) == 0) {
            request->endpoint = endpoint;
            buffer_free(&allowed);
            return true;
        }
        buffer_printf(&allowed, "%s%s", allowed.size ? ", " : "", endpoint->method);
    }
    if (!allowed.size)
        return error_set(err, ERR_NOT_FOUND, "there is no route %.*s", TEXT_SHOWN(exchange->path));
    exchange_add_header(exchange, "Allow", buffer_string(&allowed));
    error_set(err, ERR_METHOD, "%.*s takes %s, not %s", TEXT_SHOWN(exchange->path),
              buffer_string(&allowed), exchange->method);
    buffer_free(&allowed);
    return false;
}

/* Under /v1, a stranger doesn't even learn which routes there are. */
static bool admit_caller(struct request *request, struct text *id, struct error *err) {
    struct call *call = &request->call;
    const bool is_found = find_endpoint(request, id, err);
    if (is_found ? !request->endpoint->scope : !text_starts_with(call->exchange->path, "/v1"))
        return is_found;
    return access_identify(call->api->options.access, call->exchange, &call->grant, err) &&
           is_found && grant_check_scope(call->grant, request->endpoint->scope, err);
}

static bool prepare(struct request *request, struct error *err) {
    struct text id, query = request->call.exchange->query;
    if (!admit_caller(request, &id, err)) return false;
    if (!unescape_url(&request->id, id, false))
        return error_set(err, ERR_INVALID, "the id \"%.*s\" has a bad %% escape", TEXT_SHOWN(id));
    request->call.id = buffer_text(&request->id);
    if (query.size && !(request->endpoint->flags & TAKES_PARAMETERS))
        return error_set(err, ERR_INVALID, "this route takes no parameters, but was given \"%.*s\"",
                         TEXT_SHOWN(query));
    return buffer_check(&request->id, err);
}

/* Only the routes that need a token are gzipped. The others, such as the dashboard's files, may be
 * large, and are served on an event loop. */
static bool prepare_reply(const struct request *request, struct error *err) {
    struct exchange *exchange = request->call.exchange;
    const bool is_gzipped = request->call.grant && reply_compress(exchange);
    if (!exchange_reserve_reply(exchange, err)) return false;
    if (is_gzipped) exchange_add_header(exchange, "Content-Encoding", "gzip");
    return true;
}

static void finish(struct request *request, bool ok, const struct error *err) {
    struct exchange *exchange = request->call.exchange;
    struct error no_room;
    const bool is_read = strcmp(exchange->method, "GET") == 0;
    if (!ok && err->code == ERR_CANCELLED && !is_read)
        log_event(LOG_WARNING, "cancelled %s %s", request->endpoint->method,
                  request->endpoint->path);
    /* Only a GET is refused for the size of its reply. Any other request has had its effect. */
    if (!ok)
        reply_error(exchange, err);
    else if (is_read && !prepare_reply(request, &no_room))
        reply_error(exchange, &no_room);
    if (request->endpoint)
        meter_count(&request->call.api->meters[request->endpoint - endpoints], exchange->status,
                    clock_steady_ns() - request->call.began_ns);
    grant_release(request->call.grant);
    buffer_free(&request->id);
    free(request);
    exchange_finish(exchange);
}

static void run_on_worker(void *context);

static bool enqueue(struct request *request, enum priority priority, struct error *err) {
    struct backlog *backlog = &request->service->backlogs[priority];
    if (backlog->calls >= MOST_QUEUED_CALLS || backlog->body_bytes >= MOST_QUEUED_BODY_BYTES)
        return error_set(err, ERR_BUSY, "too many requests are waiting; try again shortly");
    backlog->calls++;
    backlog->body_bytes += request->call.exchange->body_size;
    request->call.effort = priority == PRIORITY_QUERY ? EFFORT_SMALL : EFFORT_UNLIMITED;
    request->call.priority = priority;
    request->item =
        (struct work_item){.run = run_on_worker, .context = request, .priority = priority};
    pool_submit(request->call.api->options.pool, &request->item);
    return true;
}

/* A query that spent most of its time limit in the queue need not ask for less. */
static bool run_queued(struct request *request, struct error *err) {
    struct call *call = &request->call;
    if (call->api->engine.cancelled) return error_cancelled(err);
    const int64_t waited_ms = (clock_steady_ns() - call->began_ns) / 1000000;
    if (request->endpoint->run(call, err)) return true;
    if (err->code == ERR_TIMEOUT && waited_ms > call->api->options.limits.milliseconds / 2)
        error_set(err, ERR_BUSY, "the query waited too long behind others; try again shortly");
    return false;
}

static void run_on_worker(void *context) {
    struct request *request = context;
    const enum priority priority = request->call.priority;
    struct backlog *backlog = &request->service->backlogs[priority];
    struct error err;
    const bool ok = run_queued(request, &err);
    backlog->calls--;
    backlog->body_bytes -= request->call.exchange->body_size;
    if (ok || err.code != ERR_WOULD_BLOCK ||
        !enqueue(request, priority == PRIORITY_WRITE ? PRIORITY_LOAD : PRIORITY_REPORT, &err))
        finish(request, ok, &err);
}

static void on_request(void *context, struct exchange *exchange) {
    struct service *service = context;
    struct error err;
    exchange->content_type = JSON_TYPE;
    if (service->api.redirector.keys && text_starts_with(exchange->path, LINK_PREFIX)) {
        redirect_handle(&service->api.redirector, exchange);
        return;
    }
    struct request *request = allocate(1, sizeof *request, &err);
    if (!request) {
        reply_error(exchange, &err);
        exchange_finish(exchange);
        return;
    }
    request->service = service;
    request->call = (struct call){.api = &service->api,
                                  .store = service->api.options.store,
                                  .exchange = exchange,
                                  .began_ns = clock_steady_ns(),
                                  .effort = EFFORT_LOOP};
    bool answered = false;
    bool ok = access_screen(service->api.options.access, exchange, &answered, &err) &&
              (answered || prepare(request, &err));
    if (ok && !answered) {
        const bool tried = request->endpoint->flags & STARTS_ON_LOOP;
        ok = tried && request->endpoint->run(&request->call, &err);
        if (!ok && (!tried || err.code == ERR_WOULD_BLOCK) &&
            enqueue(request, request->endpoint->priority, &err))
            return;
    }
    finish(request, ok, &err);
}

/* Returns false if the file of `auth` must not be taken either. */
static bool reload_link_keys(const struct service_options *options) {
    struct error err;
    if (!options->link_secret_file) return true;
    if (link_keys_load(options->link_keys, options->link_secret_file,
                       options->access->options.secret_file, &err)) {
        log_event(LOG_INFO, "reread the secret file of links, which has %zu",
                  options->link_keys->keyring.secrets.count);
        return true;
    }
    log_event(LOG_ERROR, "the secrets of links stay as they were: %s", err.message);
    return err.code != ERR_CONFLICT &&
           (link_keys_check_apart(options->link_keys, options->access->options.secret_file, &err) ||
            err.code != ERR_CONFLICT);
}

static void on_hangup(void *context) {
    struct service *service = context;
    struct access *access = service->api.options.access;
    struct error err;
    service->must_reload = true;
    periodic_task_wake(&service->reload_task, 0);
    if (!reload_link_keys(&service->api.options)) return;
    if (!access_load(access, &err))
        log_event(LOG_ERROR, "the secrets stay as they were: %s", err.message);
    else if (access->options.secret_file)
        log_event(LOG_INFO, "reread the secret file, which has %zu", access->keyring.secrets.count);
}

static void on_overdue(void *context) {
    struct service *service = context;
    const struct service_options *options = &service->api.options;
    if (options->store) store_cancel_jobs(options->store);
    feed_cancel(options->feed);
    for (size_t i = 0; i < options->clicks.topic_count; i++) feed_cancel(options->clicks.topics[i]);
    service->api.engine.cancelled = true;
}

struct server_handlers service_handlers(struct service *service) {
    return (struct server_handlers){.on_request = on_request,
                                    .on_hangup = on_hangup,
                                    .on_overdue = on_overdue,
                                    .context = service};
}
