/* The target for X-Forwarded-For, against a naive model. */
#include "http/clicks/forwarded.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_HOPS = 4096 };
#define IPV4_BASE ((ip_address)0xFFFF << 32)

static bool is_proxy(ip_address address) {
    return address >> 24 == (IPV4_BASE >> 24 | 10) || address >> 112 == 0xFD00;
}

/* An address alone, IPv4 before a colon, or either kind in brackets. */
static bool read_hop(struct text hop, ip_address *address) {
    hop = text_trim(hop);
    if (ip_parse(hop, address)) return true;
    const bool has_bracket = text_skip(&hop, "[");
    return ip_parse(text_split(&hop, has_bracket ? ']' : ':'), address);
}

/* The hops are taken from the right, for as long as a proxy vouches for them. */
static bool follow_naively(struct text header, ip_address *address) {
    static struct text hops[MOST_HOPS];
    size_t count = 0;
    while (header.data) hops[count++] = text_split(&header, ',');
    const size_t first = hops[0].size ? 0 : 1; /* nothing comes before the first comma */
    for (ip_address hop; count > first; *address = hop)
        if (!is_proxy(*address) || !read_hop(hops[--count], &hop)) return false;
    return true;
}

/* Each line of the input is a header, the last first. */
void fuzz_forwarding(struct text input) {
    static struct networks proxies;
    struct error err;
    if (!proxies.four.count)
        require(networks_add(&proxies, TEXT("10.0.0.0/8"), &err) &&
                networks_add(&proxies, TEXT("fd00::/16"), &err) && networks_finish(&proxies, &err));
    ip_address wanted = IPV4_BASE | (take_choice(&input) % 8 ? 0x0A000001 : 0xC6336401);
    struct forwarding forwarding = {.proxies = &proxies, .address = wanted};
    for (bool goes_on = true; input.data && input.size < MOST_HOPS;) {
        const struct text header = text_split(&input, '\n');
        forwarding_follow(&forwarding, header);
        goes_on = goes_on && follow_naively(header, &wanted);
        require(forwarding.address == wanted);
    }
}
