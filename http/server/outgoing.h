/* A reply on its way to the client: its status line, its headers and its body. They go out in one
 * system call if the socket has room (bench: throughput). */
#pragma once

#include "storage/base/buffer.h"

/* HTTP/1.0 has no chunks, so there a body that comes in parts ends with the connection. */
enum body_framing { BODY_WHOLE, BODY_CHUNKED, BODY_UNTIL_CLOSE };

/* Starts as {0}. The caller sets the first five fields before outgoing_begin. */
struct outgoing {
    struct buffer headers, body;
    bool omits_body; /* as after HEAD */
    bool closes;     /* the connection ends with this reply */
    enum body_framing framing;

    char start[256]; /* the status line and the headers that every reply has, or a chunk's size */
    size_t start_size, sent_bytes;
    bool is_broken; /* the connection failed */
};

void outgoing_add_header(struct outgoing *outgoing, const char *name, const char *value);
/* If the headers or the body ran out of memory, the reply is an empty 500 instead. */
void outgoing_begin(struct outgoing *outgoing, int status, const char *content_type);
/* For a body in parts, once all before has been sent: what `body` now holds is to go next. */
void outgoing_continue(struct outgoing *outgoing, bool is_last);
/* Sends some more, without waiting. */
void outgoing_send(struct outgoing *outgoing, int socket);
size_t outgoing_unsent_bytes(const struct outgoing *outgoing);
