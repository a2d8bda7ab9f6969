#include "http/server/full_exchange.h"

#include "http/server/unframed.h"
#include "storage/base/numbers.h"

#include <netdb.h>
#include <strings.h>

static struct full_exchange *full(struct exchange *exchange) {
    return (struct full_exchange *)exchange;
}

/* The connection is closed, or the body would be read as the next request. */
static bool refuse_unframed_body(struct exchange *exchange, struct error *err) {
    full(exchange)->reply.closes = true;
    return error_set(err, ERR_BAD_BODY,
                     "a body needs Content-Length or Transfer-Encoding: chunked; nothing was done");
}

bool exchange_body(struct exchange *exchange, struct text *body, struct error *err) {
    return exchange->has_length ? pieces_join(&full(exchange)->request.body, body, err)
                                : refuse_unframed_body(exchange, err);
}

bool exchange_optional_body(struct exchange *exchange, struct text *body, struct error *err) {
    if (exchange->has_length) return exchange_body(exchange, body, err);
    *body = TEXT("");
    const struct full_exchange *whole = full(exchange);
    const bool is_likely =
        exchange_header(exchange, "Content-Type") || exchange_header(exchange, "Expect");
    return !unframed_body_follows(whole->socket, buffer_text(&whole->following), is_likely) ||
           refuse_unframed_body(exchange, err);
}

const char *exchange_header(const struct exchange *exchange, const char *name) {
    return head_find(&((const struct full_exchange *)exchange)->request.head, name);
}

bool exchange_next_header_back(const struct exchange *exchange, const char *name, size_t *position,
                               struct text *value) {
    const struct head *head = &((const struct full_exchange *)exchange)->request.head;
    while (*position < head->headers.count) {
        const struct header *header = &head->headers.items[head->headers.count - ++*position];
        *value = header->value;
        if (strcasecmp(header->name.data, name) == 0) return true;
    }
    return false;
}

struct text exchange_peer(struct exchange *exchange) {
    struct full_exchange *whole = full(exchange);
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    if (!whole->peer[0] && getpeername(whole->socket, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, whole->peer, sizeof whole->peer, NULL, 0,
                    NI_NUMERICHOST);
    return (struct text){whole->peer, strcspn(whole->peer, "%")};
}

void exchange_add_header(struct exchange *exchange, const char *name, const char *value) {
    outgoing_add_header(&full(exchange)->reply, name, value);
}

bool exchange_reserve_reply(struct exchange *exchange, struct error *err) {
    struct full_exchange *whole = full(exchange);
    if (whole->reply.omits_body) return true;
    whole->has_reserved_reply =
        reply_budget_take(&whole->serving->replies, buffer_text(&exchange->reply), err);
    return whole->has_reserved_reply;
}

/* Unmapping a large buffer would hold up the loop, so a worker does it (bench: fair). The buffer's
 * own memory serves as the work item. */
static void free_body(struct full_exchange *whole) {
    enum { SLOW_FREE_BYTES = 4 << 20 };
    struct buffer *body = &whole->reply.body;
    if (whole->has_reserved_reply) reply_budget_return(&whole->serving->replies, buffer_text(body));
    whole->has_reserved_reply = false;
    if (body->size >= SLOW_FREE_BYTES) {
        struct work_item *item = (void *)body->data;
        *item = (struct work_item){.run = free, .context = item, .priority = PRIORITY_QUERY};
        pool_submit(whole->serving->pool, item);
        body->data = NULL;
    }
    buffer_free(body);
}

static void close_on_worker(void *context) {
    struct reply_stream *stream = context;
    stream->close(stream);
}

static void close_stream(struct full_exchange *whole) {
    struct reply_stream *stream = whole->exchange.stream;
    if (!stream) return;
    whole->exchange.stream = NULL;
    stream->item =
        (struct work_item){.run = close_on_worker, .context = stream, .priority = PRIORITY_QUERY};
    pool_submit(whole->serving->pool, &stream->item);
}

/* A reply that is cut short gets no last chunk, so that the client can tell. */
static void send_next_part(void *context) {
    struct full_exchange *whole = context;
    struct reply_stream *stream = whole->exchange.stream;
    struct outgoing *reply = &whole->reply;
    bool is_last = false;
    reply->body.size = 0;
    const bool ok = stream->next(stream, whole->serving->stopping, &reply->body, &is_last);
    if (!ok || is_last) close_stream(whole);
    reply->closes |= !ok;
    outgoing_continue(reply, ok && is_last);
    outgoing_send(reply, whole->socket);
    whole->on_finished(whole);
}

void full_exchange_continue(struct full_exchange *whole) {
    struct work_item *item = &whole->exchange.stream->item;
    *item = (struct work_item){.run = send_next_part, .context = whole, .priority = item->priority};
    pool_submit(whole->serving->pool, item);
}

/* A worker sends the start of its own reply, rather than wake the loop first. */
void exchange_finish(struct exchange *exchange) {
    struct full_exchange *whole = full(exchange);
    struct outgoing *reply = &whole->reply;
    reply->body = exchange->reply;
    if (exchange->stream)
        reply->framing = whole->request.head.is_http_1_0 ? BODY_UNTIL_CLOSE : BODY_CHUNKED;
    reply->closes |= whole->serving->stopping || reply->framing == BODY_UNTIL_CLOSE;
    if (!reply->closes && whole->request.head.is_http_1_0)
        outgoing_add_header(reply, "Connection", "keep-alive");
    outgoing_begin(reply, exchange->status, exchange->content_type);
    outgoing_send(reply, whole->socket);
    /* A slow reader must not keep in memory what it won't be sent. */
    incoming_reset(&whole->request);
    if (reply->omits_body) {
        free_body(whole);
        close_stream(whole);
    }
    whole->on_finished(whole);
}

static const char *method_name(struct text method) {
    static const char *const known[] = {"GET", "POST", "PUT", "DELETE", "OPTIONS", "PATCH"};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (text_is(method, known[i])) return known[i];
    return text_is(method, "HEAD") ? "GET" : "this method";
}

void full_exchange_start(struct full_exchange *whole) {
    const struct incoming *request = &whole->request;
    const struct server_handlers *handlers = &whole->serving->handlers;
    whole->exchange = (struct exchange){
        .method = method_name(request->head.method),
        .is_head = text_is(request->head.method, "HEAD"),
        .path = request->head.path,
        .query = request->head.query,
        .body_size = request->body.size,
        .has_length = request->framing.has_length || request->framing.is_chunked,
        .status = 200,
    };
    whole->reply.omits_body = whole->exchange.is_head;
    whole->reply.closes = !head_keeps_alive(&request->head);
    handlers->on_request(handlers->context, &whole->exchange);
}

void full_exchange_end(struct full_exchange *whole) {
    close_stream(whole);
    free_body(whole);
    buffer_free(&whole->reply.headers);
    whole->reply = (struct outgoing){0};
}
