#include "ingest/read/body.h"

#include "ingest/read/encoding.h"
#include "ingest/read/file_kind.h"
#include "ingest/read/gunzip.h"
#include "storage/base/numbers.h"

/* A gzip member ends with its size, in four bytes. */
size_t body_likely_size(struct text body) {
    enum { LARGEST_GZIP_RATIO = 1032 };
    if (!is_gzip(body) || body.size < 4) return body.size;
    const size_t stated = load_u32(body.data + body.size - 4);
    return max_u64(body.size, min_u64(stated, body.size * LARGEST_GZIP_RATIO));
}

static bool gunzip_all(struct text body, size_t limit, struct buffer *out, struct error *err) {
    if (!buffer_reserve(out, min_u64(body_likely_size(body), limit) + GUNZIP_STEP_BYTES))
        return error_nomem(err);
    struct gunzip gunzip = {0};
    const bool ok =
        gunzip_some(&gunzip, &body, out, limit + 1, err) &&
        (out->size <= limit ||
         error_set(err, ERR_BODY_TOO_LARGE,
                   "the body unpacks to more than %zu bytes; send it in parts", limit)) &&
        gunzip_check_end(&gunzip, err);
    gunzip_free(&gunzip);
    return ok;
}

bool body_unpack(struct text *body, const char *encoding, size_t limit, struct buffer *room,
                 struct error *err) {
    if (is_gzip(*body)) {
        if (!gunzip_all(*body, limit, room, err)) return false;
        *body = buffer_text(room);
    }
    struct transcoder transcoder = {0};
    if (!file_kind_check(*body, err) || !transcoder_open(&transcoder, encoding, *body, err))
        return false;
    if (!transcoder.encoding) return true;
    struct buffer utf8 = {0};
    const bool ok = transcoder_run(&transcoder, body, true, &utf8, err);
    transcoder_close(&transcoder);
    buffer_free(room);
    *room = utf8;
    *body = buffer_text(room);
    return ok;
}
