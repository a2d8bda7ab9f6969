#include "storage/base/gzip.h"

#include "storage/base/numbers.h"

#include <isa-l/igzip_lib.h>

enum { STEP_BYTES = 1 << 20, SPARE_BYTES = 1024 };

struct gzip {
    struct isal_zstream stream;
    uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
};

struct gzip *gzip_create(struct error *err) {
    struct gzip *gzip = allocate(1, sizeof *gzip, err);
    if (!gzip) return NULL;
    isal_deflate_init(&gzip->stream);
    gzip->stream.gzip_flag = IGZIP_GZIP;
    gzip->stream.level = 1;
    gzip->stream.level_buf = gzip->tables;
    gzip->stream.level_buf_size = sizeof gzip->tables;
    return gzip;
}

bool gzip_add(struct gzip *gzip, struct text plain, bool is_last, struct buffer *out,
              struct error *err) {
    struct isal_zstream *stream = &gzip->stream;
    do {
        const size_t size = min_u64(plain.size, STEP_BYTES);
        const bool is_rest = size == plain.size;
        stream->next_in = (uint8_t *)plain.data;
        stream->avail_in = (uint32_t)size;
        stream->end_of_stream = is_rest && is_last;
        stream->flush = is_rest && !is_last ? SYNC_FLUSH : NO_FLUSH;
        stream->avail_out = (uint32_t)(size + SPARE_BYTES);
        stream->next_out = (uint8_t *)buffer_reserve(out, stream->avail_out);
        if (!stream->next_out) return error_nomem(err);
        const int failure = isal_deflate(stream);
        if (failure) return error_set(err, ERR_IO, "ISA-L could not compress: error %d", failure);
        plain = text_after(plain, size - stream->avail_in);
        buffer_advance(out, (const char *)stream->next_out);
    } while (is_last ? stream->internal_state.state != ZSTATE_END
                     : plain.size || !stream->avail_out);
    return true;
}

bool gzip_whole(struct text plain, struct buffer *out, struct error *err) {
    struct gzip *gzip = gzip_create(err);
    const bool ok = gzip && gzip_add(gzip, plain, true, out, err);
    free(gzip);
    return ok;
}
