#include "http/api/service.h"

#include "http/api/reply.h"
#include "http/api/route.h"
#include "storage/base/log.h"
#include "storage/base/text/escape.h"
#include "storage/base/time/clock.h"

/* Each kind of slow work has its own threads and queue, so that none can starve another. */
enum lane_kind { LANE_READ, LANE_WRITE, LANE_RUNS, LANE_ADMIN, LANE_WATCH, LANE_COUNT };

enum {
    MOST_QUEUED_CALLS = 512,
    MOST_QUEUED_BODY_BYTES = 256 << 20,
    MOST_OPEN_BODY_BYTES = 64 << 20,
    WRITE_THREADS = 16, /* they mostly wait for a sync, and those that wait together share it */
};

enum { STARTS_ON_LOOP = 1, TAKES_PARAMETERS = 2 };

struct endpoint {
    const char *method, *path; /* a * stands for an id */
    route *run;
    unsigned scope; /* 0 if it needs no token */
    enum lane_kind lane;
    unsigned flags;
};

static const struct endpoint endpoints[] = {
    {"GET", "/v1/ads/*/counts", route_ad_counts, SCOPE_READ, LANE_READ,
     STARTS_ON_LOOP | TAKES_PARAMETERS},
    {"GET", "/v1/accounts/*/clicks", route_account_clicks, SCOPE_READ, LANE_READ,
     STARTS_ON_LOOP | TAKES_PARAMETERS},
    {"GET", "/v1/clicks", route_clicks, SCOPE_READ, LANE_READ, STARTS_ON_LOOP | TAKES_PARAMETERS},
    {"GET", "/v1/top", route_top, SCOPE_READ, LANE_READ, STARTS_ON_LOOP | TAKES_PARAMETERS},
    {"GET", "/v1/export", route_export, SCOPE_READ, LANE_READ, TAKES_PARAMETERS},
    {"GET", "/v1/schema", route_schema, SCOPE_READ, LANE_READ, STARTS_ON_LOOP},
    {"POST", "/v1/totals", route_totals, SCOPE_INGEST, LANE_WRITE, TAKES_PARAMETERS},
    {"GET", "/v1/rejects", route_rejects, SCOPE_ADMIN, LANE_READ, TAKES_PARAMETERS},
    {"GET", "/v1/runs", route_list_runs, SCOPE_FINALIZE, LANE_READ, 0},
    {"GET", "/v1/runs/*", route_show_run, SCOPE_FINALIZE, LANE_READ, 0},
    {"PUT", "/v1/runs/*", route_stage_run, SCOPE_FINALIZE, LANE_RUNS, 0},
    {"DELETE", "/v1/runs/*", route_drop_run, SCOPE_FINALIZE, LANE_RUNS, 0},
    {"POST", "/v1/runs/*/totals", route_run_totals, SCOPE_FINALIZE, LANE_RUNS, TAKES_PARAMETERS},
    {"GET", "/v1/runs/*/diff", route_diff_run, SCOPE_FINALIZE, LANE_READ, TAKES_PARAMETERS},
    {"POST", "/v1/runs/*/commit", route_commit_run, SCOPE_FINALIZE, LANE_RUNS, 0},
    {"POST", "/v1/runs/*/withdraw", route_withdraw_run, SCOPE_FINALIZE, LANE_RUNS, 0},
    {"PUT", "/v1/ads/*/owner", route_move_ad, SCOPE_ADMIN, LANE_ADMIN, 0},
    {"GET", "/healthz", route_health, 0, LANE_READ, STARTS_ON_LOOP | TAKES_PARAMETERS},
    {"GET", "/readyz", route_health, 0, LANE_READ, STARTS_ON_LOOP | TAKES_PARAMETERS},
    {"GET", "/metrics", route_metrics, 0, LANE_WATCH, TAKES_PARAMETERS},
    {"POST", "/v1/admin/backup", route_backup, SCOPE_ADMIN, LANE_ADMIN, 0},
    {"GET", "/v1/status", route_status, SCOPE_ADMIN, LANE_WATCH, 0},
    {"POST", "/v1/admin/compact", route_compact, SCOPE_ADMIN, LANE_ADMIN, 0},
    {"POST", "/v1/admin/clock/accept", route_accept_clock, SCOPE_ADMIN, LANE_ADMIN, 0},
    {"POST", "/v1/admin/lost/clear", route_clear_lost, SCOPE_ADMIN, LANE_ADMIN, 0},
    {"POST", "/v1/admin/kafka/seek", route_seek, SCOPE_ADMIN, LANE_ADMIN, 0},
    {"GET", "/v1/openapi.json", route_openapi, 0, LANE_READ, STARTS_ON_LOOP | TAKES_PARAMETERS},
    {"GET", "/", route_dashboard, 0, LANE_READ, STARTS_ON_LOOP | TAKES_PARAMETERS},
    {"GET", "/web/*", route_web_file, 0, LANE_READ, STARTS_ON_LOOP | TAKES_PARAMETERS},
};

