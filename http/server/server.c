#include "http/server/server.h"

#include "http/server/loop.h"
#include "storage/base/log.h"
#include "storage/base/numbers.h"

#include <errno.h>
#include <event2/thread.h>
#include <signal.h>
#include <unistd.h>

enum { MOST_LOOPS = 8, ACCEPTS_AT_ONCE = 16, ACCEPT_PAUSE_US = 100000 };

static const int handled_signals[] = {SIGTERM, SIGINT, SIGHUP};

/* The first loop runs on the caller's thread. It also accepts connections and takes the signals. */
struct server {
    struct address address;
    struct serving serving;
    int listener; /* -1 unless it is open */
    struct event *signals[COUNT_OF(handled_signals)], *acceptable, *resume_accepting;
    unsigned loop_count;
    struct loop loops[MOST_LOOPS];
};

/* The loop with the fewest clients. SO_REUSEPORT would let the kernel choose, but that often gives
 * two clients to one loop, and lets a second server share the port (bench: throughput). */
static struct loop *choose_loop(struct server *server) {
    struct loop *best = server->loops;
    for (unsigned i = 1; i < server->loop_count; i++)
        if (server->loops[i].clients.count < best->clients.count) best = &server->loops[i];
    return best;
}

static void on_acceptable(evutil_socket_t listener, short events, void *context) {
    (void)events;
    struct server *server = context;
    for (unsigned i = 0; i < ACCEPTS_AT_ONCE; i++) {
        if (connections_is_making_room(server->serving.connections)) {
            event_del(server->acceptable);
            return;
        }
        const int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket >= 0) {
            clients_add(&choose_loop(server)->clients, socket);
            continue;
        }
        if (errno == EAGAIN || errno == EINTR || errno == ECONNABORTED) return;
        /* Out of descriptors, the loop would spin on accept. */
        event_del(server->acceptable);
        event_add(server->resume_accepting, &(struct timeval){0, ACCEPT_PAUSE_US});
        return;
    }
}

static void on_resume_accepting(evutil_socket_t fd, short events, void *context) {
    (void)fd, (void)events;
    const struct server *server = context;
    if (server->listener >= 0) event_add(server->acceptable, NULL);
}

static void stop_listening(struct server *server) {
    if (server->acceptable) event_free(server->acceptable);
    if (server->listener >= 0) close(server->listener);
    server->acceptable = NULL;
    server->listener = -1;
}

static void on_signal(evutil_socket_t number, short events, void *context) {
    (void)events;
    struct server *server = context;
    struct serving *serving = &server->serving;
    if (number == SIGHUP) serving->handlers.on_hangup(serving->handlers.context);
    if (number == SIGHUP || serving->stopping) return;
    serving->stopping = true;
    stop_listening(server);
    log_event(LOG_INFO, "stopping");
    for (unsigned i = 0; i < server->loop_count; i++) loop_stop(&server->loops[i]);
}

static void log_for_libevent(int severity, const char *message) {
    if (severity >= EVENT_LOG_WARN) log_event(LOG_WARNING, "libevent: %s", message);
}

static bool make_loops(struct server *server, struct error *err) {
    event_set_log_callback(log_for_libevent);
    if (evthread_use_pthreads() != 0) return error_set(err, ERR_IO, "libevent could not start");
    server->loop_count = min_u32(core_count(), MOST_LOOPS);
    for (unsigned i = 0; i < server->loop_count; i++)
        if (!loop_init(&server->loops[i], &server->serving, err) ||
            (i && !loop_start(&server->loops[i], err)))
            return false;
    return true;
}

static bool take_signals(struct server *server, struct error *err) {
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        server->signals[i] =
            evsignal_new(server->loops[0].clients.base, handled_signals[i], on_signal, server);
        if (!server->signals[i] || evsignal_add(server->signals[i], NULL) != 0)
            return error_nomem(err);
    }
    return true;
}

static bool start_listening(struct server *server, struct error *err) {
    struct event_base *base = server->loops[0].clients.base;
    int listener;
    if (!listener_open(&server->address, &listener, err)) return false;
    server->listener = listener;
    server->acceptable = event_new(base, listener, EV_READ | EV_PERSIST, on_acceptable, server);
    server->resume_accepting = evtimer_new(base, on_resume_accepting, server);
    if (!server->acceptable || !server->resume_accepting ||
        event_add(server->acceptable, NULL) != 0)
        return error_nomem(err);
    return connections_create(server->serving.body_bytes, server->resume_accepting,
                              &server->serving.connections, err);
}

bool server_open(const struct server_options *options, struct server **out, struct error *err) {
    struct server *server = allocate(1, sizeof *server, err);
    if (!server) return false;
    server->address = options->address;
    server->serving.body_bytes = options->body_bytes;
    server->listener = -1;
    if (!make_loops(server, err) || !take_signals(server, err) || !start_listening(server, err)) {
        server_close(server);
        return false;
    }
    *out = server;
    return true;
}

struct url server_url(const struct server *server) { return address_url(&server->address); }

struct connections_counts server_counts(const struct server *server) {
    return connections_counts(server->serving.connections);
}

void server_run(struct server *server, struct pool *pool, struct server_handlers handlers) {
    server->serving.handlers = handlers;
    server->serving.pool = pool;
    loop_run(&server->loops[0]);
    for (unsigned i = 1; i < server->loop_count; i++) loop_join(&server->loops[i]);
}

void server_close(struct server *server) {
    if (!server) return;
    stop_listening(server);
    connections_free(server->serving.connections);
    if (server->resume_accepting) event_free(server->resume_accepting);
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++)
        if (server->signals[i]) event_free(server->signals[i]);
    for (unsigned i = 0; i < server->loop_count; i++) loop_free(&server->loops[i]);
    free(server);
}
