/* Follows one HTTP request through its headers and its body (RFC 9112), just ahead of libevent.
 *
 * libevent 2.1 reports a bad request with an HTML page that can't be changed, puts no limit on a
 * chunk-size line, and takes some malformed chunks for the end of the body. So every byte is
 * checked here first, and libevent gets only requests whose length is beyond doubt and within the
 * limits. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HEADER_BYTES = 256 << 10 };

/* An error reply. The message needs no escaping in JSON. */
struct refusal {
    const char *status; /* such as "400 Bad Request" */
    const char *code;
    char message[200];
};

enum framing_state {
    FRAMING_HEADERS,
    FRAMING_BODY,
    FRAMING_CHUNK_SIZE,
    FRAMING_CHUNK_DATA,
    FRAMING_CHUNK_END,
    FRAMING_TRAILERS,
    FRAMING_COMPLETE,
    FRAMING_REFUSED,
};

/* Set `body_limit`; the rest starts zeroed. */
struct framing {
    uint64_t body_limit;
    enum framing_state state;
    struct refusal refusal; /* once the state is FRAMING_REFUSED */

    size_t header_bytes, header_lines; /* with the request line and trailers, but no line ends */
    uint64_t body_bytes;               /* that have arrived */
    uint64_t data_left;                /* of the body, or of the chunk */
    bool has_length, is_chunked, has_unknown_expectation;
    bool forbids_folding; /* the last header was one that is read here */

    char line[128]; /* the start of the line that is arriving */
    size_t line_size;
    bool line_ends_in_cr;
};

static inline bool framing_wants_more(const struct framing *framing) {
    return framing->state < FRAMING_COMPLETE;
}

/* Takes the next bytes of the connection, and ignores any that follow the request. It overwrites
 * the semicolon of a chunk extension with a space, the only form that libevent accepts. */
void framing_scan(struct framing *framing, char *bytes, size_t size);
/* Takes as many of the next `size` bytes as are the body's content, which needn't be looked at.
 * Returns how many that was. */
size_t framing_skip_data(struct framing *framing, size_t size);
/* Roughly the memory that libevent needs for the request so far. */
size_t framing_held_bytes(const struct framing *framing);
