#include "http/server/server.h"

#include "http/server/framing.h"
#include "http/server/reply_budget.h"
#include "http/server/unframed.h"
#include "storage/base/log.h"
#include "storage/base/numbers.h"
#include "storage/base/threads/blocking.h"
#include "storage/base/time/clock.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <event2/thread.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum { ACCEPT_PAUSE_US = 100000, STOP_POLL_US = 10000, GRACE_MS = 3000, LONGEST_STOP_MS = 60000 };

static const int handled_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct server {
    struct server_options options;
    struct server_handlers handlers;
    struct pool *pool; /* NULL unless it is running */
    struct event_base *base;
    struct evhttp *http;
    struct connections *connections;
    struct evhttp_bound_socket *bound;
    struct event *signals[COUNT_OF(handled_signals)], *accept_timer, *stop_timer;
    struct reply_budget replies;
    pthread_t loop_thread;
    bool stopping;
    int64_t overdue_ms;
    int64_t stop_deadline_ms; /* for the last replies to be read */
    size_t working;           /* exchanges with the handler */
};

struct full_exchange {
    struct exchange exchange;
    struct server *server;
    struct evhttp_request *request;
    struct event *finished;   /* made beforehand, so that handing back can't fail */
    struct unframed unframed; /* if the request has no length */
    bool has_reserved_reply;
};

static struct full_exchange *full(struct exchange *exchange) {
    return (struct full_exchange *)exchange;
}

/* The connection is closed, or the body would be read as the next request. */
static bool refuse_unframed_body(struct exchange *exchange, struct error *err) {
    exchange_add_header(exchange, "Connection", "close");
    return error_set(err, ERR_BAD_BODY,
                     "a body needs Content-Length or Transfer-Encoding: chunked; nothing was done");
}

bool exchange_body(struct exchange *exchange, struct text *body, struct error *err) {
    if (!exchange->has_length) return refuse_unframed_body(exchange, err);
    struct evbuffer *input = evhttp_request_get_input_buffer(full(exchange)->request);
    *body = exchange->body_size
                ? (struct text){(char *)evbuffer_pullup(input, -1), exchange->body_size}
                : TEXT("");
    return body->data || error_nomem(err);
}

bool exchange_optional_body(struct exchange *exchange, struct text *body, struct error *err) {
    if (exchange->has_length) return exchange_body(exchange, body, err);
    *body = TEXT("");
    const bool is_likely =
        exchange_header(exchange, "Content-Type") || exchange_header(exchange, "Expect");
    return !unframed_body_follows(&full(exchange)->unframed, is_likely) ||
           refuse_unframed_body(exchange, err);
}

const char *exchange_header(const struct exchange *exchange, const char *name) {
    return evhttp_find_header(
        evhttp_request_get_input_headers(((const struct full_exchange *)exchange)->request), name);
}

void exchange_add_header(struct exchange *exchange, const char *name, const char *value) {
    evhttp_add_header(evhttp_request_get_output_headers(full(exchange)->request), name, value);
}

static bool is_head(const struct full_exchange *whole) {
    return evhttp_request_get_command(whole->request) == EVHTTP_REQ_HEAD;
}

bool exchange_reserve_reply(struct exchange *exchange, struct error *err) {
    struct full_exchange *whole = full(exchange);
    if (is_head(whole)) return true;
    whole->has_reserved_reply =
        reply_budget_take(&whole->server->replies, buffer_text(&exchange->reply), err);
    return whole->has_reserved_reply;
}

/* Unmapping a large reply would hold up the loop, so a worker does it (bench: fair). The reply's
 * own memory serves as the work item. */
static void free_reply(const void *data, size_t size, void *context) {
    enum { SLOW_FREE_BYTES = 4 << 20 };
    const struct server *server = context;
    struct work_item *item = (void *)data;
    if (size < SLOW_FREE_BYTES || !server->pool) {
        free(item);
        return;
    }
    *item = (struct work_item){.run = free, .context = item, .priority = PRIORITY_QUERY};
    pool_submit(server->pool, item);
}

static void free_reserved_reply(const void *data, size_t size, void *context) {
    struct server *server = context;
    reply_budget_return(&server->replies, (struct text){data, size});
    free_reply(data, size, server);
}

/* libevent would send a body after HEAD. It would also leave out the length there and for HTTP/1.0,
 * whose clients could then not tell a whole reply from a broken one. */
