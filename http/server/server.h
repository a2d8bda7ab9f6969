/* The HTTP/1.1 server. It accepts connections, spreads them over an event loop for each core, hands
 * each whole request to a handler, and sends its reply. It enforces limits on request framing,
 * connections and unread replies. Nothing outside this folder uses libevent. */
#pragma once

#include "http/server/connections.h"
#include "http/server/listener.h"
#include "storage/base/buffer.h"
#include "storage/base/threads/pool.h"

/* The source of a reply that is too long to hold in memory. A worker asks it for each part once the
 * part before has been sent. A route puts this first in a struct of its own. */
struct reply_stream {
    /* Appends about a megabyte, or less, or nothing. False cuts the reply short after that part,
     * and is expected if the server `is_stopping`. */
    bool (*next)(struct reply_stream *stream, bool is_stopping, struct buffer *out, bool *is_last);
    /* Called once, on a worker, however the reply ends. */
    void (*close)(struct reply_stream *stream);
    struct work_item item; /* the server's, but for its priority */
};

/* One request and its reply. It belongs to one thread at a time, until exchange_finish. */
struct exchange {
    const char *method; /* HEAD comes as GET */
    bool is_head;
    struct text path, query; /* as sent, escapes and all */
    size_t body_size;
    bool has_length; /* a Content-Length, or chunks */

    int status;
    const char *content_type;
    struct buffer reply;
    struct reply_stream *stream; /* in place of `reply`, unless it is NULL */
};

/* Gathers the body into one piece, which may take a while. Fails with ERR_BAD_BODY if the request
 * has no length, since whatever the client sent as its body has then not been read. */
bool exchange_body(struct exchange *exchange, struct text *body, struct error *err);
/* The same for a route whose body may be left out: a request with no length has an empty body,
 * unless one follows its headers. Finding that out takes seconds, so call it on a worker. */
bool exchange_optional_body(struct exchange *exchange, struct text *body, struct error *err);
/* NULL if the request has none. */
const char *exchange_header(const struct exchange *exchange, const char *name);
/* Steps through the headers of that name, from the last to the first. `*position` starts at 0. */
bool exchange_next_header_back(const struct exchange *exchange, const char *name, size_t *position,
                               struct text *value);
/* The IP address that the connection comes from; empty if that isn't known. It lasts as long as the
 * exchange. */
struct text exchange_peer(struct exchange *exchange);
void exchange_add_header(struct exchange *exchange, const char *name, const char *value);
/* Sets memory aside for the reply until the client has read it, or fails with ERR_BUSY. After
 * success, the reply must not change. */
bool exchange_reserve_reply(struct exchange *exchange, struct error *err);
/* Sends the reply and frees the exchange. Must be called once, from any thread. */
void exchange_finish(struct exchange *exchange);

struct server;

struct server_options {
    struct address address;
    size_t body_bytes;
};

/* Called on a loop's thread, which they must not hold up. Several loops may call them at once. */
struct server_handlers {
    void (*on_request)(void *context, struct exchange *exchange);
    void (*on_hangup)(void *context); /* SIGHUP; always on the same loop */
    /* Requests are still unanswered some seconds after a signal to stop, and should be cut short.
     */
    void (*on_overdue)(void *context);
    void *context;
};

/* Starts to listen. From here on, SIGTERM and SIGINT end server_run rather than the process. Call
 * it before other threads are started, so that each loop gets a heap of its own. */
bool server_open(const struct server_options *options, struct server **out, struct error *err);
struct url server_url(const struct server *server);
/* Serves until a signal, and then until every request that has arrived is answered. */
void server_run(struct server *server, struct pool *pool, struct server_handlers handlers);
/* Safe from any thread. */
struct connections_counts server_counts(const struct server *server);
/* Accepts NULL. */
void server_close(struct server *server);
