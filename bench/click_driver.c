/* A light HTTP client for bench/clicks.py, which shares the machine with the server.
 *
 *   click_driver PORT CONNECTIONS PER_SECOND STATUS <REQUESTS
 *
 * REQUESTS is a file of whole requests, as click_gen writes them, and each is sent once. With
 * PER_SECOND 0 the loop is closed: a connection sends the next request when it has its reply.
 * Otherwise it is open: request N is due N / PER_SECOND seconds after the start, and is timed from
 * then, even if it has to wait for a free connection or for the driver itself.
 *
 * The driver prints the start, by CLOCK_MONOTONIC, and at the end its figures as JSON. It sends a
 * request again after a 503, and fails at any other reply that doesn't have STATUS. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

enum { MOST_CONNECTIONS = 900, MOST_REQUESTS = 1 << 22, REPLY_BYTES = 4096 };
enum { LARGE_REQUEST_BYTES = 16 << 10, PATIENCE_MS = 120000, BUSY_PAUSE_US = 50000 };

struct connection {
    int socket;
    bool awaits_room;
    size_t request;
    off_t sent_to; /* in the input */
    size_t received;
    char reply[REPLY_BYTES];
};

static long port, wanted_status;
static double per_second, began;
static int poller, timer;

static const char *input;
static off_t starts[MOST_REQUESTS + 1]; /* each request ends where the next begins */
static size_t request_count, asked, answered, refused;
static double due[MOST_REQUESTS], send_delays[MOST_REQUESTS], latencies[MOST_REQUESTS];

static struct connection connections[MOST_CONNECTIONS], *idle[MOST_CONNECTIONS];
static size_t idle_count;