static void attach_body(struct full_exchange *whole) {
    struct exchange *exchange = &whole->exchange;
    const struct buffer reply = exchange->reply;
    const evbuffer_ref_cleanup_cb release =
        whole->has_reserved_reply ? free_reserved_reply : free_reply;
    const bool is_attached =
        !reply.failed && reply.size && !is_head(whole) &&
        evbuffer_add_reference(evhttp_request_get_output_buffer(whole->request), reply.data,
                               reply.size, release, whole->server) == 0;
    if (!is_attached) release(reply.data, reply.size, whole->server);
    if (reply.failed || (reply.size && !is_attached && !is_head(whole))) {
        exchange->status = HTTP_INTERNAL;
    } else if (reply.size) {
        char size[U64_DIGITS + 1];
        *u64_to_digits(size, reply.size) = '\0';
        exchange_add_header(exchange, "Content-Type", exchange->content_type);
        exchange_add_header(exchange, "Content-Length", size);
    }
}

static void send_reply(struct full_exchange *whole) {
    struct server *server = whole->server;
    struct evhttp_connection *connection = evhttp_request_get_connection(whole->request);
    struct bufferevent *socket = connection ? evhttp_connection_get_bufferevent(connection) : NULL;
    connections_note_reply(server->connections, whole->request);
    /* A slow reader must not keep the request's body in memory too. */
    evbuffer_drain(evhttp_request_get_input_buffer(whole->request), whole->exchange.body_size);
    attach_body(whole);
    if (server->stopping) exchange_add_header(&whole->exchange, "Connection", "close");
    evhttp_send_reply(whole->request, whole->exchange.status, NULL, NULL);
    /* libevent reads on while it writes. That would cut off a client that reads slowly or has
     * closed its sending side, and let any other fill the memory. */
    if (socket) bufferevent_disable(socket, EV_READ);
    event_free(whole->finished);
    free(whole);
    server->working--;
}

static void on_finished(evutil_socket_t fd, short events, void *whole) {
    (void)fd, (void)events;
    send_reply(whole);
}

void exchange_finish(struct exchange *exchange) {
    if (pthread_equal(pthread_self(), full(exchange)->server->loop_thread))
        send_reply(full(exchange));
    else
        event_active(full(exchange)->finished, 0, 0);
}

static const char *method_name(enum evhttp_cmd_type method) {
    switch (method) {
    case EVHTTP_REQ_GET:
    case EVHTTP_REQ_HEAD: return "GET";
    case EVHTTP_REQ_POST: return "POST";
    case EVHTTP_REQ_PUT: return "PUT";
    case EVHTTP_REQ_DELETE: return "DELETE";
    case EVHTTP_REQ_OPTIONS: return "OPTIONS";
    case EVHTTP_REQ_PATCH: return "PATCH";
    default: return "this method";
    }
}

static struct text text_or_empty(const char *string) { return text_of(string ? string : ""); }

static bool has_length(struct evhttp_request *request) {
    const struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
    return evbuffer_get_length(evhttp_request_get_input_buffer(request)) ||
           evhttp_find_header(headers, "Content-Length") ||
           text_is_any_case(text_or_empty(evhttp_find_header(headers, "Transfer-Encoding")),
                            "chunked");
}

static void on_request(struct evhttp_request *request, void *context) {
    struct server *server = context;
    struct full_exchange *whole = calloc(1, sizeof *whole);
    struct event *finished = whole ? event_new(server->base, -1, 0, on_finished, whole) : NULL;
    if (!finished) {
        free(whole);
        evhttp_send_error(request, HTTP_SERVUNAVAIL, NULL);
        return;
    }
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
    const struct exchange exchange = {
        .method = method_name(evhttp_request_get_command(request)),
        .path = text_or_empty(evhttp_uri_get_path(uri)),
        .query = text_or_empty(evhttp_uri_get_query(uri)),
        .body_size = evbuffer_get_length(evhttp_request_get_input_buffer(request)),
        .has_length = has_length(request),
        .status = HTTP_OK,
    };
    *whole = (struct full_exchange){
        .exchange = exchange, .server = server, .request = request, .finished = finished};
    if (!exchange.has_length)
        unframed_note(&whole->unframed,
                      evhttp_connection_get_bufferevent(evhttp_request_get_connection(request)));
    server->working++;
    connections_note_request(server->connections, request);
    server->handlers.on_request(server->handlers.context, &whole->exchange);
}

/* libevent gives the error callback its own argument, not ours. There is one server to a loop. */
static _Thread_local struct server *serving;

/* Out of descriptors, libevent would spin on accept. */
static void on_accept_failed(struct evconnlistener *listener, void *context) {
    (void)context;
    evconnlistener_disable(listener);
    evtimer_add(serving->accept_timer, (&(struct timeval){0, ACCEPT_PAUSE_US}));
}

static void on_accept_timer(evutil_socket_t fd, short events, void *context) {
    (void)fd, (void)events;
    const struct server *server = context;
    if (server->bound) evconnlistener_enable(evhttp_bound_socket_get_listener(server->bound));
}

