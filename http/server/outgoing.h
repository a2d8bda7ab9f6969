/* A reply on its way to the client: its status line, its headers and its body. They go out in one
 * system call if the socket has room (bench: throughput). */
#pragma once

#include "storage/base/buffer.h"

/* Starts as {0}. The caller sets the first four fields before outgoing_begin. */
struct outgoing {
    struct buffer headers, body;
    bool omits_body; /* as after HEAD */
    bool closes;     /* the connection ends with this reply */

    char start[256]; /* the status line, and the headers that every reply has */
    size_t start_size, sent_bytes;
    bool is_broken; /* the connection failed */
};

void outgoing_add_header(struct outgoing *outgoing, const char *name, const char *value);
/* If the headers or the body ran out of memory, the reply is an empty 500 instead. */
void outgoing_begin(struct outgoing *outgoing, int status, const char *content_type);
/* Sends some more, without waiting. */
void outgoing_send(struct outgoing *outgoing, int socket);
size_t outgoing_unsent_bytes(const struct outgoing *outgoing);
