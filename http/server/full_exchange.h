/* An exchange as the server sees it: with the request that it came from, and its reply's bytes. A
 * connection has one, and uses it for each request in turn. */
#pragma once

#include "http/server/incoming.h"
#include "http/server/outgoing.h"
#include "http/server/reply_budget.h"
#include "http/server/server.h"

#include <netinet/in.h>

/* What all loops share. */
struct serving {
    size_t body_bytes;
    struct server_handlers handlers;
    struct pool *pool;
    struct connections *connections;
    struct reply_budget replies;
    atomic_bool stopping;
};

struct full_exchange {
    struct exchange exchange; /* first, so that the two convert */
    struct serving *serving;
    int socket;
    char peer[INET6_ADDRSTRLEN]; /* empty until it is asked for */
    struct incoming request;
    struct buffer following; /* what has been read past the request */
    struct outgoing reply;
    bool has_reserved_reply;
    /* exchange_finish calls this last, on its own thread, once it has sent what it could. */
    void (*on_finished)(struct full_exchange *whole);
};

/* Gives the request, which must be complete, to the handler. */
void full_exchange_start(struct full_exchange *whole);
/* For a reply with a stream, once all so far has been sent: has a worker send the next part, and
 * then call `on_finished` again. The stream is NULL once it has ended. */
void full_exchange_continue(struct full_exchange *whole);
/* Frees the reply, whether or not it has all been sent. */
void full_exchange_end(struct full_exchange *whole);
