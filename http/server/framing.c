#include "http/server/framing.h"

#include "storage/base/numbers.h"

#include <inttypes.h>
#include <stdio.h>

enum { CHUNK_LINE_BYTES = 4096 };

const struct refusal busy_refusal = {
    .status = "503 Service Unavailable",
    .code = "busy",
    .message = "too many requests are unfinished; try again shortly",
};

static void refuse(struct framing *framing, const char *status, const char *code,
                   const char *message) {
    framing->state = FRAMING_REFUSED;
    framing->refusal = (struct refusal){.status = status, .code = code};
    snprintf(framing->refusal.message, sizeof framing->refusal.message, "%.*s",
             (int)sizeof framing->refusal.message - 1, message);
}

static void refuse_body(struct framing *framing, const char *message) {
    refuse(framing, "400 Bad Request", "bad_body", message);
}

void framing_refuse_head(struct framing *framing, const char *message) {
    refuse(framing, "400 Bad Request", "bad_parameter", message);
}

static void refuse_long_headers(struct framing *framing) {
    char message[sizeof framing->refusal.message];
    snprintf(message, sizeof message,
             "the request line and headers may have %d bytes in all; split a long filter over "
             "several requests",
             HEADER_BYTES);
    framing_refuse_head(framing, message);
}

/* `data_left` more bytes of the body have been announced. */
static void expect_data(struct framing *framing, enum framing_state state) {
    framing->state = state;
    if (framing->data_left <= framing->body_limit - framing->body_bytes) return;
    char message[sizeof framing->refusal.message];
    snprintf(message, sizeof message, "the body has more than %" PRIu64 " bytes; send it in parts",
             framing->body_limit);
    refuse(framing, "413 Content Too Large", "too_large", message);
}

static void read_content_length(struct framing *framing, struct text value) {
    uint64_t length;
    if (!text_to_u64(value, &length) || (framing->has_length && length != framing->data_left)) {
        refuse_body(framing, "Content-Length must be one whole number");
        return;
    }
    framing->has_length = true;
    framing->data_left = length;
}

static void read_transfer_encoding(struct framing *framing, struct text codings) {
    struct text last = codings;
    while (codings.data) last = text_split(&codings, ',');
    framing->is_chunked = text_is_any_case(text_trim(last), "chunked");
    if (!framing->is_chunked) refuse_body(framing, "Transfer-Encoding must end in chunked");
}

static void read_header(struct framing *framing, struct text line) {
    if (line.data[0] == ' ' || line.data[0] == '\t') {
        if (framing->forbids_folding)
            framing_refuse_head(framing,
                                "Content-Length and Transfer-Encoding must each be on one line");
        return;
    }
    struct text value = line;
    const struct text spelled = text_split(&value, ':'), name = text_trim(spelled);
    value = value.data ? text_trim(value) : TEXT("");
    const bool is_length = text_is_any_case(name, "content-length"),
               is_encoding = text_is_any_case(name, "transfer-encoding");
    framing->forbids_folding = is_length || is_encoding;
    if (framing->forbids_folding && framing->line_size > sizeof framing->line)
        framing_refuse_head(framing, "Content-Length or Transfer-Encoding is too long");
    else if (framing->forbids_folding && name.size != spelled.size)
        refuse_body(framing, "no space may follow the name Content-Length or Transfer-Encoding");
    else if (is_length)
        read_content_length(framing, value);
    else if (is_encoding)
        read_transfer_encoding(framing, value);
    else if (text_is_any_case(name, "expect"))
        framing->has_unknown_expectation |= !text_is_any_case(value, "100-continue");
}

/* An oversized body is refused before it is sent, since a client that has said "Expect:
 * 100-continue" is waiting for an answer. */
