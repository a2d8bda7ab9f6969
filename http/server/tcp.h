/* What the server does with a client's socket directly, without libevent. Nothing here blocks. */
#pragma once

#include "http/server/framing.h"

#include <event2/buffer.h>

/* Adds what has arrived to `input` in one large read, if that is more than `fewest_bytes`. */
void tcp_read_ahead(int socket, struct evbuffer *input, int fewest_bytes);
/* Moves the input, unseen by `watcher`, to one block with room for `more` bytes. A body that
 * arrives there needn't be copied to make it contiguous (bench: ingest). Without memory, it does
 * nothing. */
void tcp_make_room(struct evbuffer *input, struct evbuffer_cb_entry *watcher, size_t more);
/* Throws away some of what has arrived. False once the client has closed its side. */
bool tcp_discard_input(int socket);
/* The bytes that the kernel has taken from us, and that the client hasn't yet acknowledged. */
size_t tcp_unsent_bytes(int socket);
/* Sends a whole error reply, if the socket has room for it. */
void tcp_send_refusal(int socket, const struct refusal *refusal);
