#include "storage/segment/format/table.h"

#include "storage/model/tier.h"
#include "storage/segment/format/column_format_1.h"

enum { PAGE_WIDTHS_OFFSET = 20, CACHE_LINE_BYTES = 64 };

static unsigned measures_in_record(const struct table *table) {
    return table->is_format_1 ? MOST_MEASURES : table->measures;
}

static size_t record_offset(const struct table *table, uint32_t page) {
    return (size_t)page * (PAGE_WIDTHS_OFFSET + 2 * measures_in_record(table));
}

void table_parse(struct table *table, struct cursor *summary) {
    table->rows = cursor_bounded(summary, INT32_MAX);
    table->entries = cursor_bounded(summary, table->rows);
    table->blocks_offset = cursor_bounded(summary, UINT32_MAX);
    table->pages_offset = cursor_bounded(summary, UINT32_MAX);
    table->blocks = (uint32_t)divide_up(table->rows, BLOCK_VALUES);
    table->pages = (uint32_t)divide_up(table->entries, BLOCK_VALUES);
    table->block_offsets = cursor_take(summary, sizeof(uint32_t) * (table->blocks + 1));
    table->page_records = cursor_take(summary, record_offset(table, table->pages + 1));
}

struct page_record {
    uint32_t offset, first_row;
    struct ad_key first_key;
};

static struct page_record page_record(const struct table *table, uint32_t page) {
    const uint8_t *at = table->page_records + record_offset(table, page);
    return (struct page_record){
        load_u32(at), load_u32(at + 4), {load_u32(at + 8), load_u32(at + 12), load_u32(at + 16)}};
}

uint32_t table_find_page(const struct table *table, struct ad_key key) {
    uint32_t low = 0, high = table->pages;
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        *(ad_key_compare(page_record(table, middle).first_key, key) <= 0 ? &low : &high) = middle;
    }
    return low;
}

uint32_t table_first_row(const struct table *table, uint32_t page) {
    return page_record(table, page).first_row;
}

void table_page_accounts(const struct table *table, uint32_t page, uint32_t *first,
                         uint32_t *last) {
    *first = page_record(table, page).first_key.account;
    *last = page + 1 < table->pages ? page_record(table, page + 1).first_key.account : UINT32_MAX;
}

static uint64_t times_slots(uint64_t peak, unsigned slots) {
    return peak < SUM_OVERFLOWED / MOST_SLOTS ? peak * slots : UINT64_MAX;
}

uint64_t table_page_bound(const struct table *table, uint32_t page, unsigned measure,
                          unsigned slots) {
    if (measure >= table->measures) return 0;
    const uint8_t *widths =
        table->page_records + record_offset(table, page) + PAGE_WIDTHS_OFFSET + measure;
    return min_u64(low_bits(widths[0]),
                   times_slots(low_bits(widths[measures_in_record(table)]), slots));
}

VECTORISED void table_count_bounds(const struct table *table, uint32_t first_page,
                                   uint32_t end_page, unsigned measure, unsigned slots,
                                   uint32_t pages_by_width[65]) {
    enum { STEP = 256 };
    const struct table own = *table;
    for (uint32_t first = first_page; first < end_page; first += STEP) {
        const uint32_t count = min_u32(end_page - first, STEP);
        uint8_t widths[STEP];
        for (uint32_t i = 0; i < count; i++)
            widths[i] = (uint8_t)bit_width(table_page_bound(&own, first + i, measure, slots));
        for (uint32_t i = 0; i < count; i++) pages_by_width[widths[i]]++;
    }
}

static inline void parse_keys(const struct table *table, struct column *column, struct cursor *in,
                              unsigned count) {
    if (table->is_format_1)
        format_1_parse(column, in, count, FORMAT_1_KEYS);
    else
        column_parse(column, in, count);
}

static inline void parse_measures(const struct table *table, struct column *columns,
                                  struct cursor *in, unsigned count) {
    for (unsigned m = table->measures; m < MOST_MEASURES; m++)
        columns[m] = (struct column){.rows = (uint16_t)count};
    for (unsigned m = 0; m < table->measures; m++)
        if (table->is_format_1)
            format_1_parse(&columns[m], in, count, FORMAT_1_MEASURE);
        else
            column_parse(&columns[m], in, count);
}

void page_decode_sums(const struct directory_page *page, struct measure_range wanted,
                      struct limbs out[MOST_MEASURES]) {
    measures_decode(page->sums, wanted, page->sums_lack_counts ? &page->row_counts : NULL, out);
}

