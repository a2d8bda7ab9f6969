#include "ingest/read/body.h"

#include "ingest/read/encoding.h"
#include "ingest/read/gunzip.h"
#include "storage/base/numbers.h"

bool body_check_kind(struct text start, struct error *err) {
    static const struct {
        const char *magic, *name;
    } kinds[] = {
        {"PK\x03\x04", "a zip file or an Excel workbook"},
        {"\xD0\xCF\x11\xE0", "an Excel workbook"},
        {"PAR1\x15", "Parquet"},
        {"Obj\x01", "Avro"},
        {"\x28\xB5\x2F\xFD", "compressed with zstd"},
        {"\x78\x9C", "compressed with deflate"},
        {"\xFD"
         "7zXZ",
         "compressed with xz"},
        {"BZh91AY", "compressed with bzip2"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_skip(&start, kinds[i].magic))
            return error_set(err, ERR_BAD_BODY, "this is %s; send CSV or JSON, plain or gzipped",
                             kinds[i].name);
    return true;
}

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
    if (!body_check_kind(*body, err) || !transcoder_open(&transcoder, encoding, *body, err))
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
