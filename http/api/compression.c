#include "http/api/compression.h"

#include "storage/base/gzip.h"

/* A reply that is smaller goes in the first few packets anyway. */
enum { SMALLEST_GZIPPED_BYTES = 4096 };

/* Whether the parameters of a coding, such as "q=0.0", refuse it. */
static bool has_no_weight(struct text parameters) {
    parameters = text_trim(parameters);
    if (!text_skip(&parameters, "q=0") && !text_skip(&parameters, "Q=0")) return false;
    while (text_skip(&parameters, ".") || text_skip(&parameters, "0")) continue;
    return !parameters.size;
}

static bool accepts_gzip(const struct exchange *exchange) {
    struct text list;
    for (size_t position = 0;
         exchange_next_header_back(exchange, "Accept-Encoding", &position, &list);)
        while (list.data) {
            struct text item = text_split(&list, ',');
            if (text_is_any_case(text_trim(text_split(&item, ';')), "gzip"))
                return !item.data || !has_no_weight(item);
        }
    return false;
}

/* A reply in parts, as one gzip member. */
struct gzip_stream {
    struct reply_stream stream;
    struct reply_stream *source;
    struct gzip *gzip;
    struct buffer plain;
};

static bool next_part(struct reply_stream *stream, bool is_stopping, struct buffer *out,
                      bool *is_last) {
    struct gzip_stream *packer = (struct gzip_stream *)stream;
    struct error ignored;
    packer->plain.size = 0;
    const bool ok = packer->source->next(packer->source, is_stopping, &packer->plain, is_last);
    return !packer->plain.failed &&
           gzip_add(packer->gzip, buffer_text(&packer->plain), ok && *is_last, out, &ignored) && ok;
}

static void close_stream(struct reply_stream *stream) {
    struct gzip_stream *packer = (struct gzip_stream *)stream;
    packer->source->close(packer->source);
    buffer_free(&packer->plain);
    free(packer->gzip);
    free(packer);
}

static bool compress_stream(struct exchange *exchange, struct error *err) {
    struct gzip *gzip = gzip_create(err);
    struct gzip_stream *packer = gzip ? allocate(1, sizeof *packer, err) : NULL;
    if (!packer) {
        free(gzip);
        return false;
    }
    *packer = (struct gzip_stream){.stream = {.next = next_part,
                                              .close = close_stream,
                                              .item.priority = exchange->stream->item.priority},
                                   .source = exchange->stream,
                                   .gzip = gzip};
    exchange->stream = &packer->stream;
    return true;
}

static bool compress_whole(struct exchange *exchange, struct error *err) {
    struct buffer packed = {0};
    const bool ok = gzip_whole(buffer_text(&exchange->reply), &packed, err);
    if (ok) buffer_swap(&exchange->reply, &packed);
    buffer_free(&packed);
    return ok;
}

bool reply_compress(struct exchange *exchange) {
    if (!exchange->stream && exchange->reply.size < SMALLEST_GZIPPED_BYTES) return false;
    struct error ignored;
    exchange_add_header(exchange, "Vary", "Accept-Encoding");
    return accepts_gzip(exchange) &&
           (exchange->stream ? compress_stream : compress_whole)(exchange, &ignored);
}
