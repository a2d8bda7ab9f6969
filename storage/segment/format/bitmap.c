#include "storage/segment/format/bitmap.h"

void bitmap_encode(roaring_bitmap_t *bitmap, struct buffer *out) {
    roaring_bitmap_run_optimize(bitmap);
    char *room = buffer_reserve(out, roaring_bitmap_portable_size_in_bytes(bitmap));
    if (room) out->size += roaring_bitmap_portable_serialize(bitmap, room);
}

bool bitmap_read(const struct checked_file *file, uint64_t begin, uint64_t end,
                 roaring_bitmap_t **out, struct error *err) {
    struct text bytes;
    if (!checked_file_read(file, begin, end, &bytes, err)) return false;
    *out = roaring_bitmap_portable_deserialize_safe(bytes.data, bytes.size);
    /* CRoaring trusts a bitmap's contents, so one that is partly zeros must never be used. */
    if (checked_file_confirm(file, err))
        return *out || checked_file_damaged(file, "bad bitmap", err);
    bitmap_free(*out);
    *out = NULL;
    return false;
}

void bitmap_free(const roaring_bitmap_t *bitmap) {
    if (bitmap) roaring_bitmap_free(bitmap);
}
