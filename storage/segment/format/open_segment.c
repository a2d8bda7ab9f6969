#include "storage/segment/format/open_segment.h"

static bool read_version(const struct checked_file *file, bool *is_format_1, struct error *err) {
    struct text header;
    if (!checked_file_read(file, 0, 8, &header, err)) return false;
    const bool has_magic = memcmp(header.data, SEGMENT_MAGIC, 4) == 0;
    const uint32_t version = load_u32(header.data + 4);
    if (!checked_file_confirm(file, err)) return false;
    if (!has_magic) return checked_file_damaged(file, "not a segment", err);
    *is_format_1 = version == 1;
    return *is_format_1 || version == SEGMENT_VERSION ||
           error_version(err, file->name, version, SEGMENT_VERSION);
}

bool open_segment_init(struct open_segment *opened, const struct checked_file_options *file,
                       const struct schema *schema, struct error *err) {
    pthread_mutex_init(&opened->keys_lock, NULL);
    if (!checked_file_open(&opened->file, file, err) ||
        !read_version(&opened->file, &opened->table.is_format_1, err))
        return false;
    opened->heap_bytes = opened->file.heap_bytes;
    struct cursor in = cursor_over(opened->file.summary);
    struct table *table = &opened->table;
    table->file = &opened->file;
    table->dimensions = schema->dimensions.count;
    table->stored_dimensions = cursor_bounded(&in, table->dimensions);
    table->measures = cursor_bounded(&in, schema->measures.count);
    opened->rollup = *table;
    table_parse(table, &in);
    table_parse(&opened->rollup, &in);
    opened->rolled_up_accounts = cursor_take(&in, sizeof(uint32_t) * opened->rollup.entries);
    for (unsigned d = 0; d < table->dimensions; d++) {
        struct dictionary *dictionary = &opened->dictionaries[d];
        *dictionary = (struct dictionary){.file = &opened->file, .heap_bytes = &opened->heap_bytes};
        if (d < table->stored_dimensions ? !dictionary_open(dictionary, &in, err)
                                         : !dictionary_open_unknown(dictionary, err))
            return false;
    }
    opened->ads_offset = cursor_bounded(&in, UINT32_MAX);
    opened->ads_size = cursor_bounded(&in, UINT32_MAX);
    if (in.failed || !table->entries)
        return checked_file_damaged(&opened->file, "bad summary", err);
    return true;
}

void open_segment_free(struct open_segment *opened) {
    for (unsigned d = 0; d < opened->table.dimensions; d++)
        dictionary_close(&opened->dictionaries[d]);
    bitmap_free(opened->ads);
    free(opened->keys);
    checked_file_close(&opened->file);
}

uint32_t open_segment_rolled_up_below(const struct open_segment *opened, uint32_t account) {
    uint32_t low = 0, high = opened->rollup.entries;
    while (low < high) {
        const uint32_t middle = (low + high) / 2;
        if (open_segment_rolled_up_account(opened, middle) < account)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool open_segment_ads(struct open_segment *opened, const roaring_bitmap_t **ads,
                      struct error *err) {
    if (opened->ads_size && !opened->ads) {
        roaring_bitmap_t *ours, *none = NULL;
        uint64_t end = (uint64_t)opened->ads_offset + opened->ads_size;
        if (!bitmap_read(&opened->file, opened->ads_offset, end, &ours, err)) return false;
        if (atomic_compare_exchange_strong(&opened->ads, &none, ours))
            opened->heap_bytes += opened->ads_size;
        else
            bitmap_free(ours);
    }
    *ads = opened->ads;
    return true;
}
