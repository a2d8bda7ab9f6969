#include "tools/clickroll/client/transport.h"

#include "storage/base/buffer.h"
#include "storage/base/numbers.h"
#include "storage/base/time/clock.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

/* A commit or a backup may rightly be silent for a long time. So unless there is a --timeout, we
 * wait as long as the server still answers a probe of /healthz. It also does that while a disk has
 * hung, and so there is a longest wait. */
enum {
    CONNECT_SECONDS = 10,
    PROBE_EVERY_SECONDS = 10,
    PROBE_TIMEOUT_SECONDS = 30,
    LONGEST_SILENCE_SECONDS = 6 * 3600,
    LARGEST_TIMEOUT_SECONDS = 1000000,
};

static struct {
    const char *ca_file;
    uint64_t timeout_seconds; /* 0 if none was given */
} settings;

bool transport_set_up(const char *ca_file, const char *timeout, struct error *err) {
    if (timeout &&
        (!text_to_u64(text_of(timeout), &settings.timeout_seconds) || !settings.timeout_seconds ||
         settings.timeout_seconds > LARGEST_TIMEOUT_SECONDS))
        return error_set(err, ERR_INVALID,
                         "--timeout \"%s\" is not a number of seconds from 1 to %d", timeout,
                         LARGEST_TIMEOUT_SECONDS);
    if (!ca_file) ca_file = getenv("CLICKROLL_CA_FILE");
    settings.ca_file = ca_file && *ca_file ? ca_file : NULL;
    if (settings.ca_file && access(ca_file, R_OK) != 0)
        return error_set(err, ERR_INVALID, "the CA file %s: %s", ca_file, strerror(errno));
    return curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK ||
           error_set(err, ERR_IO, "libcurl could not start");
}

static bool is_local_ipv4(uint32_t address) { return address >> 24 == 127 || address == 0; }

/* Loopback in any spelling, and the wildcard addresses, which also lead to this machine. */
static bool is_local_host(char *host) {
    struct in_addr four;
    struct in6_addr six;
    if (host[0] == '[') {
        host[strcspn(host, "]")] = '\0';
        if (inet_pton(AF_INET6, host + 1, &six) != 1) return false;
        return IN6_IS_ADDR_LOOPBACK(&six) || IN6_IS_ADDR_UNSPECIFIED(&six) ||
               (IN6_IS_ADDR_V4MAPPED(&six) && is_local_ipv4(ntohl(load_u32(six.s6_addr + 12))));
    }
    const size_t size = strlen(host);
    if (size && host[size - 1] == '.') host[size - 1] = '\0';
    if (inet_aton(host, &four)) return is_local_ipv4(ntohl(four.s_addr));
    const char *last_dot = strrchr(host, '.');
    return text_is_any_case(text_of(last_dot ? last_dot + 1 : host), "localhost");
}

/* A URL that can't be parsed counts as local, so that no doubt sends a token to a proxy. */
static bool is_local_server(const char *server) {
    CURLU *url = curl_url();
    char *host = NULL;
    const bool is_local =
        !url || curl_url_set(url, CURLUPART_URL, server, CURLU_GUESS_SCHEME) != CURLUE_OK ||
        curl_url_get(url, CURLUPART_HOST, &host, 0) != CURLUE_OK || is_local_host(host);
    curl_free(host);
    curl_url_cleanup(url);
    return is_local;
}

/* NULL if there is no memory. */
static CURL *new_handle(const char *server) {
    CURL *curl = curl_easy_init();
    if (!curl) return NULL;
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L); /* its handlers aren't safe with threads */
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L); /* ".." is a valid id */
    /* An empty proxy overrides http_proxy and the like, whatever no_proxy says. */
    if (curl_easy_setopt(curl, CURLOPT_USERAGENT, "clickroll/" CLICKROLL_VERSION) == CURLE_OK &&
        (!is_local_server(server) || curl_easy_setopt(curl, CURLOPT_PROXY, "") == CURLE_OK) &&
        (!settings.ca_file || curl_easy_setopt(curl, CURLOPT_CAINFO, settings.ca_file) == CURLE_OK))
        return curl;
    curl_easy_cleanup(curl);
    return NULL;
}

static bool set_url(CURL *curl, const char *server, const char *path) {
    struct text base = text_of(server);
    while (base.size && base.data[base.size - 1] == '/') base.size--;
    struct buffer url = {0};
    buffer_add_text(&url, base);
    buffer_add_string(&url, path);
    const bool ok =
        curl_easy_setopt(curl, CURLOPT_URL, buffer_string(&url)) == CURLE_OK && !url.failed;
    buffer_free(&url);
    return ok;
}

