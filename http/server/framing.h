/* Follows one HTTP request through its headers and its body (RFC 9112), to find where it ends. It
 * refuses any request whose length is in doubt, or past a limit. It keeps none of the bytes. */
#pragma once

#include "storage/base/text/text.h"

enum { HEADER_BYTES = 256 << 10 };

/* An error reply. The message needs no escaping in JSON. */
struct refusal {
    const char *status; /* such as "400 Bad Request" */
    const char *code;
    char message[200];
};

/* For a request that the server has no room for. */
extern const struct refusal busy_refusal;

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

/* Whether the next bytes are the body's content, of which `data_left` are to come. */
static inline bool framing_wants_data(const struct framing *framing) {
    return framing->state == FRAMING_BODY || framing->state == FRAMING_CHUNK_DATA;
}

/* Counts that many bytes of content as arrived. */
void framing_count_data(struct framing *framing, size_t size);
/* For any other bytes: takes them up to the end of a line, and returns how many that was. */
size_t framing_scan_line(struct framing *framing, struct text bytes);
/* Refuses the request for a fault in its request line or its headers. */
void framing_refuse_head(struct framing *framing, const char *message);
