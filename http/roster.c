#include "http/roster.h"

#include "storage/base/clock.h"
#include "storage/base/memory.h"
#include "storage/base/numbers.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/socket.h>

enum {
    MOST_CONNECTIONS = 10000,
    SPARE_DESCRIPTORS = 128,     /* for files and Kafka */
    MOST_HELD_BYTES = 256 << 20, /* besides one body */
    HEADER_WEIGHT = 32,
    LONGEST_WRITE_BYTES = 1 << 20,
    LIBEVENT_READ_BYTES = 4096,
    LONGEST_READ_BYTES = (256 << 10) - 256, /* libevent rounds up to a power of two */
};

enum phase { RECEIVING, WITH_HANDLER, SENDING };

struct client {
    struct roster *roster;
    struct bufferevent *socket;
    struct evhttp_connection *connection; /* NULL until it is enrolled */
    enum phase phase;
    bool past_header;
    int64_t since_ms;  /* when the phase began, or the request's first byte came */
    size_t held_bytes; /* of the request that is coming, or the reply that is going */
    TAILQ_ENTRY(client) link;
};

TAILQ_HEAD(client_list, client);

struct roster {
    size_t body_bytes, most_connections;
    void (*on_quiet)(void *context);
    void *context;

    struct event *review;
    struct client_list arrivals, enrolled;
    LIST(struct client *) by_descriptor;
    size_t held_bytes, sending;
    _Atomic uint64_t connections, turned_away;
};

static bool is_overfull(const struct roster *roster) {
    return roster->held_bytes > MOST_HELD_BYTES + roster->body_bytes;
}

static void hold(struct client *client, size_t bytes) {
    struct roster *roster = client->roster;
    roster->held_bytes += bytes - client->held_bytes;
    client->held_bytes = bytes;
    if (bytes && is_overfull(roster)) event_active(roster->review, 0, 0);
}

static void enter_phase(struct client *client, enum phase phase, size_t bytes) {
    struct roster *roster = client->roster;
    const bool was_sending = client->phase == SENDING;
    roster->sending += (size_t)(phase == SENDING) - was_sending;
    client->phase = phase;
    client->past_header = false;
    client->since_ms = clock_steady_ms();
    hold(client, bytes);
    if (was_sending && !roster->sending) roster->on_quiet(roster->context);
}

/* libevent 2.1 reads 4 KiB at a time, with three system calls for each. After a full read, this
 * takes what else has come in one go (bench: ingest). */
static void read_more(struct bufferevent *socket, struct evbuffer *input) {
    size_t most;
    int waiting = 0;
    struct evbuffer_iovec room;
    if (bufferevent_getwatermark(socket, EV_READ, NULL, &most) != 0 ||
        evbuffer_get_length(input) >= most ||
        ioctl(bufferevent_getfd(socket), FIONREAD, &waiting) != 0 || waiting <= LIBEVENT_READ_BYTES)
        return;
    waiting = (int)min_i64(waiting, LONGEST_READ_BYTES);
    if (evbuffer_reserve_space(input, waiting, &room, 1) != 1) return;
    const ssize_t size = recv(bufferevent_getfd(socket), room.iov_base, (size_t)waiting, 0);
    room.iov_len = (size_t)max_i64(size, 0);
    evbuffer_commit_space(input, &room, 1);
}

/* A header of many short lines takes far more memory than it has bytes. */
static size_t weigh(struct client *client, struct evbuffer *input, size_t added) {
    if (client->past_header) return added;
    const ev_ssize_t end = evbuffer_search(input, "\r\n\r\n", 4, NULL).pos;
    client->past_header = end >= 0 || client->held_bytes > (size_t)HEADER_WEIGHT * HEADER_BYTES;
    return added + HEADER_WEIGHT * min_u64(added, end >= 0 ? (size_t)end : HEADER_BYTES);
}

