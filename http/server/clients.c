#include "http/server/clients.h"

#include "http/server/tcp.h"
#include "storage/base/numbers.h"
#include "storage/base/time/clock.h"

#include <unistd.h>

enum {
    READ_BYTES = 64 << 10, /* also the most that is kept of the requests after the one in hand */
    LONGEST_READ_BYTES = 1 << 20,
    IDLE_MS = 60000,
    STALLED_MS = 10000, /* a client that takes none of its reply for this long isn't reading */
    STALLED_AT_STOP_MS = 8000, /* so that such a client holds a stop up for less than 10 s */
};

/* Closing a socket that has unread input resets the connection, and the client then loses the end
 * of its reply. So when the server is done with a connection, it is LINGERING: its input is
 * discarded until the client closes too. */
enum phase { ARRIVING, RECEIVING, WITH_HANDLER, SENDING, LINGERING };

struct client {
    struct full_exchange whole; /* first, so that the two convert; the handler's while it has it */
    struct clients *clients;
    struct seat seat;
    struct event *readable, *writable, *answered;
    enum phase phase;
    int64_t heard_ms; /* when the phase began, or the request's latest bytes came */
    size_t unsent_bytes;
    int64_t progress_ms; /* when the reply began, or `unsent_bytes` last changed */
    LIST_ENTRY(client) link;
};

static struct connections *connections_of(const struct client *client) {
    return client->clients->serving->connections;
}

static void enter_phase(struct client *client, enum phase phase) {
    const int64_t now_ms = clock_steady_ms();
    client->phase = phase;
    client->seat.since_ms = client->heard_ms = now_ms;
    client->seat.safe_until_ms = phase == WITH_HANDLER ? INT64_MAX
                                 : phase == SENDING    ? now_ms + STALLED_MS
                                                       : 0;
    client->seat.is_closing = phase == LINGERING;
    connections_hold(connections_of(client), &client->seat, 0);
}

/* libevent makes a system call only if this is a change. */
static void watch(struct event *event, bool is_wanted) {
    if (is_wanted)
        event_add(event, NULL);
    else
        event_del(event);
}

static void free_messages(struct client *client) {
    incoming_reset(&client->whole.request);
    buffer_free(&client->whole.following);
    full_exchange_end(&client->whole);
}

static void free_event(struct event *event) {
    if (event) event_free(event);
}

/* Closes the connection at once, and frees the client. Until it has left its seat, another loop may
 * still give it notice. */
static void drop(struct client *client) {
    free_messages(client);
    free_event(client->readable);
    free_event(client->writable);
    free_event(client->answered);
    client->clients->count--;
    close(client->whole.socket);
    if (client->phase != ARRIVING) {
        LIST_REMOVE(client, link);
        connections_leave(connections_of(client), &client->seat);
    }
    free_event(client->seat.notice);
    free(client);
}

static void linger(struct client *client) {
    free_messages(client);
    enter_phase(client, LINGERING);
    shutdown(client->whole.socket, SHUT_WR);
    watch(client->readable, true);
    watch(client->writable, false);
}

static void refuse(struct client *client, const struct refusal *refusal) {
    tcp_send_refusal(client->whole.socket, refusal);
    linger(client);
}

/* Goes on from an attempt to send. If the next request has been read already, it is taken up when
 * the socket is next writable, so that the other clients get their turn first. */
static void after_sending(struct client *client) {
    struct full_exchange *whole = &client->whole;
    if (client->phase == WITH_HANDLER) client->progress_ms = clock_steady_ms();
    if (whole->reply.is_broken) {
        drop(client);
    } else if (outgoing_unsent_bytes(&whole->reply)) {
        if (client->phase != SENDING) enter_phase(client, SENDING);
        watch(client->writable, true);
    } else if (whole->exchange.stream) {
        enter_phase(client, WITH_HANDLER);
        watch(client->writable, false);
        full_exchange_continue(whole);
    } else if (whole->reply.closes) {
        linger(client);
    } else {
        full_exchange_end(whole);
        enter_phase(client, RECEIVING);
        watch(client->readable, true);
        watch(client->writable, whole->following.size);
    }
}

static void on_answered(evutil_socket_t fd, short events, void *client) {
    (void)fd, (void)events;
    after_sending(client);
}

static void on_finished(struct full_exchange *whole) {
    struct client *client = (struct client *)whole;
    if (pthread_equal(pthread_self(), client->clients->thread))
        after_sending(client);
    else
        event_active(client->answered, 0, 0);
}

/* Goes on from taking some of a request. The client may be freed by the time that this returns. */
static void after_receiving(struct client *client) {
    struct incoming *request = &client->whole.request;
    if (request->framing.state == FRAMING_REFUSED) {
        refuse(client, &request->framing.refusal);
    } else if (client->whole.following.failed) {
        refuse(client, &busy_refusal);
    } else if (request->framing.state == FRAMING_COMPLETE) {
        enter_phase(client, WITH_HANDLER);
        full_exchange_start(&client->whole);
    } else if (request->awaits_continue && !tcp_send_continue(client->whole.socket)) {
        linger(client);
    } else {
        request->awaits_continue = false;
        client->heard_ms = clock_steady_ms();
        const size_t held_bytes = incoming_held_bytes(request);
        if (held_bytes && !client->seat.held_bytes) client->seat.since_ms = client->heard_ms;
        connections_hold(connections_of(client), &client->seat, held_bytes);
    }
}

/* Keeps what follows the request for later. */
static void take(struct client *client, struct text bytes) {
    incoming_take(&client->whole.request, &bytes, connections_spare_bytes(connections_of(client)));
    if (bytes.size) buffer_add_text(&client->whole.following, bytes);
}

