#include "http/api/request/row_body.h"

#include "http/api/reply.h"
#include "ingest/read/body.h"

#include <stdio.h>

enum { SMALL_BODY_BYTES = 8 << 20 };

static bool read_parameters(struct row_body *body, struct error *err) {
    struct parameters *parameters = &body->parameters;
    body->settings.rules = &body->rules;
    const char *plain;
    for (size_t i = 0; (plain = input_setting_name(i)); i++) {
        const struct text value = parameters_take(parameters, plain);
        if (value.data && !input_settings_apply(&body->settings, text_of(plain), value, err))
            return false;
    }
    while (parameters->list.count && input_setting_exists(parameters->list.items[0].name)) {
        const struct text name = parameters->list.items[0].name;
        if (!input_settings_apply(&body->settings, name, parameters_take(parameters, name.data),
                                  err))
            return false;
    }
    return parameters_check_taken(parameters,
                                  "a write takes input_tz, date_order and ignore; and field.NAME, "
                                  "set.NAME, columns, encoding and decimal_mark",
                                  err);
}

static void give_back(const struct call *call, struct row_body *body) {
    buffer_free(&body->room);
    if (body->weight) semaphore_leave(&call->api->bodies, body->weight);
    body->weight = 0;
}

/* Loads share a budget of memory, and each unpacks to no more than its share. That starts as the
 * size that the body states, so that several gzipped loads fit at once (bench: throughput). A body
 * that outgrows its share gives it back, and waits for a larger one. */
static bool open_load(const struct call *call, struct text sent, struct row_body *body,
                      struct error *err) {
    const size_t limit = call->api->options.body_bytes;
    for (size_t weight = max_u64(body_likely_size(sent), 1);; weight *= 4) {
        body->text = sent;
        body->weight = min_u64(weight, limit);
        semaphore_enter(&call->api->bodies, body->weight);
        if (body_unpack(&body->text, body->rules.encoding, body->weight, &body->room, err))
            return true;
        if (err->code != ERR_BODY_TOO_LARGE || weight >= limit) return false;
        give_back(call, body);
    }
}

/* Small writes and a run's rows must not wait behind loads, and are bounded by their few threads
 * instead. A body that proves too large for a small write is started again as a load. */
static bool unpack(const struct call *call, struct text sent, struct row_body *body,
                   struct error *err) {
    if (call->priority == PRIORITY_LOAD) return open_load(call, sent, body, err);
    const size_t limit = call->api->options.body_bytes;
    body->text = sent;
    if (call->priority != PRIORITY_WRITE || limit <= SMALL_BODY_BYTES)
        return body_unpack(&body->text, body->rules.encoding, limit, &body->room, err);
    if (body_likely_size(sent) <= SMALL_BODY_BYTES) {
        if (body_unpack(&body->text, body->rules.encoding, SMALL_BODY_BYTES, &body->room, err))
            return true;
        if (err->code != ERR_BODY_TOO_LARGE) return false;
    }
    return error_set(err, ERR_WOULD_BLOCK, "a large body");
}

bool row_body_open(struct row_body *body, const struct call *call, struct error *err) {
    struct text sent;
    return read_parameters(body, err) && exchange_body(call->exchange, &sent, err) &&
           unpack(call, sent, body, err);
}

void row_body_close(struct row_body *body, const struct call *call) {
    give_back(call, body);
    parameters_free(&body->parameters);
    input_settings_free(&body->settings);
}

struct origin origin_of(const struct call *call) {
    struct origin origin;
    snprintf(origin.text, sizeof origin.text, "POST %.*s",
             (int)min_u64(call->exchange->path.size, 100), call->exchange->path.data);
    return origin;
}

void json_add_rejects(struct buffer *out, struct batch *batch) {
    batch_sort_rejects(batch);
    json_open_array(out, "errors");
    for (size_t i = 0; i < min_u64(batch->rejects.count, MOST_LISTED_REJECTS); i++) {
        const struct reject *reject = &batch->rejects.items[i];
        json_open_object(out, NULL);
        json_add_number(out, "line", reject->source.line);
        json_add_text(out, "code", text_of(reject_code_name(reject->code)));
        json_add_text(out, "message", text_of(reject->message ? reject->message : ""));
        json_close_object(out);
    }
    json_close_array(out);
}

void json_add_outcome(struct buffer *out, const struct recorder *recorder) {
    struct batch *batch = recorder->batch;
    json_add_number(out, "accepted", batch->accepted);
    json_add_number(out, "raised", batch->raised);
    json_add_number(out, "rejected", batch->rejected);
    json_add_texts(out, "ignored", recorder->ignored.texts.items, recorder->ignored.texts.count);
    json_add_rejects(out, batch);
}

void reply_rows_rejected(struct exchange *exchange, size_t accepted, size_t rejected,
                         bool only_checked) {
    if (!rejected) return;
    char message[128];
    snprintf(message, sizeof message, "%zu of %zu rows %s", rejected, accepted + rejected,
             only_checked ? "would be rejected" : "were rejected; the others are stored");
    json_add_error(&exchange->reply, "rows_rejected", message);
    exchange->status = 422;
}
