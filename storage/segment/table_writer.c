#include "storage/segment/table_writer.h"

void table_writer_init(struct table_writer *writer, const struct rows *shape,
                       struct buffer *blocks) {
    writer->dimensions = shape->keys - KEY_DIMENSIONS;
    writer->measures = shape->measures;
    writer->blocks = blocks;
}

static void add_page_record(struct table_writer *writer, uint32_t first_row, struct ad_key key) {
    const uint32_t record[] = {(uint32_t)writer->pages.size, first_row, key.account, key.campaign,
                               key.ad};
    _Static_assert(sizeof record == PAGE_RECORD_BYTES, "as table.h lays it out");
    buffer_add(&writer->page_records, record, sizeof record);
}

static void end_page(struct table_writer *writer, uint32_t end_row) {
    struct directory_page *page = &writer->page;
    if (!page->count) return;
    add_page_record(writer, page->starts[0], page_key(page, 0));
    page->starts[page->count] = end_row;
    uint32_t counts[BLOCK_VALUES];
    for (unsigned i = 0; i < page->count; i++) counts[i] = page->starts[i + 1] - page->starts[i];
    const uint32_t *const columns[] = {page->ids[ID_ACCOUNT], page->ids[ID_CAMPAIGN],
                                       page->ids[ID_AD], counts};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        column_encode(&writer->pages, columns[i], page->count);
    writer->entries += page->count;
    page->count = 0;
}

static void add_entries(struct table_writer *writer, const struct rows *rows) {
    struct directory_page *page = &writer->page;
    for (size_t i = 0; i < rows->count; i++) {
        const struct ad_key key = rows_ad_key(rows, i);
        const uint32_t row = writer->rows + (uint32_t)i;
        if (row > 0 && ad_key_compare(key, writer->last_key) == 0) continue;
        if (page->count == BLOCK_VALUES) end_page(writer, row);
        page->ids[ID_ACCOUNT][page->count] = key.account;
        page->ids[ID_CAMPAIGN][page->count] = key.campaign;
        page->ids[ID_AD][page->count] = key.ad;
        page->starts[page->count++] = row;
        writer->last_key = key;
    }
}

static void end_block(struct table_writer *writer, unsigned rows) {
    const size_t before = writer->blocks->size;
    for (unsigned k = 0; k <= writer->dimensions; k++)
        column_encode(writer->blocks, writer->keys[k], rows);
    for (unsigned m = 0; m < writer->measures; m++)
        measure_column_encode(writer->blocks, writer->values[m], rows);
    buffer_add_u32(&writer->block_offsets, writer->block_bytes);
    writer->block_bytes += (uint32_t)(writer->blocks->size - before);
}

void table_writer_add(struct table_writer *writer, const struct rows *rows) {
    add_entries(writer, rows);
    for (size_t done = 0; done < rows->count;) {
        const size_t filled = writer->rows % BLOCK_VALUES;
        const size_t count = min_u64(rows->count - done, BLOCK_VALUES - filled);
        for (unsigned k = 0; k <= writer->dimensions; k++)
            memcpy(writer->keys[k] + filled, rows->key[KEY_SLOT + k] + done,
                   count * sizeof(uint32_t));
        for (unsigned m = 0; m < writer->measures; m++)
            memcpy(writer->values[m] + filled, rows->measure[m] + done, count * sizeof(uint64_t));
        done += count;
        writer->rows += (uint32_t)count;
        if (filled + count == BLOCK_VALUES) end_block(writer, BLOCK_VALUES);
    }
}

void table_writer_end_blocks(struct table_writer *writer) {
    if (writer->rows % BLOCK_VALUES) end_block(writer, writer->rows % BLOCK_VALUES);
    buffer_add_u32(&writer->block_offsets, writer->block_bytes);
}

bool table_writer_finish(struct table_writer *writer, struct sealer *sealer, struct buffer *summary,
                         struct error *err) {
    end_page(writer, writer->rows);
    add_page_record(writer, writer->rows, writer->last_key);
    buffer_add_varint(summary, writer->rows);
    buffer_add_varint(summary, writer->entries);
    buffer_add_varint(summary, sealer_offset(sealer) - writer->block_bytes);
    buffer_add_varint(summary, sealer_offset(sealer));
    buffer_add_text(summary, buffer_text(&writer->block_offsets));
    buffer_add_text(summary, buffer_text(&writer->page_records));
    buffer_add_text(&sealer->pending, buffer_text(&writer->pages));
    return buffer_check(writer->blocks, err) && buffer_check(&writer->block_offsets, err) &&
           buffer_check(&writer->pages, err) && buffer_check(&writer->page_records, err);
}

void table_writer_free(struct table_writer *writer) {
    buffer_free(&writer->block_offsets);
    buffer_free(&writer->pages);
    buffer_free(&writer->page_records);
}