/* A body past the limit is thrown away as it comes. */
static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context) {
    struct client *client = context;
    if (!change->n_added) return;
    if (!client->held_bytes) client->since_ms = clock_steady_ms();
    hold(client, min_u64(client->held_bytes + weigh(client, input, change->n_added),
                         client->roster->body_bytes + (size_t)HEADER_WEIGHT * HEADER_BYTES));
    if (change->n_added == LIBEVENT_READ_BYTES && client->past_header &&
        !is_overfull(client->roster))
        read_more(client->socket, input);
}

static void on_closed(struct evhttp_connection *connection, void *context) {
    struct client *client = context;
    struct roster *roster = client->roster;
    evhttp_connection_set_closecb(connection, NULL, NULL);
    evbuffer_remove_cb(bufferevent_get_input(client->socket), on_input, client);
    enter_phase(client, RECEIVING, 0);
    TAILQ_REMOVE(&roster->enrolled, client, link);
    roster->by_descriptor.items[bufferevent_getfd(client->socket)] = NULL;
    roster->connections--;
    free(client);
}

static bool make_place(struct roster *roster, size_t descriptor) {
    struct error ignored;
    while (roster->by_descriptor.count <= descriptor)
        if (!list_push(&roster->by_descriptor, NULL, &ignored)) return false;
    return true;
}

/* libevent 2.1 has no callback for a new connection. But by now it has made one, and that is the
 * argument of the socket's callbacks. */
static void enrol(struct client *client) {
    struct roster *roster = client->roster;
    struct bufferevent *socket = client->socket;
    void *connection = NULL;
    bufferevent_getcb(socket, NULL, NULL, NULL, &connection);
    const int descriptor = bufferevent_getfd(socket);
    TAILQ_REMOVE(&roster->arrivals, client, link);
    if (connection && descriptor >= 0 && make_place(roster, (size_t)descriptor)) {
        client->connection = connection;
        roster->by_descriptor.items[descriptor] = client;
        TAILQ_INSERT_TAIL(&roster->enrolled, client, link);
        roster->connections++;
        evhttp_connection_set_closecb(connection, on_closed, client);
        evbuffer_add_cb(bufferevent_get_input(socket), on_input, client);
    } else {
        if (connection) evhttp_connection_free(connection);
        free(client);
    }
    bufferevent_decref(socket);
}

/* One reply may be of any size, and the others don't pay for it. */
static bool is_lone_reply(const struct client *client) {
    return client->phase == SENDING && client->held_bytes > client->roster->held_bytes / 2;
}

static bool must_free_memory(const struct roster *roster) {
    if (!is_overfull(roster)) return false;
    const struct client *client;
    TAILQ_FOREACH(client, &roster->enrolled, link) {
        if (is_lone_reply(client))
            return roster->held_bytes - client->held_bytes > MOST_HELD_BYTES + roster->body_bytes;
    }
    return true;
}

/* NULL if all are with the handler. */
static struct client *worst_client(const struct roster *roster, bool by_memory) {
    const int64_t now_ms = clock_steady_ms();
    struct client *worst = NULL, *client;
    uint64_t worst_cost = 0;
    TAILQ_FOREACH(client, &roster->enrolled, link) {
        const uint64_t cost =
            (uint64_t)(now_ms - client->since_ms + 1) * (by_memory ? client->held_bytes : 1);
        if (client->phase == WITH_HANDLER || cost <= worst_cost ||
            (by_memory && is_lone_reply(client)))
            continue;
        worst = client;
        worst_cost = cost;
    }
    return worst;
}

static void turn_away(struct client *client) {
    static const char refusal[] = "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\n"
                                  "Connection: close\r\nContent-Length: 0\r\n\r\n";
    if (client->phase == RECEIVING && client->held_bytes)
        send(bufferevent_getfd(client->socket), refusal, strlen(refusal),
             MSG_DONTWAIT | MSG_NOSIGNAL);
    client->roster->turned_away++;
    evhttp_connection_free(client->connection);
}

static void review(evutil_socket_t fd, short events, void *context) {
    (void)fd, (void)events;
    struct roster *roster = context;
    for (struct client *next, *client = TAILQ_FIRST(&roster->arrivals); client; client = next) {
        next = TAILQ_NEXT(client, link);
        enrol(client);
    }
    struct client *worst;
    while (roster->connections > roster->most_connections && (worst = worst_client(roster, false)))
        turn_away(worst);
    while (must_free_memory(roster) && (worst = worst_client(roster, true))) turn_away(worst);
}

