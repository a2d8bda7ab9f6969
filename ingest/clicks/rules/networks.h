/* IP addresses, and sets of address ranges. */
#pragma once

#include "storage/base/text/text.h"

#include <netinet/in.h>

/* An IPv6 address as a number. An IPv4 address is held as ::ffff:a.b.c.d. */
typedef unsigned __int128 ip_address;

bool ip_parse(struct text text, ip_address *out);

struct ip_text {
    char text[INET6_ADDRSTRLEN];
};

struct ip_text ip_format(ip_address address);
/* The start of its /24, or for IPv6 of its /48. */
ip_address ip_shorten(ip_address address);

enum { IPV4_BLOCK_BITS = 14 };

/* Starts as {0}. After networks_finish, any thread may search it. */
struct networks {
    /* IPv4 is apart, and has an index, since a search is mostly cache misses (bench: clicks). */
    LIST(struct ipv4_range { uint32_t first, last; }) four;
    uint32_t *blocks; /* by an address's top bits, how many of `four` start in earlier blocks */
    LIST(struct ip_range { ip_address first, last; }) six;
    uint64_t hash; /* of the addresses that it holds, however they were listed */
};

/* `text` is an address or a CIDR range. Fails with ERR_INVALID. */
bool networks_add(struct networks *networks, struct text text, struct error *err);
bool networks_finish(struct networks *networks, struct error *err);
/* Adds those in a file (list_file.h), where a # starts a comment anywhere, and finishes. */
bool networks_load(struct networks *networks, const char *path, struct error *err);
/* A hint that the address will soon be looked up. */
void networks_prefetch(const struct networks *networks, ip_address address);
bool networks_hold(const struct networks *networks, ip_address address);
void networks_free(struct networks *networks);
