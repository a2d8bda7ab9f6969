#include "ingest/read/decoder.h"

#include "ingest/read/file_kind.h"

enum { SNIFFED_BYTES = 8 };

bool decoder_is_idle(const struct decoder *decoder) {
    return decoder->knows_encoding && !decoder->is_gzip && !decoder->transcoder.encoding;
}

static bool unpack(struct decoder *decoder, bool ended, struct buffer *out, size_t enough,
                   struct error *err) {
    struct text rest = buffer_text(&decoder->raw);
    if (!decoder->knows_packing && rest.size < 2 && !ended) return true;
    if (!decoder->knows_packing) decoder->is_gzip = is_gzip(rest);
    decoder->knows_packing = true;
    if (!decoder->is_gzip) {
        buffer_add_text(out, rest);
        rest.size = 0;
    } else if (!gunzip_some(&decoder->gunzip, &rest, out, enough, err)) {
        return false;
    }
    buffer_consume(&decoder->raw, decoder->raw.size - rest.size);
    return buffer_check(out, err) &&
           (!ended || rest.size || gunzip_check_end(&decoder->gunzip, err));
}

static bool decode(struct decoder *decoder, bool ended, struct buffer *out, struct error *err) {
    struct text rest = buffer_text(&decoder->unpacked);
    if (!decoder->knows_encoding) {
        /* A short row from a slow pipe goes on at once. Only a zip file needs a longer look. */
        const size_t enough = text_starts_with(rest, "PK\x03") ? FILE_KIND_BYTES : SNIFFED_BYTES;
        if (rest.size < enough && !ended) return true;
        if (!file_kind_check(rest, err) ||
            !transcoder_open(&decoder->transcoder, decoder->encoding, rest, err))
            return false;
        decoder->knows_encoding = true;
    }
    if (!decoder->transcoder.encoding) {
        buffer_add_text(out, rest);
        rest.size = 0;
    } else if (!transcoder_run(&decoder->transcoder, &rest, ended, out, err)) {
        return false;
    }
    buffer_consume(&decoder->unpacked, decoder->unpacked.size - rest.size);
    return buffer_check(out, err);
}

bool decoder_run(struct decoder *decoder, bool ended, struct buffer *out, size_t enough,
                 struct error *err) {
    enum { STEP_BYTES = 1 << 20 };
    do {
        if (decoder->knows_encoding && !decoder->transcoder.encoding)
            return unpack(decoder, ended, out, enough, err);
        if (!unpack(decoder, ended, &decoder->unpacked, STEP_BYTES, err) ||
            !decode(decoder, ended && !decoder->raw.size, out, err))
            return false;
    } while (decoder->knows_packing && decoder->raw.size && out->size < enough);
    return true;
}

void decoder_free(struct decoder *decoder) {
    buffer_free(&decoder->raw);
    buffer_free(&decoder->unpacked);
    gunzip_free(&decoder->gunzip);
    transcoder_close(&decoder->transcoder);
}
