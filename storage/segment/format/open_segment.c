#include "storage/segment/format/open_segment.h"

static bool check_version(const struct sealed *file, struct error *err) {
    struct text header;
    if (!sealed_read(file, 0, 8, &header, err)) return false;
    if (memcmp(header.data, SEGMENT_MAGIC, 4) != 0)
        return sealed_damaged(file, "not a segment", err);
    uint32_t version = load_u32(header.data + 4);
    return version == SEGMENT_VERSION || error_version(err, file->name, version, SEGMENT_VERSION);
}

bool view_open(struct view *view, const char *name, struct text bytes, uint64_t seal,
               const struct schema *schema, struct error *err) {
    struct text summary;
    pthread_mutex_init(&view->keys_lock, NULL);
    if (!sealed_open(&view->file, name, bytes, seal, &summary, err) ||
        !check_version(&view->file, err))
        return false;
    struct cursor in = cursor_over(summary);
    struct table *table = &view->table;
    table->file = &view->file;
    table->dimensions = cursor_bounded(&in, MOST_DIMENSIONS);
    table->measures = cursor_bounded(&in, schema->measures.count);
    view->rollup = *table;
    table_parse(table, &in);
    table_parse(&view->rollup, &in);
    view->rolled_up_accounts = cursor_take(&in, sizeof(uint32_t) * view->rollup.entries);
    for (unsigned d = 0; d < table->dimensions; d++) {
        view->dictionaries[d] =
            (struct dictionary){.file = &view->file, .heap_bytes = &view->heap_bytes};
        if (!dictionary_open(&view->dictionaries[d], &in, err)) return false;
    }
    view->ads_offset = cursor_bounded(&in, UINT32_MAX);
    view->ads_size = cursor_bounded(&in, UINT32_MAX);
    if (in.failed || !table->entries || table->dimensions != schema->dimensions.count)
        return sealed_damaged(&view->file, "bad summary", err);
    return true;
}

void view_close(struct view *view) {
    for (unsigned d = 0; d < view->table.dimensions; d++) dictionary_close(&view->dictionaries[d]);
    bitmap_free(view->ads);
    free(view->keys);
    sealed_close(&view->file);
}

bool view_ads(struct view *view, const roaring_bitmap_t **ads, struct error *err) {
    if (view->ads_size && !view->ads) {
        roaring_bitmap_t *ours, *none = NULL;
        uint64_t end = (uint64_t)view->ads_offset + view->ads_size;
        if (!bitmap_read(&view->file, view->ads_offset, end, &ours, err)) return false;
        if (atomic_compare_exchange_strong(&view->ads, &none, ours))
            view->heap_bytes += view->ads_size;
        else
            bitmap_free(ours);
    }
    *ads = view->ads;
    return true;
}
