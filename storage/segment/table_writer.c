#include "storage/segment/table_writer.h"

void table_writer_init(struct table_writer *writer, const struct rows *shape,
                       struct buffer *blocks) {
    writer->dimensions = shape->keys - KEY_DIMENSIONS;
    writer->measures = shape->measures;
    writer->blocks = blocks;
    writer->last_ad = UINT32_MAX;
}

static void add_page_record(struct table_writer *writer, uint32_t first_row, struct ad_key key) {
    const uint32_t record[] = {(uint32_t)writer->pages.size, first_row, key.account, key.campaign,
                               key.ad};
    _Static_assert(sizeof record + MOST_MEASURES == PAGE_RECORD_BYTES, "as table.h lays it out");
    buffer_add(&writer->page_records, record, sizeof record);
    for (unsigned m = 0; m < MOST_MEASURES; m++) {
        uint64_t all_bits = 0;
        for (unsigned i = 0; m < writer->measures && i < writer->page.count; i++)
            all_bits |= writer->sums[m][i];
        buffer_add_u8(&writer->page_records, (uint8_t)bit_width(all_bits));
    }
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
    for (unsigned m = 0; m < writer->measures; m++)
        measure_column_encode(&writer->pages, writer->sums[m], page->count);
    memset(writer->sums, 0, writer->measures * sizeof *writer->sums);
    writer->entries += page->count;
    page->count = 0;
}

/* Gives rows from `begin` on to the page's entries while it has room, and returns where it stopped.
 * Ads have few rows each, so no branch depends on where one ends (bench: ingest). */
static size_t fill_page(struct table_writer *writer, const struct rows *rows, size_t begin) {
    struct directory_page *page = &writer->page;
    const uint32_t *ads = rows->key[KEY_AD];
    const size_t limit = min_u64(rows->count, begin + BLOCK_VALUES);
    uint8_t entries[BLOCK_VALUES];
    uint32_t count = page->count, last_ad = writer->last_ad;
    size_t end = begin;
    for (; end < limit && count + (ads[end] != last_ad) <= BLOCK_VALUES; last_ad = ads[end++]) {
        for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
            page->ids[kind][count] = rows->key[KEY_ACCOUNT + kind][end];
        page->starts[count] = writer->rows + (uint32_t)end;
        count += ads[end] != last_ad;
        entries[end - begin] = (uint8_t)(count - 1);
    }
    for (unsigned m = 0; m < writer->measures; m++) {
        uint64_t *sums = writer->sums[m];
        for (size_t i = begin; i < end; i++)
            sums[entries[i - begin]] = sum_add(sums[entries[i - begin]], rows->measure[m][i]);
    }
    page->count = count;
    writer->last_ad = last_ad;
    return end;
}

static void add_entries(struct table_writer *writer, const struct rows *rows) {
    for (size_t begin = 0, end; begin < rows->count; begin = end) {
        end = fill_page(writer, rows, begin);
        if (end == begin) end_page(writer, writer->rows + (uint32_t)end);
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
    add_page_record(writer, writer->rows, (struct ad_key){0});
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
