/* The ranges that a repair couldn't save: how they are shown, and how an operator clears them. */
#include "http/api/reply.h"
#include "http/api/request/control.h"
#include "storage/base/log.h"
#include "storage/base/time/instant.h"

void write_lost_ranges(struct buffer *out, const struct snapshot *snapshot) {
    json_open_array(out, "lost");
    for (size_t i = 0; i < snapshot->lost.count; i++) {
        json_open_object(out, NULL);
        json_add_instant(out, "from", zone_utc(), snapshot->lost.items[i].from);
        json_add_instant(out, "to", zone_utc(), snapshot->lost.items[i].to);
        json_close_object(out);
    }
    json_close_array(out);
}

bool route_clear_lost(struct call *call, struct error *err) {
    static const char *const keys[] = {"from", "to", NULL};
    json_t *body = control_read(call, keys, err);
    struct span range;
    const bool ok = body && control_range(body, "clearing", zone_utc(), &range, err) &&
                    store_clear_lost(call->store, range, err);
    json_decref(body);
    if (!ok) return false;
    log_event(LOG_INFO, "nothing from %s to %s counts as lost any more",
              instant_utc(range.from).text, instant_utc(range.to).text);
    struct buffer *out = &call->exchange->reply;
    struct snapshot *snapshot = store_snapshot(call->store);
    json_open_object(out, NULL);
    write_lost_ranges(out, snapshot);
    json_end_line(out);
    snapshot_release(snapshot);
    return buffer_check(out, err);
}
