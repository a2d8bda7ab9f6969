#include "tools/clickroll/client/recount/hidden_figures.h"

#include "http/api/request/exact_json.h"
#include "storage/base/fs/fs.h"
#include "storage/base/time/instant.h"
#include "tools/clickroll/client/run_records.h"

static bool is_hidden(const struct run_record *run, struct span range) {
    return run->is_final && run->state == RUN_COMMITTED && !run->rows_gone &&
           run->range.from < range.to && run->range.to > range.from;
}

static bool check_runs(struct replica *replica, struct span range, struct error *err) {
    struct run_records records = {0};
    bool ok = run_records_read(&records, &replica->client, err);
    for (size_t i = records.list.count; ok && i-- > 0;) {
        const struct run_record *run = &records.list.items[i];
        ok = !is_hidden(run, range) ||
             error_set(err, ERR_DRIFT, "%s has the final run %s, from %s to %s",
                       replica->client.server, run->id, instant_utc(run->range.from).text,
                       instant_utc(run->range.to).text);
    }
    run_records_free(&records);
    return ok;
}

/* `totals` has a sum for each measure: its member `side`, or the sum itself if that is NULL. */
static bool check_zero(const struct replica *replica, json_t *totals, const char *side,
                       const char *where, struct error *err) {
    const struct column_defs *measures = &replica->schema->measures;
    for (unsigned m = 0; m < measures->count; m++) {
        const struct column_def *def = &measures->items[m];
        json_t *found = json_object_get(totals, def->name);
        uint64_t sum;
        if (!exact_json_amount(side ? json_object_get(found, side) : found, def->decimals, &sum))
            return client_not_clickroll(&replica->client, err);
        if (sum)
            return error_set(err, ERR_DRIFT, "the stream of %s has %s %s %s",
                             replica->client.server, def->name,
                             amount_text(sum, def->decimals).text, where);
    }
    return true;
}

/* Once retention has dropped the stream's minutes or hours, it can tell only of whole UTC days. */
static bool check_stream_days(struct replica *replica, struct span range, struct error *err) {
    const struct path path =
        path_format("/v1/clicks?from=%s&to=%s&source=stream&granularity=total",
                    instant_utc(round_down(range.from, DAY_SECONDS)).text,
                    instant_utc(round_down(range.to - 1, DAY_SECONDS) + DAY_SECONDS).text);
    json_t *reply = client_ask(&replica->client, "GET", path.text, NULL, err);
    if (!reply && replica->client.status == STATUS_EXPIRED)
        return error_set(
            err, ERR_DRIFT,
            "the stream of %s no longer keeps all of that range, but may have figures in the rest",
            replica->client.server);
    if (!reply) return client_name_server(&replica->client, err);
    const bool ok = check_zero(replica, json_object_get(reply, "totals"), NULL,
                               "on the UTC days that the range touches", err);
    json_decref(reply);
    return ok;
}

/* A diff, unlike a query, needs no other scope than the run does. */
static bool check_stream(struct replica *replica, struct span range, struct error *err) {
    json_t *diff = replica_ask(replica, "GET", "/diff?against=stream&limit=1", NULL, err);
    if (!diff)
        return replica->client.status == STATUS_EXPIRED && check_stream_days(replica, range, err);
    const bool ok =
        check_zero(replica, json_object_get(diff, "totals"), "against", "in that range", err);
    json_decref(diff);
    return ok;
}

bool check_hides_nothing(struct replica *replica, struct span range, struct error *err) {
    return check_runs(replica, range, err) && check_stream(replica, range, err);
}