static void end_headers(struct framing *framing) {
    if (framing->has_length && framing->is_chunked)
        refuse_body(framing, "a request may not have both Content-Length and Transfer-Encoding");
    else if (!framing->is_chunked && !framing->data_left)
        framing->state = FRAMING_COMPLETE;
    else if (framing->has_unknown_expectation)
        refuse(framing, "417 Expectation Failed", "bad_parameter", "Expect must be 100-continue");
    else
        expect_data(framing, framing->is_chunked ? FRAMING_CHUNK_SIZE : FRAMING_BODY);
}

static void end_header_line(struct framing *framing, struct text line) {
    const bool is_trailer = framing->state == FRAMING_TRAILERS;
    framing->header_bytes += framing->line_size;
    framing->header_lines++;
    if (framing->header_bytes > HEADER_BYTES)
        refuse_long_headers(framing);
    else if (!line.size && is_trailer)
        framing->state = FRAMING_COMPLETE;
    else if (!line.size)
        end_headers(framing);
    else if (!is_trailer && framing->header_lines > 1)
        read_header(framing, line);
}

static void read_chunk_size(struct framing *framing, struct text line) {
    size_t digits = 0;
    uint64_t size = 0;
    for (int digit; digits < line.size && (digit = hex_digit(line.data[digits])) >= 0; digits++)
        size = size >> 60 ? UINT64_MAX : size << 4 | (unsigned)digit;
    const struct text rest = text_trim(text_after(line, digits));
    if (!digits || (rest.size ? rest.data[0] != ';' : framing->line_size > line.size)) {
        refuse_body(framing, "a chunk must start with its size in hexadecimal");
        return;
    }
    framing->data_left = size;
    expect_data(framing, size ? FRAMING_CHUNK_DATA : FRAMING_TRAILERS);
}

static void end_line(struct framing *framing) {
    framing->line_size -= framing->line_ends_in_cr;
    const struct text line = {framing->line, min_u64(framing->line_size, sizeof framing->line)};
    if (framing->state == FRAMING_CHUNK_SIZE)
        read_chunk_size(framing, line);
    else if (framing->state != FRAMING_CHUNK_END)
        end_header_line(framing, line);
    else
        framing->state = FRAMING_CHUNK_SIZE;
    framing->line_size = 0;
    framing->line_ends_in_cr = false;
}

/* `piece` is the next part of a line, without any line feed. */
static void add_to_line(struct framing *framing, struct text piece) {
    if (!piece.size) return;
    if (framing->line_size < sizeof framing->line)
        memcpy(framing->line + framing->line_size, piece.data,
               min_u64(piece.size, sizeof framing->line - framing->line_size));
    framing->line_size += piece.size;
    framing->line_ends_in_cr = piece.data[piece.size - 1] == '\r';

    const size_t size = framing->line_size - framing->line_ends_in_cr;
    if (framing->state == FRAMING_CHUNK_END) {
        if (size) refuse_body(framing, "a chunk is longer than its size says");
    } else if (framing->state == FRAMING_CHUNK_SIZE) {
        if (size > CHUNK_LINE_BYTES)
            refuse_body(framing, "a chunk-size line may have 4096 bytes, with its extensions");
    } else if (framing->header_bytes + size > HEADER_BYTES) {
        refuse_long_headers(framing);
    } else if (memchr(piece.data, '\0', piece.size)) {
        framing_refuse_head(framing, "the request line or a header holds a zero byte");
    }
}

size_t framing_scan_line(struct framing *framing, struct text bytes) {
    const char *line_feed = memchr(bytes.data, '\n', bytes.size);
    const struct text piece = line_feed ? text_between(bytes.data, line_feed) : bytes;
    add_to_line(framing, piece);
    if (line_feed && framing_wants_more(framing)) end_line(framing);
    return piece.size + (line_feed != NULL);
}

void framing_count_data(struct framing *framing, size_t size) {
    framing->body_bytes += size;
    framing->data_left -= size;
    if (!framing->data_left)
        framing->state = framing->is_chunked ? FRAMING_CHUNK_END : FRAMING_COMPLETE;
}
