#include "http/clicks/forwarded.h"

/* Some proxies add the port: 203.0.113.9:4711, or [2001:db8::1]:4711. */
static struct text without_port(struct text hop) {
    struct text rest = hop;
    if (text_skip(&rest, "[")) return text_split(&rest, ']');
    const struct text before_colon = text_split(&rest, ':');
    return memchr(before_colon.data, '.', before_colon.size) ? before_colon : hop;
}

void forwarding_follow(struct forwarding *forwarding, struct text header) {
    while (!forwarding->is_settled && header.size) {
        const char *comma = memrchr(header.data, ',', header.size);
        const struct text hop =
            text_trim(comma ? text_between(comma + 1, header.data + header.size) : header);
        header.size = comma ? (size_t)(comma - header.data) : 0;
        ip_address address;
        forwarding->is_settled = !networks_hold(forwarding->proxies, forwarding->address) ||
                                 !ip_parse(without_port(hop), &address);
        if (!forwarding->is_settled) forwarding->address = address;
    }
}
