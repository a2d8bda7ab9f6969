#include "storage/base/compress.h"

#include <lz4.h>

enum { SMALLEST_WORTH_TRYING = 64, LARGEST_LZ4_RATIO = 255 };

static bool try_lz4(struct buffer *out, struct text plain, int acceleration) {
    if (plain.size < SMALLEST_WORTH_TRYING || plain.size > LZ4_MAX_INPUT_SIZE) return false;
    size_t start = out->size;
    buffer_add_varint(out, 2 * plain.size + 1);
    char *room = buffer_reserve(out, plain.size);
    int limit = (int)plain.size - 1;
    int size = room ? LZ4_compress_fast(plain.data, room, (int)plain.size, limit, acceleration) : 0;
    out->size = size > 0 ? out->size + (size_t)size : start;
    return size > 0;
}

static void compress(struct buffer *out, struct text plain, int acceleration) {
    if (try_lz4(out, plain, acceleration)) return;
    buffer_add_varint(out, 2 * plain.size);
    buffer_add_text(out, plain);
}

void compress_into(struct buffer *out, struct text plain) { compress(out, plain, 1); }

void compress_quickly_into(struct buffer *out, struct text plain) { compress(out, plain, 16); }

bool decompress_into(struct buffer *out, struct text stored, struct error *err) {
    struct cursor in = cursor_over(stored);
    uint64_t header = cursor_varint(&in), size = header / 2;
    struct text body = cursor_text(&in, cursor_left(&in));
    bool compressed = header % 2;
    bool plausible = compressed ? body.size < size && size <= LZ4_MAX_INPUT_SIZE &&
                                      size / LARGEST_LZ4_RATIO <= body.size
                                : size == body.size;
    if (in.failed || !plausible) return error_set(err, ERR_CORRUPT, "bad compressed size");
    out->size = 0;
    char *room = buffer_reserve(out, size);
    if (!room) return error_nomem(err);
    if (!compressed)
        memcpy(room, body.data, size);
    else if (LZ4_decompress_safe(body.data, room, (int)body.size, (int)size) != (int)size)
        return error_set(err, ERR_CORRUPT, "bad lz4 block");
    out->size = size;
    return true;
}