struct lane {
    struct pool *pool;
    atomic_size_t calls, body_bytes; /* queued or running */
};

struct service {
    struct api api;
    struct lane lanes[LANE_COUNT];
    struct meter meters[COUNT_OF(endpoints)];
};

struct request {
    struct call call;
    const struct endpoint *endpoint;
    struct lane *lane;
    struct buffer id;
    struct job job;
};

bool service_start(const struct service_options *options, struct service **out, struct error *err) {
    struct service *service = allocate(1, sizeof *service, err);
    if (!service) return false;
    service->api.options = *options;
    service->api.meters = service->meters;
    service->api.meter_count = COUNT_OF(endpoints);
    for (size_t i = 0; i < COUNT_OF(endpoints); i++)
        service->meters[i] =
            (struct meter){.method = endpoints[i].method, .route = endpoints[i].path};
    semaphore_init(&service->api.bodies, MOST_OPEN_BODY_BYTES);
    if (!engine_start(&service->api.engine, options->store, options->limits, err) ||
        !pool_start("read", 2 * core_count() + 2, &service->lanes[LANE_READ].pool, err) ||
        !pool_start("write", WRITE_THREADS, &service->lanes[LANE_WRITE].pool, err) ||
        !pool_start("runs", 2, &service->lanes[LANE_RUNS].pool, err) ||
        !pool_start("watch", 1, &service->lanes[LANE_WATCH].pool, err) ||
        !pool_start("admin", 1, &service->lanes[LANE_ADMIN].pool, err)) {
        service_stop(service);
        return false;
    }
    *out = service;
    return true;
}

void service_stop(struct service *service) {
    if (!service) return;
    for (enum lane_kind kind = 0; kind < LANE_COUNT; kind++) pool_stop(service->lanes[kind].pool);
    engine_stop(&service->api.engine);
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
        if (!path_matches(text_of(endpoint->path), exchange->path, id)) continue;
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
    if (is_found ? !request->endpoint->scope
                 : !text_skip(&(struct text){call->exchange->path.data, call->exchange->path.size},
                              "/v1"))
        return is_found;
    return access_identify(call->api->options.access, call->exchange, &call->grant, err) &&
           is_found && grant_check_scope(&call->grant, request->endpoint->scope, err);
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

static void finish(struct request *request, bool ok, const struct error *err) {
    struct exchange *exchange = request->call.exchange;
    struct error no_room;
    /* Only a GET is refused for the size of its reply. Any other request has had its effect. */
    if (!ok)
        reply_error(exchange, err);
    else if (strcmp(exchange->method, "GET") == 0 && !exchange_reserve_reply(exchange, &no_room))
        reply_error(exchange, &no_room);
    if (request->endpoint)
        meter_count(&request->call.api->meters[request->endpoint - endpoints], exchange->status,
                    clock_steady_ns() - request->call.began_ns);
    interner_free(&request->call.grant.accounts);
    buffer_free(&request->id);
    free(request);
    exchange_finish(exchange);
}

static void run_on_worker(void *context) {
    struct request *request = context;
    struct error err;
    request->call.effort = EFFORT_UNLIMITED;
    const bool ok = request->endpoint->run(&request->call, &err);
    request->lane->calls--;
    request->lane->body_bytes -= request->call.exchange->body_size;
    finish(request, ok, &err);
}

static bool enqueue(struct service *service, struct request *request, struct error *err) {
    struct lane *lane = request->lane = &service->lanes[request->endpoint->lane];
    if (lane->calls >= MOST_QUEUED_CALLS || lane->body_bytes >= MOST_QUEUED_BODY_BYTES)
        return error_set(err, ERR_BUSY, "too many requests are waiting; try again shortly");
    lane->calls++;
    lane->body_bytes += request->call.exchange->body_size;
    request->job = (struct job){.run = run_on_worker, .context = request};
    pool_submit(lane->pool, &request->job);
    return true;
}

static void on_request(void *context, struct exchange *exchange) {
    struct service *service = context;
    struct error err;
    exchange->content_type = JSON_TYPE;
    struct request *request = allocate(1, sizeof *request, &err);
    if (!request) {
        reply_error(exchange, &err);
        exchange_finish(exchange);
        return;
    }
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
        if (!ok && (!tried || err.code == ERR_WOULD_BLOCK) && enqueue(service, request, &err))
            return;
    }
    finish(request, ok, &err);
}

static void on_hangup(void *context) {
    struct access *access = ((struct service *)context)->api.options.access;
    struct error err;
    if (!access_load(access, &err))
        log_event(LOG_ERROR, "the secrets stay as they were: %s", err.message);
    else if (access->options.secret_file)
        log_event(LOG_INFO, "reread the secret file, which has %zu", access->keyring.secrets.count);
}

struct server_handlers service_handlers(struct service *service) {
    return (struct server_handlers){on_request, on_hangup, service};
}