/* The watermark bounds what escapes libevent's own limits, such as an endless chunk size. */
struct bufferevent *roster_new_socket(struct event_base *base, void *context) {
    struct roster *roster = context;
    struct client *client = calloc(1, sizeof *client);
    struct bufferevent *socket = client ? bufferevent_socket_new(base, -1, 0) : NULL;
    if (!socket) {
        free(client);
        return NULL;
    }
    bufferevent_setwatermark(socket, EV_READ, 0, roster->body_bytes + (size_t)2 * HEADER_BYTES);
    bufferevent_set_max_single_write(socket, LONGEST_WRITE_BYTES);
    bufferevent_incref(socket);
    *client = (struct client){.roster = roster, .socket = socket, .since_ms = clock_steady_ms()};
    TAILQ_INSERT_TAIL(&roster->arrivals, client, link);
    /* A burst of connections is accepted in one go, and must not take the spare descriptors. */
    struct client *worst;
    if (roster->connections >= roster->most_connections && (worst = worst_client(roster, false)))
        turn_away(worst);
    for (struct client *earlier; (earlier = TAILQ_FIRST(&roster->arrivals)) != client;)
        enrol(earlier);
    event_active(roster->review, 0, 0);
    return socket;
}

static struct client *client_of(const struct roster *roster, struct evhttp_request *request) {
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    const size_t descriptor =
        connection ? (size_t)bufferevent_getfd(evhttp_connection_get_bufferevent(connection))
                   : SIZE_MAX;
    return descriptor < roster->by_descriptor.count ? roster->by_descriptor.items[descriptor]
                                                    : NULL;
}

void roster_note_request(struct roster *roster, struct evhttp_request *request) {
    struct client *client = client_of(roster, request);
    if (client) enter_phase(client, WITH_HANDLER, 0);
}

/* What a client has sent ahead is still held. */
static void on_sent(struct evhttp_request *request, void *context) {
    (void)request;
    struct client *client = context;
    enter_phase(client, RECEIVING, evbuffer_get_length(bufferevent_get_input(client->socket)));
}

void roster_note_reply(struct roster *roster, struct evhttp_request *request, size_t bytes) {
    struct client *client = client_of(roster, request);
    if (!client) return;
    enter_phase(client, SENDING, bytes);
    evhttp_request_set_on_complete_cb(request, on_sent, client);
}

bool roster_is_sending(const struct roster *roster) { return roster->sending > 0; }

struct roster_counts roster_counts(const struct roster *roster) {
    return (struct roster_counts){roster->connections, roster->turned_away};
}

static size_t connections_allowed(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return MOST_CONNECTIONS;
    const rlim_t wanted = min_u64(limit.rlim_max, MOST_CONNECTIONS + SPARE_DESCRIPTORS);
    if (wanted > limit.rlim_cur &&
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){wanted, limit.rlim_max}) == 0)
        limit.rlim_cur = wanted;
    return min_u64(MOST_CONNECTIONS,
                   limit.rlim_cur - min_u64(SPARE_DESCRIPTORS, limit.rlim_cur / 2));
}

bool roster_create(struct event_base *base, size_t body_bytes, void (*on_quiet)(void *context),
                   void *context, struct roster **out, struct error *err) {
    struct roster *roster = *out = allocate(1, sizeof *roster, err);
    if (!roster) return false;
    *roster = (struct roster){.body_bytes = body_bytes,
                              .most_connections = connections_allowed(),
                              .on_quiet = on_quiet,
                              .context = context,
                              .review = event_new(base, -1, 0, review, roster)};
    TAILQ_INIT(&roster->arrivals);
    TAILQ_INIT(&roster->enrolled);
    return roster->review || error_nomem(err);
}

void roster_free(struct roster *roster) {
    if (!roster) return;
    review(-1, 0, roster); /* lets go of any that were never enrolled */
    if (roster->review) event_free(roster->review);
    free(roster->by_descriptor.items);
    free(roster);
}
