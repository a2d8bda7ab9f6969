#include "http/server/connections.h"

#include "http/server/tcp.h"
#include "storage/base/memory.h"
#include "storage/base/numbers.h"
#include "storage/base/time/clock.h"

#include <event2/bufferevent.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    MOST_CONNECTIONS = 10000,
    SPARE_DESCRIPTORS = 128,     /* for files and Kafka */
    MOST_HELD_BYTES = 256 << 20, /* besides one body */
    LONGEST_WRITE_BYTES = 1 << 20,
    LIBEVENT_READ_BYTES = 4096,
    STALLED_MS = 10000, /* a client that takes none of its reply for this long isn't reading */
    STALLED_AT_STOP_MS = 8000, /* so that such a client holds a stop up for less than 10 s */
};

/* Closing a socket that has unread input resets the connection, and the client then loses the end
 * of its reply. So when libevent is done with a connection, it is LINGERING: we discard its input
 * until the client closes too. */
enum phase { RECEIVING, WITH_HANDLER, SENDING, LINGERING };

struct client {
    struct connections *connections;
    struct bufferevent *socket;           /* NULL while it lingers */
    struct evhttp_connection *connection; /* NULL until it is enrolled, and while it lingers */
    int descriptor;
    struct evbuffer_cb_entry *watcher; /* of the socket's input */
    struct event *closing;             /* sends a refusal, or discards input */
    enum phase phase;
    int64_t since_ms; /* when the phase began, or the request's first byte came */
    struct framing framing;
    size_t held_bytes; /* of the request that is coming */
    size_t unsent_bytes;
    int64_t progress_ms; /* when `unsent_bytes` last changed */
    TAILQ_ENTRY(client) link;
};

TAILQ_HEAD(client_list, client);

struct connections {
    size_t body_bytes, most_connections;
    struct event *review, *sweep;
    struct client_list arrivals, enrolled;
    LIST(struct client *) by_descriptor;
    size_t held_bytes;
    _Atomic uint64_t count, turned_away;
};

static bool is_overfull(const struct connections *connections) {
    return connections->held_bytes > MOST_HELD_BYTES + connections->body_bytes;
}

static void hold(struct client *client, size_t bytes) {
    struct connections *connections = client->connections;
    connections->held_bytes += bytes - client->held_bytes;
    client->held_bytes = bytes;
    if (bytes && is_overfull(connections)) event_active(connections->review, 0, 0);
}

static void enter_phase(struct client *client, enum phase phase) {
    client->phase = phase;
    client->since_ms = clock_steady_ms();
    client->framing = (struct framing){.body_limit = client->connections->body_bytes};
    hold(client, 0);
}

/* How long the client has taken none of what was sent to it. The kernel's queue is counted, because
 * it holds megabytes, and a slow reader can work through that for minutes before we write again. */
static int64_t measure_stall_ms(struct client *client, int64_t now_ms) {
    const size_t unsent =
        tcp_unsent_bytes(client->descriptor) +
        (client->socket ? evbuffer_get_length(bufferevent_get_output(client->socket)) : 0);
    if (unsent != client->unsent_bytes) client->progress_ms = now_ms;
    client->unsent_bytes = unsent;
    return now_ms - client->progress_ms;
}

/* Checks the last `unseen` bytes of the input, before libevent parses them. */
static void check_input(struct client *client, struct evbuffer *input, size_t unseen) {
    struct framing *framing = &client->framing;
    const size_t length = evbuffer_get_length(input);
    while ((unseen -= framing_skip_data(framing, unseen)) && framing_wants_more(framing)) {
        struct evbuffer_ptr at;
        struct evbuffer_iovec piece;
        evbuffer_ptr_set(input, &at, length - unseen, EVBUFFER_PTR_SET);
        evbuffer_peek(input, -1, &at, &piece, 1);
        framing_scan(framing, piece.iov_base, piece.iov_len);
        unseen -= piece.iov_len;
    }
    hold(client, max_u64(framing_held_bytes(framing), length));
    if (framing->state != FRAMING_REFUSED) return;
    /* libevent is in the middle of a call on this connection, so it can't be freed just yet. */
    evbuffer_drain(input, length);
    event_active(client->closing, 0, 0);
}

/* A length that is only claimed gets no memory, until a good share of the body has come. */
static bool has_just_proved_large(const struct framing *framing, size_t added) {
    enum { PROOF_BYTES = 512 << 10, MOST_ROOM_BYTES = 16 << 20 };
    return framing->state == FRAMING_BODY && framing->body_bytes >= PROOF_BYTES &&
           framing->body_bytes < PROOF_BYTES + added && framing->data_left <= MOST_ROOM_BYTES;
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context) {
    struct client *client = context;
    if (!change->n_added || client->phase != RECEIVING) return;
    if (!client->held_bytes) client->since_ms = clock_steady_ms();
    check_input(client, input, change->n_added);
    if (has_just_proved_large(&client->framing, change->n_added))
        tcp_make_room(input, client->watcher, client->framing.data_left);
    /* libevent 2.1 reads 4 KiB at a time, with three system calls for each (bench: ingest). */
    if (change->n_added == LIBEVENT_READ_BYTES && client->framing.body_bytes &&
        framing_wants_more(&client->framing) && !is_overfull(client->connections))
        tcp_read_ahead(client->descriptor, input, LIBEVENT_READ_BYTES);
}

