#include "http/server/unframed.h"

#include "storage/base/text/text.h"
#include "storage/base/time/clock.h"

#include <errno.h>
#include <event2/buffer.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PEEK_BYTES = 64, USUAL_WAIT_MS = 1000, LONG_WAIT_MS = 5000, PAUSE_US = 10000 };

/* The next request starts with its method, in capitals, which JSON never does. A few spaces, such
 * as a stray line end, decide nothing. */
static enum sequel judge(const char *bytes, ssize_t size) {
    const struct text start = text_trim((struct text){bytes, size > 0 ? (size_t)size : 0});
    if (!start.size) return size == PEEK_BYTES ? SEQUEL_BODY : SEQUEL_UNKNOWN;
    return start.data[0] >= 'A' && start.data[0] <= 'Z' ? SEQUEL_NO_BODY : SEQUEL_BODY;
}

void unframed_note(struct unframed *unframed, struct bufferevent *socket) {
    char bytes[PEEK_BYTES];
    const ssize_t size = evbuffer_copyout(bufferevent_get_input(socket), bytes, sizeof bytes);
    *unframed =
        (struct unframed){.descriptor = bufferevent_getfd(socket), .sequel = judge(bytes, size)};
}

/* libevent neither reads nor closes a connection whose request is unanswered. */
bool unframed_body_follows(const struct unframed *unframed, bool is_likely) {
    const int64_t deadline_ms = clock_steady_ms() + (is_likely ? LONG_WAIT_MS : USUAL_WAIT_MS);
    enum sequel sequel = unframed->sequel;
    for (bool is_last = false; sequel == SEQUEL_UNKNOWN && !is_last;) {
        usleep(PAUSE_US);
        is_last = clock_steady_ms() >= deadline_ms;
        char bytes[PEEK_BYTES];
        const ssize_t size =
            recv(unframed->descriptor, bytes, sizeof bytes, MSG_PEEK | MSG_DONTWAIT);
        /* A connection that broke may have lost a body on the way. */
        if (size < 0 && errno != EAGAIN) return true;
        sequel = size == 0 ? SEQUEL_NO_BODY : judge(bytes, size);
    }
    return sequel == SEQUEL_BODY;
}
