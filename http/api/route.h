/* The interface between the service (service.h) and the routes (routes/). A route is a function
 * that gets one authenticated call, and writes its reply or fails. */
#pragma once

#include "http/api/advice.h"
#include "http/api/meter.h"
#include "http/api/service.h"
#include "http/clicks/finalizer.h"
#include "http/clicks/redirect.h"
#include "storage/base/threads/semaphore.h"

/* What all calls share. */
struct api {
    struct service_options options;
    struct engine engine;
    struct redirector redirector;
    struct finalizer finalizer;
    struct meter *meters; /* one for each endpoint */
    size_t meter_count;
    struct semaphore bodies; /* bounds the unpacked bytes of the loads that are under way */
    /* How many are under way, for tokens of some accounts and of all; the first can't crowd out the
     * second. */
    atomic_uint dumps[2];
};

struct call {
    struct api *api;
    struct store *store; /* NULL in a collector alone */
    struct exchange *exchange;
    struct text id;      /* from the path, decoded */
    struct grant *grant; /* NULL for a route that needs no token */
    int64_t began_ns;
    enum priority priority; /* of the worker that runs it */
    /* Unless it is unlimited, the route may fail with ERR_WOULD_BLOCK, to be run again with more.
     */
    enum effort effort;
};

/* The only way from a route to a query, and so always within the caller's accounts. */
static inline struct session call_session(const struct call *call,
                                          const struct snapshot *snapshot) {
    return (struct session){.engine = &call->api->engine,
                            .snapshot = snapshot,
                            .began_ms = call->began_ns / 1000000,
                            .effort = call->effort,
                            .accounts = call->grant->all_accounts ? NULL : &call->grant->accounts,
                            .advise = advise_on_expired};
}

/* A route writes its reply to the exchange, or fails; the error is then the reply. */
typedef bool route(struct call *call, struct error *err);

route route_ad_counts, route_account_clicks, route_clicks, route_top;
route route_totals, route_run_totals, route_rejects;
route route_list_profiles, route_stored_profiles, route_add_profiles, route_budgets;
route route_add_clicks, route_recount;
route route_list_runs, route_show_run, route_stage_run, route_commit_run, route_withdraw_run,
    route_drop_run;
route route_carry_run, route_sync_run, route_diff_run, route_export, route_dump;
route route_move_ad, route_list_owners, route_diff_owners, route_erase;
route route_dashboard, route_web_file, route_openapi, route_schema;
route route_health, route_status, route_metrics, route_compact, route_backup, route_seek;
route route_clear_lost, route_accept_clock;

/* The member `lost` of /v1/status. */
void write_lost_ranges(struct buffer *out, const struct snapshot *snapshot);

/* The member `clicks` of /v1/status. */
bool write_click_status(struct buffer *out, const struct api *api, struct error *err);
/* The members `rules` and `events`, which a recount with no config takes over. They tell the
 * thresholds, so a token that may only read must not see them. */
void write_counting_settings(struct buffer *out, const struct api *api);
bool write_click_metrics(struct buffer *out, const struct api *api, struct error *err);

/* The object that /v1/status has under `kafka`; `feed` may be NULL. */
bool write_kafka_status(struct buffer *out, struct feed *feed, struct error *err);
