/* The libcurl connection under client.h: proxy settings, TLS certificates, and the timeout for a
 * server that has gone silent. */
#pragma once

#include "storage/base/error.h"

#include <curl/curl.h>
#include <stdint.h>

/* Must come before any other call, and before there are threads. The arguments are the values of
 * --ca-file and --timeout; either may be NULL. */
bool transport_set_up(const char *ca_file, const char *timeout, struct error *err);

/* One connection. It must not move once it is open. */
struct transport {
    const char *server; /* borrowed */
    CURL *curl;
    bool gave_up; /* the last request failed because the server stayed silent */

    /* Of the request under way. */
    curl_off_t moved_bytes;
    int64_t silent_since_ms, probed_ms;
};

/* The caller calls transport_close even after a failure. */
bool transport_open(struct transport *transport, const char *server, struct error *err);
void transport_close(struct transport *transport);

/* Sends the request that `curl` is set up for to `path`. Succeeds if there is a reply, whatever its
 * status; fails with ERR_BUSY if the server can't be reached, or hangs. */
bool transport_perform(struct transport *transport, const char *path, struct error *err);
/* For a callback that has held the request up, so that this isn't taken for the server's silence.
 */
void transport_restart_clock(struct transport *transport);
