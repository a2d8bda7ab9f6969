/* The floor under a query's time: clickroll's HTTP server, with no routes and no store behind it.
 *
 * It prints its URL, and then answers `GET /SIZE/ANYTHING` with SIZE ready-made bytes. */
#include "http/server/server.h"
#include "storage/base/numbers.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>

static char ready_made[16 << 20];

static size_t size_asked_for(struct text path) {
    uint64_t size = 0;
    for (size_t i = 1; i < path.size && path.data[i] >= '0' && path.data[i] <= '9'; i++)
        size = min_u64(10 * size + (uint64_t)(path.data[i] - '0'), sizeof ready_made);
    return size;
}

static void on_request(void *context, struct exchange *exchange) {
    (void)context;
    exchange->content_type = "application/json";
    buffer_add(&exchange->reply, ready_made, size_asked_for(exchange->path));
    exchange_finish(exchange);
}

static void do_nothing(void *context) { (void)context; }

int main(void) {
    const struct server_handlers handlers = {
        .on_request = on_request, .on_hangup = do_nothing, .on_overdue = do_nothing};
    struct server_options options = {.body_bytes = 1 << 16};
    struct server *server = NULL;
    struct pool *pool = NULL;
    struct error err;
    /* Like clickroll, it keeps freed memory, so that a large reply takes no page faults. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 128 << 20);
    memset(ready_made, ' ', sizeof ready_made);
    const bool ok = address_parse("127.0.0.1:0", &options.address, &err) &&
                    server_open(&options, &server, &err) && pool_start(core_count(), &pool, &err);
    if (ok) {
        puts(server_url(server).text);
        fflush(stdout);
        server_run(server, pool, handlers);
    } else {
        fprintf(stderr, "floor: %s\n", err.message);
    }
    pool_stop(pool);
    server_close(server);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