/* libevent is freeing the connection. Whether it would close the descriptor differs between 2.1 and
 * 2.2, but neither closes one that has been taken out of a BEV_OPT_CLOSE_ON_FREE socket. */
static void on_closed(struct evhttp_connection *connection, void *context) {
    struct client *client = context;
    evhttp_connection_set_closecb(connection, NULL, NULL);
    evbuffer_remove_cb(bufferevent_get_input(client->socket), on_input, client);
    bufferevent_setfd(client->socket, -1);
    client->socket = NULL;
    client->connection = NULL;
    enter_phase(client, LINGERING);
    shutdown(client->descriptor, SHUT_WR);
    event_add(client->closing, NULL);
}

/* Closes the connection at once, and frees the client. */
static void drop(struct client *client) {
    struct connections *connections = client->connections;
    if (client->connection) evhttp_connection_free(client->connection);
    event_free(client->closing);
    close(client->descriptor);
    TAILQ_REMOVE(&connections->enrolled, client, link);
    connections->by_descriptor.items[client->descriptor] = NULL;
    connections->count--;
    free(client);
}

static void on_closing(evutil_socket_t fd, short events, void *context) {
    (void)events;
    struct client *client = context;
    if (client->framing.state == FRAMING_REFUSED) {
        tcp_send_refusal(fd, &client->framing.refusal);
        evhttp_connection_free(client->connection);
    } else if (client->phase == LINGERING && !tcp_discard_input(fd)) {
        drop(client);
    }
}

static bool make_place(struct connections *connections, size_t descriptor) {
    struct error ignored;
    while (connections->by_descriptor.count <= descriptor)
        if (!list_push(&connections->by_descriptor, NULL, &ignored)) return false;
    return true;
}

/* libevent 2.1 has no callback for a new connection. But by now it has made one, and that is the
 * argument of the socket's callbacks. */
static void enrol(struct client *client) {
    struct connections *connections = client->connections;
    struct bufferevent *socket = client->socket;
    void *connection = NULL;
    bufferevent_getcb(socket, NULL, NULL, NULL, &connection);
    client->descriptor = bufferevent_getfd(socket);
    TAILQ_REMOVE(&connections->arrivals, client, link);
    if (connection && client->descriptor >= 0 &&
        make_place(connections, (size_t)client->descriptor))
        client->closing = event_new(bufferevent_get_base(socket), client->descriptor,
                                    EV_READ | EV_PERSIST, on_closing, client);
    if (client->closing)
        client->watcher = evbuffer_add_cb(bufferevent_get_input(socket), on_input, client);
    if (client->watcher) {
        client->connection = connection;
        connections->by_descriptor.items[client->descriptor] = client;
        TAILQ_INSERT_TAIL(&connections->enrolled, client, link);
        connections->count++;
        evhttp_connection_set_closecb(connection, on_closed, client);
        /* Writes have no timeout here: the sweep judges them by measure_stall_ms. */
        bufferevent_set_timeouts(socket, &(struct timeval){IDLE_SECONDS, 0}, NULL);
    } else {
        if (connection) evhttp_connection_free(connection);
        if (client->closing) event_free(client->closing);
        free(client);
    }
    bufferevent_decref(socket);
}

/* NULL if every client is with the handler, or reading its reply. */
static struct client *worst_client(const struct connections *connections, bool by_memory) {
    const int64_t now_ms = clock_steady_ms();
    struct client *worst = NULL, *client;
    uint64_t worst_cost = 0;
    TAILQ_FOREACH(client, &connections->enrolled, link) {
        const uint64_t cost =
            (uint64_t)(now_ms - client->since_ms + 1) * (by_memory ? client->held_bytes : 1);
        if (client->phase == WITH_HANDLER || cost <= worst_cost ||
            (client->phase == SENDING && now_ms - client->progress_ms < STALLED_MS))
            continue;
        worst = client;
        worst_cost = cost;
    }
    return worst;
}

/* Frees the client's memory, and leaves it lingering. */
static void turn_away(struct client *client) {
    static const struct refusal busy = {
        .status = "503 Service Unavailable",
        .code = "busy",
        .message = "too many requests are unfinished; try again shortly",
    };
    if (client->phase == LINGERING) return;
    if (client->held_bytes) tcp_send_refusal(client->descriptor, &busy);
    client->connections->turned_away++;
    evhttp_connection_free(client->connection);
}

static void limit_connections(struct connections *connections, size_t most) {
    for (struct client *worst;
         connections->count > most && (worst = worst_client(connections, false));) {
        turn_away(worst);
        drop(worst);
    }
}

