#include "tools/clickroll/client/traffic.h"

#include "storage/base/numbers.h"
#include "storage/base/time/clock.h"

#include <sys/prctl.h>

enum { SECOND_NS = 1000000000 };

static bool send_one(struct traffic *traffic, struct client *client, uint64_t number,
                     struct error *err) {
    struct buffer path = {0}, body = {0};
    traffic->make(traffic->context, number, &path, &body);
    const int64_t due_ns = traffic->began_ns + (int64_t)(number * SECOND_NS / traffic->per_second);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                    &(struct timespec){due_ns / SECOND_NS, due_ns % SECOND_NS}, NULL);
    const struct text text = buffer_text(&body);
    const bool ok =
        buffer_check(&body, err) &&
        client_call(client, body.size ? "POST" : "GET", buffer_string(&path), &text, 1, err) &&
        client_check(client, err);
    const int64_t now_ns = clock_steady_ns();
    traffic->latencies_ns[number] = (uint64_t)max_i64(now_ns - due_ns, 0);
    traffic->ended_ns = now_ns;
    buffer_free(&path);
    buffer_free(&body);
    return ok;
}

static void *send_all(void *context) {
    struct traffic *traffic = context;
    struct client client;
    struct error err;
    prctl(PR_SET_TIMERSLACK, 1); /* the usual 50 microseconds would count as latency */
    bool ok = client_open(&client, traffic->server, &err);
    for (uint64_t number; ok && !traffic->failed && (number = traffic->next++) < traffic->count;)
        ok = send_one(traffic, &client, number, &err);
    if (!ok && !atomic_exchange(&traffic->failed, true)) traffic->error = err;
    client_close(&client);
    return NULL;
}

bool traffic_start(struct traffic *traffic, struct error *err) {
    enum { HEAD_START_NS = SECOND_NS / 10 };
    traffic->latencies_ns = allocate(traffic->count, sizeof *traffic->latencies_ns, err);
    traffic->began_ns = clock_steady_ns() + HEAD_START_NS;
    for (; traffic->latencies_ns && traffic->thread_count < TRAFFIC_CONNECTIONS;
         traffic->thread_count++) {
        const int failure =
            pthread_create(&traffic->threads[traffic->thread_count], NULL, send_all, traffic);
        if (failure) return error_errno(err, failure, "start a thread");
    }
    return traffic->latencies_ns != NULL;
}

bool traffic_wait(struct traffic *traffic, struct error *err) {
    for (unsigned i = 0; i < traffic->thread_count; i++) pthread_join(traffic->threads[i], NULL);
    if (traffic->latencies_ns)
        qsort(traffic->latencies_ns, traffic->count, sizeof *traffic->latencies_ns, compare_u64_at);
    if (traffic->failed) *err = traffic->error;
    return !traffic->failed;
}
