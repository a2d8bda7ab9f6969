/* libevent's HTTP server, with its traps mended. Only this and the roster touch libevent. */
#pragma once

#include "http/listener.h"
#include "http/roster.h"
#include "storage/base/buffer.h"

/* One request and its reply. It belongs to one thread at a time, until exchange_finish. */
struct exchange {
    const char *method;      /* HEAD comes as GET */
    struct text path, query; /* as sent, escapes and all */
    size_t body_size;

    int status;
    const char *content_type;
    struct buffer reply;
};

/* Gathers the body into one piece, which may take a while. */
bool exchange_body(struct exchange *exchange, struct text *body, struct error *err);
/* NULL if the request has none. For the loop's thread. */
const char *exchange_header(const struct exchange *exchange, const char *name);
void exchange_add_header(struct exchange *exchange, const char *name, const char *value);
/* Sends the reply and frees the exchange. Must be called once, from any thread. */
void exchange_finish(struct exchange *exchange);

struct server;

struct server_options {
    struct address address;
    size_t body_bytes;
};

/* Called on the loop's thread, which they must not hold up. */
struct server_handlers {
    void (*on_request)(void *context, struct exchange *exchange);
    void (*on_hangup)(void *context); /* SIGHUP */
    void *context;
};

/* Starts to listen. From here on, SIGTERM and SIGINT end server_run rather than the process. */
bool server_open(const struct server_options *options, struct server **out, struct error *err);
struct url server_url(const struct server *server);
/* Serves until a signal, and then until every request that has arrived is answered. */
void server_run(struct server *server, struct server_handlers handlers);
/* Safe from any thread. */
struct roster_counts server_counts(const struct server *server);
/* Accepts NULL. */
void server_close(struct server *server);
