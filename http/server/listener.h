/* Parses the address to listen on, and opens the listening socket. */
#pragma once

#include "storage/base/error.h"

#include <sys/socket.h>

struct address {
    struct sockaddr_storage socket;
    socklen_t size;
};

/* HOST:PORT, with an IPv6 address in brackets; port 0 is any free one. Fails with ERR_INVALID. */
bool address_parse(const char *text, struct address *address, struct error *err);
bool address_is_loopback(const struct address *address);

struct url {
    char text[96];
};

struct url address_url(const struct address *address);

/* Sets `address` to the one that was bound. The caller closes `fd`. */
bool listener_open(struct address *address, int *fd, struct error *err);
