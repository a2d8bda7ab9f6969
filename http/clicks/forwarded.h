/* Finds the viewer's address behind proxies. Each proxy appends the address that it was called from
 * to X-Forwarded-For, and whatever comes before that is only the caller's word. */
#pragma once

#include "ingest/clicks/rules/networks.h"

/* Start with the connection's own peer, and go back through the header lines, last first. */
struct forwarding {
    const struct networks *proxies;
    ip_address address; /* the furthest so far that can be believed */
    bool is_settled;    /* nothing earlier can be believed */
};

void forwarding_follow(struct forwarding *forwarding, struct text header);
