#include "http/server/tcp.h"

#include "storage/base/numbers.h"

#include <errno.h>
#include <linux/sockios.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum { LONGEST_READ_BYTES = (256 << 10) - 256 }; /* libevent rounds up to a power of two */

void tcp_read_ahead(int socket, struct evbuffer *input, int fewest_bytes) {
    int waiting = 0;
    struct evbuffer_iovec room;
    if (ioctl(socket, FIONREAD, &waiting) != 0 || waiting <= fewest_bytes) return;
    waiting = (int)min_i64(waiting, LONGEST_READ_BYTES);
    if (evbuffer_reserve_space(input, waiting, &room, 1) != 1) return;
    room.iov_len = (size_t)max_i64(recv(socket, room.iov_base, (size_t)waiting, 0), 0);
    evbuffer_commit_space(input, &room, 1);
}

void tcp_make_room(struct evbuffer *input, struct evbuffer_cb_entry *watcher, size_t more) {
    const size_t length = evbuffer_get_length(input);
    struct evbuffer *whole = evbuffer_new();
    const void *bytes = whole ? evbuffer_pullup(input, -1) : NULL;
    if (bytes && evbuffer_expand(whole, length + more) == 0 &&
        evbuffer_add(whole, bytes, length) == 0) {
        evbuffer_cb_clear_flags(input, watcher, EVBUFFER_CB_ENABLED);
        evbuffer_drain(input, length);
        evbuffer_add_buffer(input, whole);
        evbuffer_cb_set_flags(input, watcher, EVBUFFER_CB_ENABLED);
    }
    if (whole) evbuffer_free(whole);
}

bool tcp_discard_input(int socket) {
    char discarded[64 << 10];
    const ssize_t size = recv(socket, discarded, sizeof discarded, MSG_DONTWAIT);
    return size > 0 || (size < 0 && (errno == EAGAIN || errno == EINTR));
}

size_t tcp_unsent_bytes(int socket) {
    int bytes = 0;
    return ioctl(socket, SIOCOUTQ, &bytes) == 0 ? (size_t)bytes : 0;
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
