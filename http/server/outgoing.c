#include "http/server/outgoing.h"

#include "storage/base/numbers.h"
#include "storage/base/time/clock.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>

enum { LONGEST_WRITE_BYTES = 1 << 20, PARTS = 4 };

static const char *reason_for(int status) {
    switch (status) {
    case 200: return "OK";
    case 201: return "Created";
    case 202: return "Accepted";
    case 204: return "No Content";
    case 302: return "Found";
    case 400: return "Bad Request";
    case 401: return "Unauthorized";
    case 403: return "Forbidden";
    case 404: return "Not Found";
    case 405: return "Method Not Allowed";
    case 409: return "Conflict";
    case 410: return "Gone";
    case 413: return "Content Too Large";
    case 422: return "Unprocessable Content";
    case 500: return "Internal Server Error";
    case 503: return "Service Unavailable";
    case 504: return "Gateway Timeout";
    case 507: return "Insufficient Storage";
    default: return "";
    }
}

/* Each thread formats the date once a second, since gmtime_r takes a lock that they all share. */
static const char *date_now(void) {
    static _Thread_local time_t formatted;
    static _Thread_local char date[32];
    const time_t now = clock_now();
    struct tm parts;
    if (now != formatted && gmtime_r(&now, &parts))
        strftime(date, sizeof date, "%a, %d %b %Y %H:%M:%S GMT", &parts);
    formatted = now;
    return date;
}

void outgoing_add_header(struct outgoing *outgoing, const char *name, const char *value) {
    assert(!strpbrk(value, "\r\n"));
    const char *const parts[] = {name, ": ", value, "\r\n"};
    for (size_t i = 0; i < COUNT_OF(parts); i++) buffer_add_string(&outgoing->headers, parts[i]);
}

void outgoing_begin(struct outgoing *outgoing, int status, const char *content_type) {
    if (outgoing->framing == BODY_CHUNKED)
        outgoing_add_header(outgoing, "Transfer-Encoding", "chunked");
    if (outgoing->body.size || outgoing->framing != BODY_WHOLE)
        outgoing_add_header(outgoing, "Content-Type", content_type);
    char length[48] = "";
    const bool failed = outgoing->headers.failed || outgoing->body.failed;
    if (failed) {
        status = 500;
        buffer_free(&outgoing->headers);
        outgoing->omits_body = true;
    }
    if (status != 204 && (failed || outgoing->framing == BODY_WHOLE))
        snprintf(length, sizeof length, "Content-Length: %zu\r\n",
                 failed ? 0 : outgoing->body.size);
    outgoing->start_size = (size_t)snprintf(
        outgoing->start, sizeof outgoing->start, "HTTP/1.1 %d %s\r\nDate: %s\r\n%s%s", status,
        reason_for(status), date_now(), length, outgoing->closes ? "Connection: close\r\n" : "");
}

/* An empty part gets no chunk, since that would end the body. */
void outgoing_continue(struct outgoing *outgoing, bool is_last) {
    struct buffer *body = &outgoing->body;
    outgoing->headers.size = outgoing->start_size = outgoing->sent_bytes = 0;
    if (outgoing->framing == BODY_CHUNKED && body->size) {
        outgoing->start_size =
            (size_t)snprintf(outgoing->start, sizeof outgoing->start, "%zx", body->size);
        buffer_add_string(body, "\r\n");
    }
    if (outgoing->framing == BODY_CHUNKED && is_last) buffer_add_string(body, "0\r\n\r\n");
    outgoing->is_broken |= body->failed;
}

/* Lists up to `most` of the bytes that are still to be sent, and returns how many that is. */
static size_t list_unsent(const struct outgoing *outgoing, size_t most, struct iovec out[PARTS]) {
    const struct text parts[PARTS] = {{outgoing->start, outgoing->start_size},
                                      buffer_text(&outgoing->headers),
                                      outgoing->start_size ? TEXT("\r\n") : TEXT(""),
                                      outgoing->omits_body ? TEXT("")
                                                           : buffer_text(&outgoing->body)};
    size_t sent = outgoing->sent_bytes, listed = 0;
    for (size_t i = 0; i < PARTS; i++) {
        const size_t skipped = min_u64(sent, parts[i].size);
        out[i] = (struct iovec){(char *)parts[i].data + skipped,
                                min_u64(parts[i].size - skipped, most - listed)};
        sent -= skipped;
        listed += out[i].iov_len;
    }
    return listed;
}

void outgoing_send(struct outgoing *outgoing, int socket) {
    struct iovec parts[PARTS];
    list_unsent(outgoing, LONGEST_WRITE_BYTES, parts);
    const struct msghdr message = {.msg_iov = parts, .msg_iovlen = PARTS};
    const ssize_t size = sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size >= 0)
        outgoing->sent_bytes += (size_t)size;
    else if (errno != EAGAIN && errno != EINTR)
        outgoing->is_broken = true;
}

size_t outgoing_unsent_bytes(const struct outgoing *outgoing) {
    struct iovec parts[PARTS];
    return list_unsent(outgoing, SIZE_MAX, parts);
}
