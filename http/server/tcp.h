/* Small operations on a client's socket. Nothing here blocks. */
#pragma once

#include "http/server/framing.h"

#include <sys/types.h>

enum { TCP_ENDED = -1 };

/* How many bytes were read, which is 0 if none has arrived. TCP_ENDED once the client has closed
 * its side, or the connection has failed. */
ssize_t tcp_receive(int socket, char *room, size_t size);
/* Throws away some of what has arrived, and returns the same as tcp_receive. */
ssize_t tcp_discard_input(int socket);
/* The bytes that the kernel has taken from us, and that the client hasn't yet acknowledged. */
size_t tcp_unsent_bytes(int socket);
/* Sends "100 Continue". False unless the socket had room for all of it. */
bool tcp_send_continue(int socket);
/* Sends a whole error reply, if the socket has room for it. */
void tcp_send_refusal(int socket, const struct refusal *refusal);
