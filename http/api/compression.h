/* Gzips the replies of the API for a client that asks, once they are large enough for it to pay. */
#pragma once

#include "http/server/server.h"

/* For an exchange whose reply is ready. Returns whether it was gzipped; the caller then adds the
 * Content-Encoding, unless it replaces the reply. If memory runs out, the reply stays as it is. */
bool reply_compress(struct exchange *exchange);
