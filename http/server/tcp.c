#include "http/server/tcp.h"

#include <errno.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

ssize_t tcp_receive(int socket, char *room, size_t size) {
    const ssize_t received = recv(socket, room, size, MSG_DONTWAIT);
    if (received > 0) return received;
    return received < 0 && (errno == EAGAIN || errno == EINTR) ? 0 : TCP_ENDED;
}

ssize_t tcp_discard_input(int socket) {
    char discarded[64 << 10];
    return tcp_receive(socket, discarded, sizeof discarded);
}

size_t tcp_unsent_bytes(int socket) {
    int bytes = 0;
    return ioctl(socket, SIOCOUTQ, &bytes) == 0 ? (size_t)bytes : 0;
}

bool tcp_send_continue(int socket) {
    const struct text line = TEXT("HTTP/1.1 100 Continue\r\n\r\n");
    return send(socket, line.data, line.size, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)line.size;
}

void tcp_send_refusal(int socket, const struct refusal *refusal) {
    char body[sizeof refusal->message + 100], reply[sizeof body + 200];
    snprintf(body, sizeof body, "{\"error\":{\"code\":\"%s\",\"message\":\"%s\"}}\n", refusal->code,
             refusal->message);
    snprintf(reply, sizeof reply,
             "HTTP/1.1 %s\r\n%sConnection: close\r\nContent-Type: application/json\r\n"
             "Content-Length: %zu\r\n\r\n%s",
             refusal->status, strncmp(refusal->status, "503", 3) == 0 ? "Retry-After: 1\r\n" : "",
             strlen(body), body);
    send(socket, reply, strlen(reply), MSG_DONTWAIT | MSG_NOSIGNAL);
}
