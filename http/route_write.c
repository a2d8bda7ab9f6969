/* The routes that take rows, for the stream or for a run. */
#include "http/reply.h"
#include "http/route.h"
#include "ingest/body.h"
#include "storage/base/clock.h"
#include "storage/base/escape.h"
#include "storage/base/log.h"
#include "storage/runs.h"

#include <stdio.h>

enum { MOST_LOGGED_NAMES = 1000 };

static void log_new_names(struct api *api, const struct text_list *names) {
    for (const struct text *name = names->items; name && name < names->items + names->count;
         name++) {
        struct error ignored;
        uint32_t number;
        pthread_mutex_lock(&api->ignored_lock);
        const size_t known = api->ignored.texts.count;
        const bool is_new = known < MOST_LOGGED_NAMES &&
                            interner_add(&api->ignored, *name, &number, &ignored) &&
                            number == known;
        pthread_mutex_unlock(&api->ignored_lock);
        if (is_new)
            log_event(LOG_WARNING,
                      "rows have the unknown field \"%.*s\"; if it tells keys apart, it must be a "
                      "dimension",
                      TEXT_SHOWN(*name));
    }
}

static void write_rejects(const struct batch *batch, struct buffer *out) {
    json_key(out, "errors");
    buffer_add_char(out, '[');
    for (const struct reject *reject = batch->rejects;
         reject < batch->rejects + batch_listed_rejects(batch); reject++) {
        json_next(out);
        buffer_add_char(out, '{');
        json_add_number(out, "line", reject->line);
        json_add_text(out, "code", text_of(reject_code_name(reject->code)));
        json_add_text(out, "message", text_of(reject->message ? reject->message : ""));
        buffer_add_char(out, '}');
    }
    buffer_add_char(out, ']');
}

static void write_outcome(const struct batch *batch, const struct text_list *ignored,
                          struct exchange *exchange) {
    struct buffer *out = &exchange->reply;
    buffer_add_char(out, '{');
    json_add_number(out, "accepted", batch->accepted);
    json_add_number(out, "raised", batch->raised);
    json_add_number(out, "rejected", batch->rejected);
    json_add_texts(out, "ignored", ignored->items, ignored->count);
    write_rejects(batch, out);
    if (batch->rejected) {
        char message[128];
        snprintf(message, sizeof message, "%zu of %zu rows were rejected; the others are stored",
                 batch->rejected, batch->accepted + batch->rejected);
        json_add_error(out, "rows_rejected", message);
        exchange->status = 422;
    }
    buffer_add_string(out, "}\n");
}

/* `run` is NULL for the stream. */
static bool take_rows(struct call *call, struct text body, const struct run_spec *run,
                      struct error *err) {
    const struct schema *schema = store_schema(call->store);
    struct batch batch;
    struct recorder recorder;
    batch_init(&batch, schema, run ? run->grain : TIER_MINUTE);
    recorder_init(&recorder, schema, &batch, clock_now());
    if (run) {
        recorder.range = run->range;
        recorder.strict = true;
    }
    const bool ok =
        body_read(&recorder, body, call->api->options.body_bytes, call->api->engine.helpers, err) &&
        (run ? runs_add(call->store, run, &batch, err) : store_write(call->store, &batch, err));
    if (ok) {
        log_new_names(call->api, &recorder.ignored.texts);
        write_outcome(&batch, &recorder.ignored.texts, call->exchange);
    }
    recorder_free(&recorder);
    batch_free(&batch);
    return ok;
}

bool route_totals(struct call *call, struct error *err) {
    struct text body;
    if (!exchange_body(call->exchange, &body, err)) return false;
    const size_t unpacked_bytes = body_largest_size(body, call->api->options.body_bytes);
    gate_enter(&call->api->bodies, unpacked_bytes);
    const bool ok = take_rows(call, body, NULL, err);
    gate_leave(&call->api->bodies, unpacked_bytes);
    return ok;
}

/* These don't pass the gate, where one that waits for a commit would hold up the stream. Their lane
 * has few threads instead. */
bool route_run_totals(struct call *call, struct error *err) {
    struct run *run;
    struct text body;
    if (!runs_find(call->store, call->id, &run, err)) return false;
    const bool ok = runs_check_staged(run, err) && exchange_body(call->exchange, &body, err) &&
                    take_rows(call, body, &run->spec, err);
    run_release(run);
    return ok;
}
