/* /c/{token}: saves a click, and sends the browser on to the advertiser's page. It faces the
 * internet, and needs no token or Host of ours. It runs on the event loop up to the point where the
 * click is handed to the outlet, whose thread then replies. So nothing else that the server does
 * can hold it up. */
#pragma once

#include "http/api/meter.h"
#include "http/auth/link.h"
#include "http/server/server.h"
#include "ingest/clicks/collector.h"

enum redirect_outcome {
    REDIRECT_SAVED,
    REDIRECT_EXPIRED, /* and saved, as an invalid click */
    REDIRECT_UNSAVED,
    REDIRECT_ERASED,
    REDIRECT_BAD_LINK,
    REDIRECT_PREFETCH,
    REDIRECT_HEAD,
    REDIRECT_OUTCOMES,
};

const char *redirect_outcome_name(enum redirect_outcome outcome);

/* Set the first four, which are borrowed; the rest starts zeroed. Safe from any thread. */
struct redirector {
    struct link_keys *keys;
    const struct networks *proxies;
    struct collector *collector;
    const struct outlet *outlet;

    _Atomic uint64_t outcomes[REDIRECT_OUTCOMES];
    struct meter meter;
    atomic_bool is_failing; /* the last click wasn't saved */
};

/* The path must start with LINK_PREFIX. It finishes the exchange, now or later. */
void redirect_handle(struct redirector *redirector, struct exchange *exchange);
