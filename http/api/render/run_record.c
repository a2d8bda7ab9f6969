#include "http/api/render/run_record.h"

#include "http/api/reply.h"
#include "storage/base/log.h"

#include <inttypes.h>

static void write_history(struct buffer *out, const struct run *run) {
    const struct run_history *history = &run->history;
    json_add_moment(out, "committed", zone_utc(), history->committed_at);
    json_add_moment(out, "withdrawn", zone_utc(),
                    history->withdrawn_by_then ? 0 : history->withdrawn_at);
    if (history->withdrawn_by_then)
        json_add_instant(out, "withdrawn_by", zone_utc(), history->withdrawn_at);
    json_key(out, "commit_order");
    buffer_add_string(out, run->commit_order ? count_text(run->commit_order).text : "null");
    json_key(out, "digest");
    if (history->has_digest)
        buffer_printf(out, "\"%016" PRIx64 "\"", history->digest);
    else
        buffer_add_string(out, "null");
    json_add_truth(out, "erased", history->is_erased);
}

void write_run_members(struct buffer *out, const struct schema *schema, const struct run *run) {
    const struct run_spec *spec = &run->spec;
    json_add_text(out, "id", spec->id);
    json_add_text(out, "kind", text_of(run_kind_name(spec->kind)));
    json_add_text(out, "state", text_of(run_state_name(run->state)));
    json_add_instant(out, "from", zone_utc(), spec->range.from);
    json_add_instant(out, "to", zone_utc(), spec->range.to);
    json_add_text(out, "grain", text_of(tier_name(spec->grain)));
    json_add_text(out, "tz", run_zone_name(spec));
    json_add_text(out, "rules", spec->rules);
    json_add_sums(out, "totals", schema, run->totals);
    json_open_array(out, "carried");
    for (unsigned m = 0; m < schema->measures.count; m++)
        if (run->carried >> m & 1)
            json_add_text(out, NULL, text_of(schema->measures.items[m].name));
    json_close_array(out);
    write_history(out, run);
    json_add_truth(out, "rows_gone", run->rows_gone);
}

void write_run_record(struct buffer *out, const struct schema *schema, const struct run *run,
                      const struct warnings *warnings) {
    json_open_object(out, NULL);
    write_run_members(out, schema, run);
    if (warnings) json_add_warnings(out, warnings);
    json_close_object(out);
}

bool reply_with_run(struct call *call, struct run *run, const struct warnings *warnings,
                    struct error *err) {
    write_run_record(&call->exchange->reply, store_schema(call->store), run, warnings);
    buffer_add_char(&call->exchange->reply, '\n');
    run_release(run);
    return buffer_check(&call->exchange->reply, err);
}

bool await_digests(struct call *call, struct error *err) {
    if (!store_lacks_digests(call->store)) return true;
    if (call->effort != EFFORT_UNLIMITED) return effort_exceeded(err);
    if (!store_complete_digests(call->store, err))
        log_event(LOG_WARNING, "some runs have no digest yet: %s", err->message);
    return true;
}