VECTORISED bool table_entry_bounds(const struct table *table, const struct directory_page *page,
                                   unsigned measure, unsigned slots, uint64_t *bounds,
                                   struct error *err) {
    struct cursor in = page->peaks;
    struct column columns[MOST_MEASURES];
    parse_measures(table, columns, &in, page->count);
    if (in.failed) return checked_file_damaged(table->file, "bad peaks", err);
    struct limbs limbs[MOST_MEASURES];
    uint64_t peaks[BLOCK_VALUES];
    column_decode_limbs(&columns[measure], &limbs[measure]);
    limbs_join(&limbs[measure], page->count, peaks);
    page_decode_sums(page, (struct measure_range){measure, measure + 1}, limbs);
    limbs_join(&limbs[measure], page->count, bounds);
    const uint64_t page_bound = table_page_bound(table, page->number, measure, slots);
    for (unsigned i = 0; i < page->count; i++)
        bounds[i] = min_u64(bounds[i], peaks[i] ? min_u64(times_slots(peaks[i], slots), page_bound)
                                                : page_bound);
    return true;
}

static bool read_columns(const struct table *table, uint64_t base, uint32_t begin, uint32_t end,
                         struct cursor *in, struct error *err) {
    struct text bytes;
    if (base + end + PACKED_OVERREAD > table->file->content.size)
        return checked_file_damaged(table->file, "bad offset", err);
    if (!checked_file_read(table->file, base + begin, base + end, &bytes, err)) return false;
    /* Each column's size leads to the next, so their cache misses wouldn't otherwise overlap
     * (bench: top_5min_not_us). A scan will want the bytes after them next (bench: full_scan). */
    for (size_t i = 0; i < 2 * bytes.size; i += CACHE_LINE_BYTES) prefetch(bytes.data + i);
    *in = cursor_over(bytes);
    return true;
}

/* Turns row counts into row numbers, and checks that they ascend to `end_row`. */
VECTORISED static bool number_rows(struct directory_page *page, const uint32_t *counts,
                                   uint32_t first_row, uint32_t end_row) {
    const unsigned count = page->count;
    uint32_t *starts = page->starts;
    kernels->running_sums(counts, count, starts);
    for (unsigned i = 0; i <= count; i++) starts[i] += first_row;
    unsigned descents = 0;
    for (unsigned i = 0; i < count; i++) descents |= starts[i] >= starts[i + 1];
    return !descents && starts[count] == end_row;
}

bool table_parse_page(const struct table *table, uint32_t number, struct directory_page *page,
                      struct error *err) {
    if (number >= table->pages)
        return checked_file_damaged(table->file, "too few directory pages", err);
    struct cursor in;
    if (!read_columns(table, table->pages_offset, page_record(table, number).offset,
                      page_record(table, number + 1).offset, &in, err))
        return false;
    page->number = number;
    page->count = min_u32(table->entries - number * BLOCK_VALUES, BLOCK_VALUES);
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        parse_keys(table, &page->columns[kind], &in, page->count);
    parse_keys(table, &page->row_counts, &in, page->count);
    page->sums_lack_counts = !table->is_format_1 && cursor_u8(&in);
    parse_measures(table, page->sums, &in, page->count);
    page->peaks = in;
    return !in.failed || checked_file_damaged(table->file, "bad directory page", err);
}

bool table_decode_page(const struct table *table, struct directory_page *page, unsigned kinds,
                       struct error *err) {
    uint32_t counts[BLOCK_ROOM];
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        if (kinds >> kind & 1) column_decode(&page->columns[kind], page->ids[kind]);
    column_decode(&page->row_counts, counts);
    const uint32_t end_row = table_first_row(table, page->number + 1);
    return (end_row <= table->rows &&
            number_rows(page, counts, table_first_row(table, page->number), end_row)) ||
           checked_file_damaged(table->file, "bad row counts", err);
}

bool table_read_page(const struct table *table, uint32_t number, struct directory_page *page,
                     struct error *err) {
    return table_parse_page(table, number, page, err) &&
           table_decode_page(table, page, ALL_ID_KINDS, err);
}

unsigned page_count_below(const struct directory_page *page, struct ad_key key) {
    unsigned low = 0, high = page->count;
    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (ad_key_compare(page_key(page, middle), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool table_read_block(const struct table *table, uint32_t number, struct block *block,
                      struct error *err) {
    const uint8_t *offsets = table->block_offsets + sizeof(uint32_t) * number;
    struct cursor in;
    if (!read_columns(table, table->blocks_offset, load_u32(offsets), load_u32(offsets + 4), &in,
                      err))
        return false;
    const unsigned rows = min_u32(table->rows - number * BLOCK_VALUES, BLOCK_VALUES);
    block->number = number;
    block->rows = rows;
    parse_keys(table, &block->slots, &in, rows);
    for (unsigned d = 0; d < table->stored_dimensions; d++)
        parse_keys(table, &block->dimensions[d], &in, rows);
    for (unsigned d = table->stored_dimensions; d < table->dimensions; d++)
        block->dimensions[d] = (struct column){.rows = (uint16_t)rows};
    parse_measures(table, block->measures, &in, rows);
    return !in.failed || checked_file_damaged(table->file, "bad block", err);
}
