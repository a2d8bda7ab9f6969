/* GET /v1/rejects */
#include "http/api/reply.h"
#include "http/api/request/parameters.h"
#include "http/api/route.h"

static bool read_count(struct text query, uint64_t *count, struct error *err) {
    struct parameters parameters = {0};
    bool ok = parameters_parse(&parameters, query, err);
    const struct text n = parameters_take(&parameters, "n");
    *count = 100;
    ok =
        ok && parameters_check_taken(&parameters, "the only one is n", err) &&
        (!n.data || (text_to_u64(n, count) && *count >= 1 && *count <= MOST_LOGGED_REJECTS) ||
         error_set(err, ERR_INVALID, "n must be a whole number from 1 to %d", MOST_LOGGED_REJECTS));
    parameters_free(&parameters);
    return ok;
}

static void write_reject(struct buffer *out, const struct logged_reject *reject) {
    json_open_object(out, NULL);
    json_add_instant(out, "time", zone_utc(), reject->time);
    json_add_text(out, "origin", reject->origin);
    json_add_text(out, "code", reject->code);
    json_add_text(out, "message", reject->message);
    json_add_text(out, "row", reject->row);
    json_close_object(out);
}

bool route_rejects(struct call *call, struct error *err) {
    struct buffer *out = &call->exchange->reply;
    struct logged_rejects rejects = {0};
    uint64_t count;
    const bool ok = read_count(call->exchange->query, &count, err) &&
                    store_read_rejects(call->store, count, &rejects, err);
    json_open_object(out, NULL);
    json_open_array(out, "rejects");
    for (size_t age = 1; ok && age <= min_u64(count, rejects.list.count); age++)
        write_reject(out, &rejects.list.items[rejects.list.count - age]);
    json_close_array(out);
    json_end_line(out);
    logged_rejects_free(&rejects);
    return ok && buffer_check(out, err);
}
