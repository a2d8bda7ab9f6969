#include "http/server/unframed.h"

#include "storage/base/numbers.h"
#include "storage/base/time/clock.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { PEEK_BYTES = 64, USUAL_WAIT_MS = 1000, LONG_WAIT_MS = 5000, PAUSE_US = 10000 };

enum sequel { SEQUEL_UNKNOWN, SEQUEL_NO_BODY, SEQUEL_BODY };

/* The next request starts with its method, in capitals, which JSON never does. A few spaces, such
 * as a stray line end, decide nothing. */
static enum sequel judge(const char *bytes, ssize_t size) {
    const struct text start = text_trim((struct text){bytes, size > 0 ? (size_t)size : 0});
    if (!start.size) return size == PEEK_BYTES ? SEQUEL_BODY : SEQUEL_UNKNOWN;
    return start.data[0] >= 'A' && start.data[0] <= 'Z' ? SEQUEL_NO_BODY : SEQUEL_BODY;
}

/* The loop neither reads nor closes a connection whose request is unanswered. */
bool unframed_body_follows(int socket, struct text following, bool is_likely) {
    const int64_t deadline_ms = clock_steady_ms() + (is_likely ? LONG_WAIT_MS : USUAL_WAIT_MS);
    enum sequel sequel = judge(following.data, (ssize_t)min_u64(following.size, PEEK_BYTES));
    for (bool is_last = false; sequel == SEQUEL_UNKNOWN && !is_last;) {
        usleep(PAUSE_US);
        is_last = clock_steady_ms() >= deadline_ms;
        char bytes[PEEK_BYTES];
        const ssize_t size = recv(socket, bytes, sizeof bytes, MSG_PEEK | MSG_DONTWAIT);
        /* A connection that broke may have lost a body on the way. */
        if (size < 0 && errno != EAGAIN) return true;
        sequel = size == 0 ? SEQUEL_NO_BODY : judge(bytes, size);
    }
    return sequel == SEQUEL_BODY;
}
