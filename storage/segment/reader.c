#include "storage/segment/reader.h"

#include "storage/base/time/clock.h"

/* Longer than the other inputs of a failed job are left, so that they go on without this one. */
enum { DAMAGE_SHUN_MS = 3600000 };

static bool open_and_verify(struct reader *reader, struct segment *segment, struct error *err) {
    if (!segment_open(segment, &reader->opened, err)) return false;
    reader->segment = segment;
    /* These rows will get new checksums, so a check that was made long ago isn't enough. */
    const bool ok = checked_file_verify(&reader->opened->file, err) &&
                    table_read_page(&reader->opened->table, 0, &reader->page, err);
    return segment_confirm(reader->opened, ok, err);
}

bool reader_open(struct reader *reader, struct segment *segment, struct error *err) {
    if (open_and_verify(reader, segment, err)) return true;
    if (err->code == ERR_CORRUPT) {
        segment->is_damaged = true;
        segment->shunned_until_ms = clock_steady_ms() + DAMAGE_SHUN_MS;
    }
    return false;
}

void reader_close(struct reader *reader) {
    if (reader->segment) segment_unpin(reader->opened);
}

static bool fill_ad_keys(struct reader *reader, uint32_t first_row, struct rows *out,
                         struct error *err) {
    struct directory_page *page = &reader->page;
    for (uint32_t i = 0; i < out->count; i++) {
        reader->entry += first_row + i >= page->starts[reader->entry + 1];
        if (reader->entry == page->count) {
            if (!table_read_page(&reader->opened->table, page->number + 1, page, err)) return false;
            reader->entry = 0;
        }
        out->key[KEY_PARTITION][i] = reader->segment->info.partition;
        out->key[KEY_ACCOUNT][i] = page->ids[ID_ACCOUNT][reader->entry];
        out->key[KEY_CAMPAIGN][i] = page->ids[ID_CAMPAIGN][reader->entry];
        out->key[KEY_AD][i] = page->ids[ID_AD][reader->entry];
    }
    return true;
}

/* False if a value reaches `limit`. */
static bool decode_below(const struct column *column, uint32_t limit, uint32_t *out) {
    const unsigned count = column->rows;
    unsigned too_large = 0;
    column_decode(column, out);
    for (unsigned i = 0; i < count; i++) too_large |= out[i] >= limit;
    return !too_large;
}

static bool decode_block(struct reader *reader, struct rows *rows, struct error *err) {
    const struct open_segment *opened = reader->opened;
    struct block block;
    if (!rows_reserve(rows, BLOCK_ROOM, err) ||
        !table_read_block(&opened->table, reader->next_block++, &block, err))
        return false;
    struct rows out = rows_slice(rows, rows->count, rows->count + block.rows);
    bool sound =
        decode_below(&block.slots, partition_slots(reader->segment->info.tier), out.key[KEY_SLOT]);
    for (unsigned d = 0; d < opened->table.dimensions; d++)
        sound &= decode_below(&block.dimensions[d], opened->dictionaries[d].count,
                              out.key[KEY_DIMENSIONS + d]);
    if (!sound) return checked_file_damaged(&opened->file, "bad code", err);
    struct limbs limbs[MOST_MEASURES];
    if (rows->measures)
        measures_decode(block.measures, (struct measure_range){0, rows->measures}, NULL, limbs);
    for (unsigned m = 0; m < rows->measures; m++) limbs_join(&limbs[m], block.rows, out.measure[m]);
    rows->count += block.rows;
    return fill_ad_keys(reader, block.number * BLOCK_VALUES, &out, err);
}

bool reader_next(struct reader *reader, struct rows *rows, struct error *err) {
    return segment_confirm(reader->opened, decode_block(reader, rows, err), err);
}
