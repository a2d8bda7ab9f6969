/* A light HTTP client for bench/throughput.py, which leaves most of the machine to the server.
 *
 *   driver PORT CONNECTIONS SECONDS <REQUESTS
 *
 * REQUESTS are whole GET requests, one after another, and are sent in turn. Each connection sends
 * the next as soon as it has its reply. The driver prints its figures as JSON, and fails at any
 * reply that isn't a 200. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 256, MOST_REQUESTS = 4096, MOST_TIMED = 1 << 20, HEAD_BYTES = 1024 };

/* With this many connections the server always has requests waiting. So the driver naps, and takes
 * several replies each time that it wakes, which costs it less. */
enum { MANY_CONNECTIONS = 64, NAP_US = 500 };

struct connection {
    int socket;
    double asked_at;
    long left_bytes; /* of the reply's body; 0 until its headers have come */
};

static char input[64 << 20];
static const char *requests[MOST_REQUESTS + 1]; /* each ends where the next begins */
static size_t request_count, asked, answered;
static double latencies[MOST_TIMED], body_bytes;

static _Noreturn void fail(const char *problem) {
    fprintf(stderr, "driver: %s\n", problem);
    exit(1);
}

static void require(bool holds, const char *problem) {
    if (!holds) fail(problem);
}

static double seconds_by(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void read_requests(void) {
    require(fread(input, 1, sizeof input, stdin) < sizeof input, "the requests are too long");
    requests[0] = input;
    for (const char *end;
         request_count < MOST_REQUESTS && (end = strstr(requests[request_count], "\r\n\r\n"));)
        requests[++request_count] = end + 4;
    require(request_count, "there are no requests");
}

static int connect_to(long port) {
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)port),
                                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;
    require(fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
                connect(fd, (const struct sockaddr *)&address, sizeof address) == 0,
            "could not connect");
    return fd;
}

static void ask(struct connection *connection) {
    const size_t number = asked++ % request_count;
    const ssize_t size = requests[number + 1] - requests[number];
    connection->asked_at = seconds_by(CLOCK_MONOTONIC);
    require(send(connection->socket, requests[number], (size_t)size, 0) == size, "could not send");
}

/* The server writes a reply's headers in one piece. */
static void read_head(struct connection *connection) {
    static const char status[] = "HTTP/1.1 200 ", name[] = "Content-Length: ";
    char head[HEAD_BYTES + 1];
    const ssize_t size = recv(connection->socket, head, HEAD_BYTES, 0);
    require(size > 0, "the server closed a connection");
    head[size] = '\0';
    const char *length = strstr(head, name), *end = strstr(head, "\r\n\r\n");
    if (strncmp(head, status, strlen(status)) != 0 || !length || !end) fail(head);
    const long bytes = strtol(length + strlen(name), NULL, 10);
    body_bytes += (double)bytes;
    connection->left_bytes = bytes - (head + size - (end + 4));
}

/* Returns whether the reply is whole. MSG_TRUNC drops the body without copying it. */
static bool read_reply(struct connection *connection) {
    static char unused[1 << 20];
    if (!connection->left_bytes) read_head(connection);
    if (!connection->left_bytes) return true;
    const ssize_t size = recv(connection->socket, unused, sizeof unused, MSG_TRUNC | MSG_DONTWAIT);
    require(size != 0, "a reply was cut short");
    if (size > 0) connection->left_bytes -= size;
    return !connection->left_bytes;
}

static void drive(long port, size_t count, double until) {
    struct connection connections[MOST_CONNECTIONS];
    struct pollfd watched[MOST_CONNECTIONS];
    for (size_t i = 0; i < count; i++) {
        connections[i] = (struct connection){.socket = connect_to(port)};
        watched[i] = (struct pollfd){.fd = connections[i].socket, .events = POLLIN};
        ask(&connections[i]);
    }
    while (answered < asked) {
        if (count >= MANY_CONNECTIONS) usleep(NAP_US);
        require(poll(watched, count, 60000) > 0, "the server doesn't answer");
        for (size_t i = 0; i < count; i++) {
            if (!watched[i].revents || !read_reply(&connections[i])) continue;
            const double now = seconds_by(CLOCK_MONOTONIC);
            latencies[answered++ % MOST_TIMED] = now - connections[i].asked_at;
            if (now < until) ask(&connections[i]);
        }
    }
}

static int compare_doubles(const void *a, const void *b) {
    const double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

int main(int argc, char **argv) {
    require(argc == 4, "usage: driver PORT CONNECTIONS SECONDS <REQUESTS");
    const size_t count = strtoul(argv[2], NULL, 10);
    require(count && count <= MOST_CONNECTIONS, "CONNECTIONS must be from 1 to 256");
    read_requests();

    const double began = seconds_by(CLOCK_MONOTONIC),
                 cpu_before = seconds_by(CLOCK_PROCESS_CPUTIME_ID);
    drive(strtol(argv[1], NULL, 10), count, began + strtod(argv[3], NULL));
    const double seconds = seconds_by(CLOCK_MONOTONIC) - began,
                 cpu_seconds = seconds_by(CLOCK_PROCESS_CPUTIME_ID) - cpu_before;

    const size_t timed = answered < MOST_TIMED ? answered : MOST_TIMED;
    qsort(latencies, timed, sizeof *latencies, compare_doubles);
    printf("{\"per_second\":%.1f,\"median_ms\":%.4f,\"reply_bytes\":%.0f,\"driver_cores\":%.3f}\n",
           (double)answered / seconds, 1000 * latencies[timed / 2], body_bytes / (double)answered,
           cpu_seconds / seconds);
    return 0;
}