static _Noreturn void fail(const char *problem) {
    fprintf(stderr, "click_driver: %s\n", problem);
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

/* The size of the request or reply that starts `bytes`, or 0 if its headers aren't whole. */
static size_t message_size(const char *bytes, size_t size) {
    static const char name[] = "Content-Length: ";
    const char *end = memmem(bytes, size, "\r\n\r\n", 4);
    if (!end) return 0;
    const size_t head = (size_t)(end - bytes) + 4;
    const char *length = memmem(bytes, head, name, strlen(name));
    return head + (length ? strtoul(length + strlen(name), NULL, 10) : 0);
}

static void map_requests(void) {
    const off_t size = lseek(STDIN_FILENO, 0, SEEK_END);
    require(size > 0, "REQUESTS must be a file, and not empty");
    input = mmap(NULL, (size_t)size, PROT_READ, MAP_SHARED, STDIN_FILENO, 0);
    require(input != MAP_FAILED, "could not map the requests");
    for (off_t at = 0; at < size; starts[++request_count] = at) {
        const off_t length = (off_t)message_size(input + at, (size_t)(size - at));
        require(length && length <= size - at, "a request is cut short");
        require(request_count < MOST_REQUESTS, "there are too many requests");
        at += length;
    }
}

static void watch(int operation, int fd, uint32_t events, struct connection *connection) {
    struct epoll_event event = {.events = events, .data.ptr = connection};
    require(epoll_ctl(poller, operation, fd, &event) == 0, "could not watch a socket");
}

static void open_connection(struct connection *connection) {
    const struct sockaddr_in address = {.sin_family = AF_INET,
                                        .sin_port = htons((uint16_t)port),
                                        .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;
    require(fd >= 0 && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
                connect(fd, (const struct sockaddr *)&address, sizeof address) == 0 &&
                fcntl(fd, F_SETFL, O_NONBLOCK) == 0,
            "could not connect");
    connection->socket = fd;
    connection->awaits_room = false;
    watch(EPOLL_CTL_ADD, fd, EPOLLIN, connection);
}

/* sendfile spares the driver a copy of each body. */
static void send_more(struct connection *connection) {
    off_t from = connection->sent_to;
    const size_t left = (size_t)(starts[connection->request + 1] - from);
    const ssize_t size = left < LARGE_REQUEST_BYTES
                             ? send(connection->socket, input + from, left, MSG_NOSIGNAL)
                             : sendfile(connection->socket, STDIN_FILENO, &from, left);
    require(size >= 0 || errno == EAGAIN, "could not send");
    if (size > 0) connection->sent_to += size;
    const bool awaits_room = size != (ssize_t)left;
    if (awaits_room == connection->awaits_room) return;
    connection->awaits_room = awaits_room;
    watch(EPOLL_CTL_MOD, connection->socket, EPOLLIN | (awaits_room ? EPOLLOUT : 0), connection);
}

static void ask(struct connection *connection, size_t request) {
    connection->request = request;
    connection->sent_to = starts[request];
    connection->received = 0;
    send_more(connection);
}

static void wake_at(double moment) {
    const time_t whole = (time_t)moment;
    const struct itimerspec when = {.it_value = {whole, (long)((moment - (double)whole) * 1e9)}};
    require(timerfd_settime(timer, TFD_TIMER_ABSTIME, &when, NULL) == 0, "could not set a timer");
}

static void ask_what_is_due(void) {
    for (; idle_count && asked < request_count; asked++) {
        const double now = seconds_by(CLOCK_MONOTONIC);
        due[asked] = per_second > 0 ? began + (double)asked / per_second : now;
        if (due[asked] > now) {
            wake_at(due[asked]);
            return;
        }
        send_delays[asked] = now - due[asked];
        ask(idle[--idle_count], asked);
    }
}

/* A busy server may not have read the whole body, so the connection is of no further use. */
static void ask_again(struct connection *connection) {
    refused++;
    close(connection->socket);
    usleep(BUSY_PAUSE_US);
    open_connection(connection);
    ask(connection, connection->request);
}

static void receive(struct connection *connection) {
    char *reply = connection->reply;
    const ssize_t size = recv(connection->socket, reply + connection->received,
                              REPLY_BYTES - 1 - connection->received, 0);
    if (size < 0 && errno == EAGAIN) return;
    require(size > 0, "the server closed a connection");
    connection->received += (size_t)size;
    reply[connection->received] = '\0';
    require(connection->received < REPLY_BYTES - 1, reply);
    if (message_size(reply, connection->received) != connection->received) return;

    const long status = strtol(reply + strlen("HTTP/1.1 "), NULL, 10);
    if (status == 503) {
        ask_again(connection);
        return;
    }
    require(status == wanted_status, reply);
    latencies[answered++] = seconds_by(CLOCK_MONOTONIC) - due[connection->request];
    idle[idle_count++] = connection;
}

static void drive(void) {
    static struct epoll_event events[MOST_CONNECTIONS];
    while (answered < request_count) {
        ask_what_is_due();
        const int count = epoll_wait(poller, events, MOST_CONNECTIONS, PATIENCE_MS);
        require(count > 0 || (count < 0 && errno == EINTR), "the server doesn't answer");
        for (int i = 0; i < count; i++) {
            struct connection *connection = events[i].data.ptr;
            if (!connection) continue; /* the timer */
            if (events[i].events == EPOLLOUT)
                send_more(connection);
            else
                receive(connection);
        }
    }
}

static int compare_doubles(const void *a, const void *b) {
    const double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

static void print_figures(double ended, double cpu_seconds) {
    const size_t p99 = (99 * answered + 99) / 100 - 1;
    qsort(latencies, answered, sizeof *latencies, compare_doubles);
    qsort(send_delays, answered, sizeof *send_delays, compare_doubles);
    printf("{\"seconds\":%.6f,\"cpu_seconds\":%.6f,\"refused\":%zu,\"median_ms\":%.4f,"
           "\"p99_ms\":%.4f,\"longest_ms\":%.4f,\"p99_send_delay_ms\":%.4f}\n",
           ended - began, cpu_seconds, refused, 1000 * latencies[answered / 2],
           1000 * latencies[p99], 1000 * latencies[answered - 1], 1000 * send_delays[p99]);
}

int main(int argc, char **argv) {
    require(argc == 5, "usage: click_driver PORT CONNECTIONS PER_SECOND STATUS <REQUESTS");
    port = strtol(argv[1], NULL, 10);
    const size_t count = strtoul(argv[2], NULL, 10);
    per_second = strtod(argv[3], NULL);
    wanted_status = strtol(argv[4], NULL, 10);
    require(count && count <= MOST_CONNECTIONS, "CONNECTIONS must be from 1 to 900");
    map_requests();

    poller = epoll_create1(0);
    timer = timerfd_create(CLOCK_MONOTONIC, 0);
    watch(EPOLL_CTL_ADD, timer, EPOLLIN | EPOLLET, NULL);
    for (; idle_count < count; idle_count++)
        open_connection(idle[idle_count] = &connections[idle_count]);

    const double cpu_before = seconds_by(CLOCK_PROCESS_CPUTIME_ID);
    began = seconds_by(CLOCK_MONOTONIC);
    printf("%.6f\n", began);
    fflush(stdout);
    drive();
    print_figures(seconds_by(CLOCK_MONOTONIC), seconds_by(CLOCK_PROCESS_CPUTIME_ID) - cpu_before);
    return 0;
}
