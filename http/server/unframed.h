/* Finds out whether a body follows a request that gave no length.
 *
 * By HTTP's rules such a request has no body, and `curl -X POST` relies on that. But if a hand-made
 * client sends a commit's guards that way, the commit must not go ahead without them. The only way
 * to tell the two apart is to see what the client sends next. */
#pragma once

#include "storage/base/text/text.h"

/* `following` is what has already been read past the request. If that doesn't tell, it waits for
 * the client's next bytes: a second, or five if the headers make a body likely. For any thread,
 * before the request is answered. */
bool unframed_body_follows(int socket, struct text following, bool is_likely);