static void take_following(struct client *client) {
    struct buffer following = {0};
    buffer_swap(&following, &client->whole.following);
    take(client, buffer_text(&following));
    buffer_free(&following);
    watch(client->writable, false);
    after_receiving(client);
}

static void receive(struct client *client) {
    char bytes[READ_BYTES];
    size_t most;
    char *room = incoming_room(&client->whole.request, &most);
    const ssize_t size =
        room ? tcp_receive(client->whole.socket, room, min_u64(most, LONGEST_READ_BYTES))
             : tcp_receive(client->whole.socket, bytes, sizeof bytes);
    if (size == TCP_ENDED) {
        drop(client);
        return;
    }
    if (room)
        incoming_advance(&client->whole.request, (size_t)size);
    else
        take(client, (struct text){bytes, (size_t)size});
    after_receiving(client);
}

/* Most clients send nothing while they wait for a reply, so the socket stays watched until one
 * does. */
static void on_readable(evutil_socket_t fd, short events, void *context) {
    (void)events;
    struct client *client = context;
    if (client->phase == LINGERING) {
        if (tcp_discard_input(fd) == TCP_ENDED) drop(client);
    } else if (client->phase != RECEIVING || client->whole.following.size) {
        watch(client->readable, false);
    } else if (!client->seat.held_bytes || !connections_is_overfull(connections_of(client))) {
        receive(client);
    }
}

static void on_writable(evutil_socket_t fd, short events, void *context) {
    (void)events;
    struct client *client = context;
    if (client->phase == SENDING) {
        outgoing_send(&client->whole.reply, fd);
        after_sending(client);
    } else {
        watch(client->readable, true);
        take_following(client);
    }
}

static void on_notice(evutil_socket_t fd, short events, void *context) {
    (void)fd, (void)events;
    struct client *client = context;
    if (client->phase == ARRIVING) {
        LIST_INSERT_HEAD(&client->clients->list, client, link);
        enter_phase(client, RECEIVING);
        watch(client->readable, true);
    }
    const bool is_unfinished = client->seat.held_bytes;
    const enum seat_verdict verdict = connections_verdict(connections_of(client), &client->seat);
    if (verdict == SEAT_FREE_MEMORY) refuse(client, &busy_refusal);
    if (verdict != SEAT_LEAVE) return;
    if (client->phase == RECEIVING &&
        (tcp_discard_input(client->whole.socket) > 0 || is_unfinished))
        refuse(client, &busy_refusal);
    drop(client);
}

void clients_add(struct clients *clients, int socket) {
    struct client *client = malloc(sizeof *client);
    if (!client) {
        close(socket);
        return;
    }
    struct event_base *base = clients->base;
    *client = (struct client){
        .whole = {.serving = clients->serving,
                  .socket = socket,
                  .request.framing.body_limit = clients->serving->body_bytes,
                  .on_finished = on_finished},
        .clients = clients,
        .seat = {.notice = event_new(base, -1, 0, on_notice, client),
                 .since_ms = clock_steady_ms()},
        .readable = event_new(base, socket, EV_READ | EV_PERSIST, on_readable, client),
        .writable = event_new(base, socket, EV_WRITE | EV_PERSIST, on_writable, client),
        .answered = event_new(base, -1, 0, on_answered, client),
    };
    clients->count++;
    if (client->seat.notice && client->readable && client->writable && client->answered)
        connections_admit(connections_of(client), &client->seat);
    else
        drop(client);
}

/* How long the client has taken none of what was sent to it. The kernel's queue is counted, because
 * it holds megabytes, and a slow reader can work through that for minutes before we write again. */
static int64_t measure_stall_ms(struct client *client, int64_t now_ms) {
    const bool is_sending = client->phase == SENDING;
    const size_t unsent = tcp_unsent_bytes(client->whole.socket) +
                          (is_sending ? outgoing_unsent_bytes(&client->whole.reply) : 0);
    if (unsent != client->unsent_bytes) client->progress_ms = now_ms;
    client->unsent_bytes = unsent;
    if (is_sending) client->seat.safe_until_ms = client->progress_ms + STALLED_MS;
    return now_ms - client->progress_ms;
}

void clients_sweep(struct clients *clients) {
    const int64_t now_ms = clock_steady_ms();
    for (struct client *next, *client = LIST_FIRST(&clients->list); client; client = next) {
        next = LIST_NEXT(client, link);
        const int64_t idle_ms =
            client->phase == SENDING ? measure_stall_ms(client, now_ms) : now_ms - client->heard_ms;
        if (client->phase == WITH_HANDLER || idle_ms <= IDLE_MS) continue;
        if (client->phase == RECEIVING)
            linger(client);
        else
            drop(client);
    }
}

bool clients_await_handler(const struct clients *clients) {
    const struct client *client;
    LIST_FOREACH(client, &clients->list, link) {
        if (client->phase == WITH_HANDLER) return true;
    }
    return false;
}

bool clients_are_reading(struct clients *clients, int64_t since_ms) {
    const int64_t now_ms = clock_steady_ms();
    struct client *client;
    bool reading = false;
    LIST_FOREACH(client, &clients->list, link) {
        const int64_t stall_ms = min_i64(measure_stall_ms(client, now_ms), now_ms - since_ms);
        reading |= stall_ms < STALLED_AT_STOP_MS && client->unsent_bytes;
    }
    return reading;
}

void clients_close_all(struct clients *clients) {
    for (struct client *next, *client = LIST_FIRST(&clients->list); client; client = next) {
        next = LIST_NEXT(client, link);
        drop(client);
    }
}
