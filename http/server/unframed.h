/* Finds out whether a body follows a request that gave no length.
 *
 * By HTTP's rules such a request has no body, and `curl -X POST` relies on that. But if a hand-made
 * client sends a commit's guards that way, the commit must not go ahead without them. The only way
 * to tell the two apart is to see what the client sends next. */
#pragma once

#include <event2/bufferevent.h>
#include <stdbool.h>

enum sequel { SEQUEL_UNKNOWN, SEQUEL_NO_BODY, SEQUEL_BODY };

struct unframed {
    int descriptor;
    enum sequel sequel; /* judged by what libevent had already read */
};

/* For the loop's thread, when the request arrives. */
void unframed_note(struct unframed *unframed, struct bufferevent *socket);
/* Waits for the client's next bytes: a second, or five if the headers make a body likely. For any
 * thread, before the request is answered. */
bool unframed_body_follows(const struct unframed *unframed, bool is_likely);