static void review(evutil_socket_t fd, short events, void *context) {
    (void)fd, (void)events;
    struct connections *connections = context;
    for (struct client *next, *client = TAILQ_FIRST(&connections->arrivals); client;
         client = next) {
        next = TAILQ_NEXT(client, link);
        enrol(client);
    }
    limit_connections(connections, connections->most_connections);
    for (struct client *worst;
         is_overfull(connections) && (worst = worst_client(connections, true));)
        turn_away(worst);
}

/* Each second, drops the clients that have read nothing, or have lingered, for too long. */
static void sweep(evutil_socket_t fd, short events, void *context) {
    (void)fd, (void)events;
    struct connections *connections = context;
    const int64_t now_ms = clock_steady_ms(), most_ms = (int64_t)IDLE_SECONDS * 1000;
    for (struct client *next, *client = TAILQ_FIRST(&connections->enrolled); client;
         client = next) {
        next = TAILQ_NEXT(client, link);
        if ((client->phase == SENDING && measure_stall_ms(client, now_ms) > most_ms) ||
            (client->phase == LINGERING && now_ms - client->since_ms > most_ms))
            drop(client);
    }
}

struct bufferevent *connections_new_socket(struct event_base *base, void *context) {
    struct connections *connections = context;
    struct client *client = calloc(1, sizeof *client);
    struct bufferevent *socket =
        client ? bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE) : NULL;
    if (!socket) {
        free(client);
        return NULL;
    }
    bufferevent_set_max_single_write(socket, LONGEST_WRITE_BYTES);
    bufferevent_incref(socket);
    *client = (struct client){.connections = connections, .socket = socket};
    enter_phase(client, RECEIVING);
    TAILQ_INSERT_TAIL(&connections->arrivals, client, link);
    /* A burst of connections is accepted in one go, and must not take the spare descriptors. */
    limit_connections(connections, connections->most_connections - 1);
    for (struct client *earlier; (earlier = TAILQ_FIRST(&connections->arrivals)) != client;)
        enrol(earlier);
    event_active(connections->review, 0, 0);
    return socket;
}

static struct client *client_of(const struct connections *connections,
                                struct evhttp_request *request) {
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    const size_t descriptor =
        connection ? (size_t)bufferevent_getfd(evhttp_connection_get_bufferevent(connection))
                   : SIZE_MAX;
    return descriptor < connections->by_descriptor.count
               ? connections->by_descriptor.items[descriptor]
               : NULL;
}

void connections_note_request(struct connections *connections, struct evhttp_request *request) {
    struct client *client = client_of(connections, request);
    if (client) enter_phase(client, WITH_HANDLER);
}

/* Any input that is left is the start of the next request. */
static void on_sent(struct evhttp_request *request, void *context) {
    (void)request;
    struct client *client = context;
    struct evbuffer *input = bufferevent_get_input(client->socket);
    enter_phase(client, RECEIVING);
    check_input(client, input, evbuffer_get_length(input));
}

void connections_note_reply(struct connections *connections, struct evhttp_request *request) {
    struct client *client = client_of(connections, request);
    if (!client) return;
    enter_phase(client, SENDING);
    client->progress_ms = client->since_ms;
    evhttp_request_set_on_complete_cb(request, on_sent, client);
}

bool connections_is_sending(struct connections *connections) {
    const int64_t now_ms = clock_steady_ms();
    struct client *client;
    bool sending = false;
    TAILQ_FOREACH(client, &connections->enrolled, link) {
        sending |= measure_stall_ms(client, now_ms) < STALLED_AT_STOP_MS && client->unsent_bytes;
    }
    return sending;
}

struct connections_counts connections_counts(const struct connections *connections) {
    return (struct connections_counts){connections->count, connections->turned_away};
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

bool connections_create(struct event_base *base, size_t body_bytes, struct connections **out,
                        struct error *err) {
    struct connections *connections = *out = allocate(1, sizeof *connections, err);
    if (!connections) return false;
    *connections =
        (struct connections){.body_bytes = body_bytes,
                             .most_connections = connections_allowed(),
                             .review = event_new(base, -1, 0, review, connections),
                             .sweep = event_new(base, -1, EV_PERSIST, sweep, connections)};
    TAILQ_INIT(&connections->arrivals);
    TAILQ_INIT(&connections->enrolled);
    return (connections->review && connections->sweep &&
            event_add(connections->sweep, &(struct timeval){1, 0}) == 0) ||
           error_nomem(err);
}

void connections_free(struct connections *connections) {
    if (!connections) return;
    review(-1, 0, connections); /* lets go of any that were never enrolled */
    for (struct client *next, *client = TAILQ_FIRST(&connections->enrolled); client;
         client = next) {
        next = TAILQ_NEXT(client, link);
        drop(client);
    }
    if (connections->review) event_free(connections->review);
    if (connections->sweep) event_free(connections->sweep);
    free(connections->by_descriptor.items);
    free(connections);
}
