/* Keeps the connections within the descriptors and the memory that they may have, which libevent
 * doesn't. Past a limit, the client that has been most idle or wasteful is turned away, so the slow
 * can't keep the quick out. A client that is reading its reply is never turned away. For the loop's
 * thread. */
#pragma once

#include "storage/base/error.h"

#include <event2/event.h>
#include <event2/http.h>

enum { IDLE_SECONDS = 60 };

struct connections;

bool connections_create(struct event_base *base, size_t body_bytes, struct connections **out,
                        struct error *err);
/* After the evhttp has been freed. Accepts NULL. */
void connections_free(struct connections *connections);

/* For evhttp_set_bevcb; `connection list` is the argument. */
struct bufferevent *connections_new_socket(struct event_base *base, void *context);

/* The request is with the handler, and its connection is left alone. */
void connections_note_request(struct connections *connections, struct evhttp_request *request);
/* The request's reply is about to be sent. */
void connections_note_reply(struct connections *connections, struct evhttp_request *request);
/* Whether any client has yet to receive part of a reply, and is still reading. */
bool connections_is_sending(struct connections *connections);

struct connections_counts {
    uint64_t connections, turned_away;
};

/* Safe from any thread. */
struct connections_counts connections_counts(const struct connections *connections);