static void on_stop_timer(evutil_socket_t fd, short events, void *context) {
    (void)fd, (void)events;
    struct server *server = context;
    const int64_t now_ms = clock_steady_ms();
    if (server->working && now_ms >= server->overdue_ms)
        server->handlers.on_overdue(server->handlers.context);
    if (server->working)
        server->stop_deadline_ms = now_ms + LONGEST_STOP_MS;
    else if (now_ms >= server->stop_deadline_ms || !connections_is_sending(server->connections))
        event_base_loopbreak(server->base);
}

static void on_signal(evutil_socket_t number, short events, void *context) {
    (void)events;
    struct server *server = context;
    if (number == SIGHUP) server->handlers.on_hangup(server->handlers.context);
    if (number == SIGHUP || server->stopping) return;
    log_event(LOG_INFO, "stopping");
    server->stopping = true;
    evhttp_del_accept_socket(server->http, server->bound);
    server->bound = NULL;
    server->overdue_ms = clock_steady_ms() + GRACE_MS;
    server->stop_deadline_ms = clock_steady_ms() + LONGEST_STOP_MS;
    evtimer_add(server->stop_timer, (&(struct timeval){0, STOP_POLL_US}));
}

static void log_for_libevent(int severity, const char *message) {
    if (severity >= EVENT_LOG_WARN) log_event(LOG_WARNING, "libevent: %s", message);
}

/* By default libevent has no limits and no timeout, and answers most methods with a page of its
 * own. A request past a limit is refused by the connection list, in JSON; these limits are a second
 * guard.
 */
static void configure(struct server *server) {
    evhttp_set_allowed_methods(server->http, UINT16_MAX);
    evhttp_set_max_body_size(server->http, (ev_ssize_t)server->options.body_bytes);
    evhttp_set_max_headers_size(server->http, (ev_ssize_t)2 * HEADER_BYTES);
    evhttp_set_timeout(server->http, IDLE_SECONDS);
    evhttp_set_default_content_type(server->http, NULL);
    evhttp_set_bevcb(server->http, connections_new_socket, server->connections);
    evhttp_set_gencb(server->http, on_request, server);
}

static bool start_listening(struct server *server, struct error *err) {
    int fd;
    if (!listener_open(&server->options.address, &fd, err)) return false;
    struct evconnlistener *listener = evconnlistener_new(
        server->base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd);
    if (!listener) {
        close(fd);
        return error_nomem(err);
    }
    evconnlistener_set_error_cb(listener, on_accept_failed);
    server->bound = evhttp_bind_listener(server->http, listener);
    if (!server->bound) evconnlistener_free(listener);
    return server->bound || error_nomem(err);
}

static bool set_up(struct server *server, struct error *err) {
    signal(SIGPIPE, SIG_IGN);
    event_set_log_callback(log_for_libevent);
    server->base = evthread_use_pthreads() == 0 ? event_base_new() : NULL;
    server->http = server->base ? evhttp_new(server->base) : NULL;
    server->accept_timer = server->http ? evtimer_new(server->base, on_accept_timer, server) : NULL;
    server->stop_timer = server->accept_timer
                             ? event_new(server->base, -1, EV_PERSIST, on_stop_timer, server)
                             : NULL;
    if (!server->stop_timer) return error_set(err, ERR_IO, "libevent could not start");
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        server->signals[i] = evsignal_new(server->base, handled_signals[i], on_signal, server);
        if (!server->signals[i] || evsignal_add(server->signals[i], NULL) != 0)
            return error_nomem(err);
    }
    if (!connections_create(server->base, server->options.body_bytes, &server->connections, err))
        return false;
    configure(server);
    return start_listening(server, err);
}

bool server_open(const struct server_options *options, struct server **out, struct error *err) {
    struct server *server = allocate(1, sizeof *server, err);
    if (!server) return false;
    server->options = *options;
    if (!set_up(server, err)) {
        server_close(server);
        return false;
    }
    *out = server;
    return true;
}

struct url server_url(const struct server *server) { return address_url(&server->options.address); }

struct connections_counts server_counts(const struct server *server) {
    return connections_counts(server->connections);
}

void server_run(struct server *server, struct pool *pool, struct server_handlers handlers) {
    server->handlers = handlers;
    server->pool = pool;
    serving = server;
    server->loop_thread = pthread_self();
    thread_must_not_block = true;
    event_base_dispatch(server->base);
    thread_must_not_block = false;
    server->pool = NULL;
}

void server_close(struct server *server) {
    if (!server) return;
    if (server->http) evhttp_free(server->http);
    connections_free(server->connections);
    if (server->accept_timer) event_free(server->accept_timer);
    if (server->stop_timer) event_free(server->stop_timer);
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++)
        if (server->signals[i]) event_free(server->signals[i]);
    if (server->base) event_base_free(server->base);
    free(server);
}
