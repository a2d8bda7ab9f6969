#include "ingest/read/gunzip.h"

#include "storage/base/numbers.h"

enum { GZIP_WINDOW_BITS = 16 + MAX_WBITS };

bool is_gzip(struct text bytes) { return text_skip(&bytes, "\x1f\x8b"); }

bool gunzip_some(struct gunzip *gunzip, struct text *in, struct buffer *out, size_t enough,
                 struct error *err) {
    z_stream *stream = &gunzip->stream;
    if (!gunzip->started && inflateInit2(stream, GZIP_WINDOW_BITS) != Z_OK) return error_nomem(err);
    gunzip->started = true;
    while (in->size && out->size < enough) {
        if (!gunzip->inside_member && in->data[0] == 0) {
            *in = text_after(*in, 1);
            continue;
        }
        stream->next_out = (Bytef *)buffer_reserve(out, GUNZIP_STEP_BYTES);
        if (!stream->next_out) return error_nomem(err);
        stream->avail_out = GUNZIP_STEP_BYTES;
        stream->next_in = (const Bytef *)in->data;
        stream->avail_in = (uInt)min_u64(in->size, GUNZIP_STEP_BYTES);
        const int status = inflate(stream, Z_NO_FLUSH);
        if (status == Z_MEM_ERROR) return error_nomem(err);
        if (status != Z_OK && status != Z_STREAM_END)
            return error_set(err, ERR_BAD_BODY, "the gzip data is broken: %s",
                             stream->msg ? stream->msg : "no progress");
        *in = text_between((const char *)stream->next_in, in->data + in->size);
        buffer_advance(out, (const char *)stream->next_out);
        gunzip->inside_member = status == Z_OK;
        if (status == Z_STREAM_END) inflateReset(stream);
    }
    return true;
}

bool gunzip_check_end(const struct gunzip *gunzip, struct error *err) {
    return !gunzip->inside_member || error_set(err, ERR_BAD_BODY, "the gzip data is cut short");
}

void gunzip_free(struct gunzip *gunzip) {
    if (gunzip->started) inflateEnd(&gunzip->stream);
}
