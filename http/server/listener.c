#include "http/server/listener.h"

#include "storage/base/text/text.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <unistd.h>

enum { BACKLOG = 4096 };

bool address_parse(const char *text, struct address *address, struct error *err) {
    const char *colon = strrchr(text, ':');
    uint64_t port;
    if (!colon || colon == text || !text_to_u64(text_of(colon + 1), &port) || port > UINT16_MAX)
        return error_set(err, ERR_INVALID, "\"%s\" is not an address such as 127.0.0.1:8080", text);
    struct text host = text_between(text, colon);
    if (colon[-1] == ']' && text_skip(&host, "[")) host.size--;
    char name[NI_MAXHOST];
    snprintf(name, sizeof name, "%.*s", (int)host.size, host.data);
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found;
    const int failure = getaddrinfo(name, colon + 1, &hints, &found);
    if (failure) return error_set(err, ERR_INVALID, "%s: %s", name, gai_strerror(failure));
    memcpy(&address->socket, found->ai_addr, found->ai_addrlen);
    address->size = found->ai_addrlen;
    freeaddrinfo(found);
    return true;
}

bool address_is_loopback(const struct address *address) {
    if (address->socket.ss_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)&address->socket)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)&address->socket)->sin_addr.s_addr) >> 24 ==
           IN_LOOPBACKNET;
}

struct url address_url(const struct address *address) {
    char host[64] = "?", port[8] = "?";
    getnameinfo((const struct sockaddr *)&address->socket, address->size, host, sizeof host, port,
                sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
    const bool v6 = address->socket.ss_family == AF_INET6;
    struct url url;
    snprintf(url.text, sizeof url.text, "http://%s%s%s:%s", v6 ? "[" : "", host, v6 ? "]" : "",
             port);
    return url;
}

/* Connections inherit TCP_NODELAY. Without it a reply of 20 KB waits 40 ms for an ACK. */
bool listener_open(struct address *address, int *fd, struct error *err) {
    struct sockaddr *name = (struct sockaddr *)&address->socket;
    const int on = 1;
    *fd = socket(name->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*fd >= 0 && setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        setsockopt(*fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0 &&
        bind(*fd, name, address->size) == 0 && listen(*fd, BACKLOG) == 0 &&
        getsockname(*fd, name, &address->size) == 0)
        return true;
    const int failure = errno;
    if (*fd >= 0) close(*fd);
    return error_errno(err, failure, "listen on %s", address_url(address).text);
}