/* Only a probe that times out counts. A server that is shutting down refuses new connections, but
 * still answers the requests that it has. */
static bool has_hung(const char *server) {
    CURL *curl = new_handle(server);
    if (!curl) return false;
    curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)PROBE_TIMEOUT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)PROBE_TIMEOUT_SECONDS);
    const bool timed_out =
        set_url(curl, server, "/healthz") && curl_easy_perform(curl) == CURLE_OPERATION_TIMEDOUT;
    curl_easy_cleanup(curl);
    return timed_out;
}

static int64_t seconds_since(int64_t ms) { return (clock_steady_ms() - ms) / 1000; }

static bool is_worth_waiting(struct transport *transport) {
    const int64_t silence = seconds_since(transport->silent_since_ms);
    if (settings.timeout_seconds) return silence < (int64_t)settings.timeout_seconds;
    if (seconds_since(transport->probed_ms) < PROBE_EVERY_SECONDS) return true;
    if (silence >= LONGEST_SILENCE_SECONDS || has_hung(transport->server)) return false;
    transport->probed_ms = clock_steady_ms();
    return true;
}

void transport_restart_clock(struct transport *transport) {
    transport->silent_since_ms = transport->probed_ms = clock_steady_ms();
}

/* libcurl calls this about once a second even while nothing moves. Anything but 0 ends the
 * request. */
static int watch(void *context, curl_off_t to_receive, curl_off_t received, curl_off_t to_send,
                 curl_off_t sent) {
    (void)to_receive, (void)to_send;
    struct transport *transport = context;
    if (received + sent != transport->moved_bytes) transport_restart_clock(transport);
    transport->moved_bytes = received + sent;
    transport->gave_up = transport->gave_up || !is_worth_waiting(transport);
    return transport->gave_up;
}

bool transport_open(struct transport *transport, const char *server, struct error *err) {
    *transport = (struct transport){.server = server};
    if (strstr(server, "://") && strncmp(server, "http://", 7) != 0 &&
        strncmp(server, "https://", 8) != 0)
        return error_set(err, ERR_INVALID, "the server \"%s\" is not an http or https URL", server);
    transport->curl = new_handle(server);
    if (!transport->curl) return error_nomem(err);
    curl_easy_setopt(transport->curl, CURLOPT_XFERINFOFUNCTION, watch);
    curl_easy_setopt(transport->curl, CURLOPT_XFERINFODATA, transport);
    curl_easy_setopt(transport->curl, CURLOPT_NOPROGRESS, 0L);
    return true;
}

/* With CURLOPT_NOSIGNAL, a write to a closed TLS connection may raise SIGPIPE. It is held back only
 * around libcurl's calls, since a closed standard output should still end the program. */
static sigset_t block_sigpipe(void) {
    sigset_t sigpipe;
    sigemptyset(&sigpipe);
    sigaddset(&sigpipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &sigpipe, NULL);
    return sigpipe;
}

static void discard_and_unblock(const sigset_t *signals) {
    sigtimedwait(signals, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_UNBLOCK, signals, NULL);
}

void transport_close(struct transport *transport) {
    const sigset_t blocked = block_sigpipe();
    curl_easy_cleanup(transport->curl);
    discard_and_unblock(&blocked);
}

static bool explain(const struct transport *transport, CURLcode code, struct error *err) {
    if (transport->gave_up)
        return error_set(err, ERR_BUSY,
                         "no answer from %s for %" PRId64 " s; --timeout sets how long to wait",
                         transport->server, seconds_since(transport->silent_since_ms));
    if (code == CURLE_SSL_CACERT_BADFILE && settings.ca_file)
        return error_set(err, ERR_INVALID, "the CA file %s holds no PEM certificate",
                         settings.ca_file);
    return error_set(err, code == CURLE_URL_MALFORMAT ? ERR_INVALID : ERR_BUSY,
                     "no answer from %s: %s%s", transport->server, curl_easy_strerror(code),
                     code == CURLE_PEER_FAILED_VERIFICATION && !settings.ca_file
                         ? "; if a private CA signed its certificate, give --ca-file"
                         : "");
}

bool transport_perform(struct transport *transport, const char *path, struct error *err) {
    transport->gave_up = false;
    if (!set_url(transport->curl, transport->server, path)) return error_nomem(err);
    transport_restart_clock(transport);
    const sigset_t blocked = block_sigpipe();
    const CURLcode code = curl_easy_perform(transport->curl);
    discard_and_unblock(&blocked);
    return code == CURLE_OK || explain(transport, code, err);
}
