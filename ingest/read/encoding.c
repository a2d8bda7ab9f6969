#include "ingest/read/encoding.h"

#include "storage/base/numbers.h"

#include <errno.h>
#include <strings.h>

static const char *sniff_utf16(struct text start) {
    if (text_starts_with(start, "\xFF\xFE")) return "UTF-16LE";
    if (text_starts_with(start, "\xFE\xFF")) return "UTF-16BE";
    if (start.size < ENCODING_SNIFF_BYTES) return NULL;
    const char *bytes = start.data;
    if (bytes[0] && !bytes[1] && bytes[2] && !bytes[3]) return "UTF-16LE";
    return !bytes[0] && bytes[1] && !bytes[2] && bytes[3] ? "UTF-16BE" : NULL;
}

/* A suffix such as //IGNORE would have iconv drop bytes in silence. */
bool transcoder_open(struct transcoder *transcoder, const char *encoding, struct text start,
                     struct error *err) {
    if (!encoding) encoding = sniff_utf16(start);
    if (!encoding) return true;
    const bool is_name = !strchr(encoding, '/');
    if (is_name) transcoder->converter = iconv_open("UTF-8", encoding);
    if (!is_name || (intptr_t)transcoder->converter == -1)
        return error_set(err, ERR_INVALID,
                         "\"%.100s\" is not an encoding such as windows-1252; iconv -l lists them",
                         encoding);
    transcoder->encoding = encoding;
    return true;
}

bool encoding_check(const char *encoding, struct error *err) {
    struct transcoder transcoder = {0};
    const bool ok = transcoder_open(&transcoder, encoding, TEXT(""), err);
    transcoder_close(&transcoder);
    return ok;
}

bool transcoder_run(struct transcoder *transcoder, struct text *in, bool is_last,
                    struct buffer *out, struct error *err) {
    enum { SPARE_BYTES = 64 };
    const size_t unit = strncasecmp(transcoder->encoding, "UTF-16", 6) == 0 ? 2 : 1;
    for (int failure = 0; in->size && failure != EINVAL;) {
        size_t room = in->size + SPARE_BYTES;
        char *at = buffer_reserve(out, room);
        if (!at) return error_nomem(err);
        const size_t result =
            iconv(transcoder->converter, (char **)&in->data, &in->size, &at, &room);
        failure = result == (size_t)-1 ? errno : 0;
        buffer_advance(out, at);
        if (failure != EILSEQ) continue;
        buffer_add_u8(out, 0xFF);
        *in = text_after(*in, min_u64(unit, in->size));
    }
    /* Some converters hold a letter back, in case an accent follows. */
    char *at = is_last ? buffer_reserve(out, SPARE_BYTES) : NULL;
    if (at) {
        iconv(transcoder->converter, NULL, NULL, &at, &(size_t){SPARE_BYTES});
        buffer_advance(out, at);
    }
    return buffer_check(out, err) && (!is_last || !in->size ||
                                      error_set(err, ERR_BAD_BODY, "the %.100s text is cut short",
                                                unit == 2 ? "UTF-16" : transcoder->encoding));
}

void transcoder_close(struct transcoder *transcoder) {
    if (transcoder->encoding) iconv_close(transcoder->converter);
    transcoder->encoding = NULL;
}
