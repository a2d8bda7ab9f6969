#include "http/server/loop.h"

#include "storage/base/threads/blocking.h"
#include "storage/base/threads/time_slice.h"
#include "storage/base/time/clock.h"

enum { STOP_POLL_US = 10000, GRACE_MS = 3000, LONGEST_STOP_MS = 60000 };

static void on_sweep_timer(evutil_socket_t fd, short events, void *clients) {
    (void)fd, (void)events;
    clients_sweep(clients);
}

static void on_stop_timer(evutil_socket_t fd, short events, void *context) {
    (void)fd, (void)events;
    struct loop *loop = context;
    const struct server_handlers *handlers = &loop->clients.serving->handlers;
    const int64_t now_ms = clock_steady_ms();
    if (clients_await_handler(&loop->clients)) {
        if (now_ms >= loop->stop_began_ms + GRACE_MS) handlers->on_overdue(handlers->context);
        loop->stop_deadline_ms = now_ms + LONGEST_STOP_MS;
    } else if (now_ms >= loop->stop_deadline_ms ||
               !clients_are_reading(&loop->clients, loop->stop_began_ms)) {
        event_base_loopbreak(loop->clients.base);
    }
}

bool loop_init(struct loop *loop, struct serving *serving, struct error *err) {
    struct event_base *base = loop->clients.base = event_base_new();
    if (!base) return error_set(err, ERR_IO, "libevent could not start");
    loop->clients.serving = serving;
    loop->sweep_timer = event_new(base, -1, EV_PERSIST, on_sweep_timer, &loop->clients);
    loop->stop_timer = event_new(base, -1, EV_PERSIST, on_stop_timer, loop);
    return (loop->sweep_timer && loop->stop_timer &&
            event_add(loop->sweep_timer, &(struct timeval){1, 0}) == 0) ||
           error_nomem(err);
}

void loop_run(struct loop *loop) {
    loop->clients.thread = pthread_self();
    time_slice_set_short(true);
    thread_must_not_block = true;
    event_base_dispatch(loop->clients.base);
    thread_must_not_block = false;
    clients_close_all(&loop->clients);
}

/* glibc gives a thread a heap at its first allocation: a new one until there is one for each core,
 * and after that any. Two loops that shared a heap would answer a fifth fewer queries, so each
 * takes its own before the workers start (bench: throughput). */
static void *run_thread(void *context) {
    struct loop *loop = context;
    pthread_setname_np(pthread_self(), "loop");
    void *volatile first_allocation = malloc(1);
    free(first_allocation);
    sem_post(&loop->has_heap);
    loop_run(loop);
    return NULL;
}

bool loop_start(struct loop *loop, struct error *err) {
    sem_init(&loop->has_heap, 0, 0);
    const int failure = pthread_create(&loop->own_thread, NULL, run_thread, loop);
    if (failure) return error_errno(err, failure, "start an event loop");
    loop->has_own_thread = true;
    while (sem_wait(&loop->has_heap) != 0) continue;
    return true;
}

void loop_stop(struct loop *loop) {
    loop->stop_began_ms = clock_steady_ms();
    loop->stop_deadline_ms = loop->stop_began_ms + LONGEST_STOP_MS;
    event_add(loop->stop_timer, &(struct timeval){0, STOP_POLL_US});
}

void loop_join(struct loop *loop) {
    if (loop->has_own_thread) pthread_join(loop->own_thread, NULL);
    loop->has_own_thread = false;
}

void loop_free(struct loop *loop) {
    if (loop->has_own_thread) loop_stop(loop);
    loop_join(loop);
    if (loop->sweep_timer) event_free(loop->sweep_timer);
    if (loop->stop_timer) event_free(loop->stop_timer);
    if (loop->clients.base) event_base_free(loop->clients.base);
}
