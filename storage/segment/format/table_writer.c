#include "storage/segment/format/table_writer.h"

void table_writer_init(struct table_writer *writer, const struct rows *shape,
                       struct buffer *blocks) {
    writer->dimensions = shape->keys - KEY_DIMENSIONS;
    writer->measures = shape->measures;
    writer->blocks = blocks;
    writer->last_key.ad = UINT32_MAX;
}

static void add_widths(struct table_writer *writer, uint64_t columns[MOST_MEASURES][BLOCK_VALUES]) {
    for (unsigned m = 0; m < writer->measures; m++) {
        uint64_t all_bits = 0;
        for (unsigned i = 0; i < writer->page.count; i++) all_bits |= columns[m][i];
        buffer_add_u8(&writer->page_records, (uint8_t)bit_width(all_bits));
    }
}

static void add_page_record(struct table_writer *writer, uint32_t first_row, struct ad_key key) {
    const uint32_t record[] = {(uint32_t)writer->pages.size, first_row, key.account, key.campaign,
                               key.ad};
    buffer_add(&writer->page_records, record, sizeof record);
    add_widths(writer, writer->sums);
    add_widths(writer, writer->peaks);
}

/* A peak helps to rule an ad out only if it is well below a sum that is large. */
static void add_peaks(struct table_writer *writer, unsigned measure) {
    enum { SMALLEST_SUM = 64 };
    uint64_t *peaks = writer->peaks[measure];
    const uint64_t *sums = writer->sums[measure];
    for (unsigned i = 0; i < writer->page.count; i++)
        peaks[i] = sums[i] >= SMALLEST_SUM && peaks[i] <= sums[i] / 2 ? peaks[i] : 0;
    column_encode_measure(&writer->pages, peaks, writer->page.count);
}

/* Rows with no click, as of impressions alone, make the row count a poor guess at the clicks. */
static void add_counts_and_sums(struct table_writer *writer) {
    const struct directory_page *page = &writer->page;
    uint32_t counts[BLOCK_VALUES];
    uint64_t wide_counts[BLOCK_VALUES];
    bool lack_counts = true;
    for (unsigned i = 0; i < page->count; i++) {
        wide_counts[i] = counts[i] = page->starts[i + 1] - page->starts[i];
        lack_counts &=
            writer->sums[MEASURE_VALID][i] + writer->sums[MEASURE_INVALID][i] >= counts[i];
    }
    column_encode_measure(&writer->pages, wide_counts, page->count);
    buffer_add_u8(&writer->pages, lack_counts);
    measures_encode(&writer->pages, writer->sums, writer->measures, page->count,
                    lack_counts ? counts : NULL);
}

static void end_page(struct table_writer *writer, uint32_t end_row) {
    struct directory_page *page = &writer->page;
    if (!page->count) return;
    add_page_record(writer, page->starts[0], page_key(page, 0));
    page->starts[page->count] = end_row;
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        column_encode_keys(&writer->pages, page->ids[kind], page->count);
    add_counts_and_sums(writer);
    for (unsigned m = 0; m < writer->measures; m++) add_peaks(writer, m);
    writer->entries += page->count;
    page->count = 0;
}

/* What a row is to the one before it. The masks are all ones or all zeros. */
struct row_place {
    uint8_t entry;
    int8_t same_entry, same_slot;
};

static void add_sums(struct table_writer *writer, unsigned measure, const uint64_t *values,
                     const struct row_place *places, size_t count) {
    struct running_sums running = writer->running[measure];
    for (size_t i = 0; i < count; i++) {
        running.sum = sum_add(running.sum & (uint64_t)places[i].same_entry, values[i]);
        running.in_slot = sum_add(running.in_slot & (uint64_t)places[i].same_slot, values[i]);
        running.peak = max_u64(running.peak & (uint64_t)places[i].same_entry, running.in_slot);
        writer->sums[measure][places[i].entry] = running.sum;
        writer->peaks[measure][places[i].entry] = running.peak;
    }
    writer->running[measure] = running;
}

/* Gives rows from `begin` on to the page's entries while it has room, and returns where it stopped.
 * Ads have few rows each, so no branch depends on where one ends (bench: ingest). */
static size_t fill_page(struct table_writer *writer, const struct rows *rows, size_t begin) {
    struct directory_page *page = &writer->page;
    const uint32_t *slots = rows->key[KEY_SLOT];
    const size_t limit = min_u64(rows->count, begin + BLOCK_VALUES);
    struct row_place places[BLOCK_VALUES];
    struct ad_key last = writer->last_key;
    uint32_t count = page->count, last_slot = writer->last_slot;
    size_t end = begin;
    for (; end < limit; end++) {
        const struct ad_key key = rows_ad_key(rows, end);
        const int same_key =
            !((key.account ^ last.account) | (key.campaign ^ last.campaign) | (key.ad ^ last.ad));
        if (count + !same_key > BLOCK_VALUES) break;
        page->ids[ID_ACCOUNT][count] = key.account;
        page->ids[ID_CAMPAIGN][count] = key.campaign;
        page->ids[ID_AD][count] = key.ad;
        page->starts[count] = writer->rows + (uint32_t)end;
        count += !same_key;
        places[end - begin] = (struct row_place){(uint8_t)(count - 1), (int8_t)-same_key,
                                                 (int8_t) - (same_key & (slots[end] == last_slot))};
        last = key;
        last_slot = slots[end];
    }
    for (unsigned m = 0; m < writer->measures; m++)
        add_sums(writer, m, rows->measure[m] + begin, places, end - begin);
    page->count = count;
    writer->last_key = last;
    writer->last_slot = last_slot;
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
        column_encode_keys(writer->blocks, writer->keys[k], rows);
    measures_encode(writer->blocks, writer->values, writer->measures, rows, NULL);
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

bool table_writer_finish(struct table_writer *writer, struct checked_writer *output,
                         struct buffer *summary, struct error *err) {
    end_page(writer, writer->rows);
    add_page_record(writer, writer->rows, (struct ad_key){0});
    buffer_add_varint(summary, writer->rows);
    buffer_add_varint(summary, writer->entries);
    buffer_add_varint(summary, checked_writer_offset(output) - writer->block_bytes);
    buffer_add_varint(summary, checked_writer_offset(output));
    buffer_add_text(summary, buffer_text(&writer->block_offsets));
    buffer_add_text(summary, buffer_text(&writer->page_records));
    buffer_add_text(&output->pending, buffer_text(&writer->pages));
    return buffer_check(writer->blocks, err) && buffer_check(&writer->block_offsets, err) &&
           buffer_check(&writer->pages, err) && buffer_check(&writer->page_records, err);
}

void table_writer_free(struct table_writer *writer) {
    buffer_free(&writer->block_offsets);
    buffer_free(&writer->pages);
    buffer_free(&writer->page_records);
}
