#include "storage/segment/builder.h"

#include "storage/base/time/clock.h"
#include "storage/segment/format/account_rollup.h"

struct builder {
    struct segment_files *files;
    struct segment_info info;
    struct checked_writer output;
    struct table_writer table;
    struct account_rollup rollup;
    struct dictionary_writer dictionaries[MOST_DIMENSIONS];
    LIST(uint32_t) ads;
};

bool builder_start(const struct build_options *options, struct builder **out, struct error *err) {
    struct builder *builder = allocate(1, sizeof *builder, err);
    if (!builder) return false;
    builder->files = options->files;
    builder->info = (struct segment_info){.tier = options->tier, .partition = options->partition};
    const struct rows shape = rows_for(segment_files_schema(options->files));
    table_writer_init(&builder->table, &shape, &builder->output.pending);
    account_rollup_init(&builder->rollup, &shape, partition_slots(options->tier), options->values);
    buffer_add_string(&builder->output.pending, SEGMENT_MAGIC);
    buffer_add_u32(&builder->output.pending, SEGMENT_VERSION);

    bool ok = options->in_memory || segment_files_create(options->files, &builder->output.file,
                                                         &builder->info.number, err);
    for (unsigned d = 0; ok && d < builder->table.dimensions; d++)
        ok = dictionary_writer_init(&builder->dictionaries[d], &options->values[d], err);
    if (!ok) {
        builder_free(builder);
        return false;
    }
    *out = builder;
    return true;
}

static bool note_ads_and_slots(struct builder *builder, const struct rows *rows,
                               struct error *err) {
    if (!list_reserve(&builder->ads, rows->count, err)) return false;
    const uint32_t *ads = rows->key[KEY_AD], *slots = rows->key[KEY_SLOT];
    uint32_t *noted = builder->ads.items;
    size_t count = builder->ads.count;
    uint64_t slot_bits = 0;
    for (size_t i = 0; i < rows->count; i++) {
        noted[count] = ads[i];
        count += i == 0 || ads[i] != ads[i - 1];
        slot_bits |= UINT64_C(1) << slots[i] % MOST_SLOTS;
    }
    builder->ads.count = count;
    builder->info.slots |= slot_bits;
    return true;
}

bool builder_add(struct builder *builder, const struct rows *rows, struct error *err) {
    if (!note_ads_and_slots(builder, rows, err)) return false;
    for (unsigned d = 0; d < builder->table.dimensions; d++)
        dictionary_writer_note(&builder->dictionaries[d], builder->table.rows,
                               rows->key[KEY_DIMENSIONS + d], rows->count);
    table_writer_add(&builder->table, rows);
    return account_rollup_add(&builder->rollup, rows, err) &&
           checked_writer_spill(&builder->output, err);
}

/* CRoaring is quick only when values come in order, which a plain bitset puts them in. */
static bool add_in_order(roaring_bitmap_t *bitmap, uint32_t *values, size_t count,
                         struct error *err) {
    uint32_t largest = 0;
    for (size_t i = 0; i < count; i++) largest = max_u32(largest, values[i]);
    uint64_t *words = allocate(largest / 64 + 1, sizeof *words, err);
    if (!words) return false;
    for (size_t i = 0; i < count; i++) words[values[i] / 64] |= UINT64_C(1) << values[i] % 64;
    count = 0;
    for (uint32_t w = 0; w <= largest / 64; w++)
        for (uint64_t word = words[w]; word; word &= word - 1)
            values[count++] = 64 * w + (uint32_t)__builtin_ctzll(word);
    free(words);
    roaring_bitmap_add_many(bitmap, count, values);
    return true;
}

static bool write_ads(struct builder *builder, struct buffer *summary, struct error *err) {
    const uint32_t offset = checked_writer_offset(&builder->output);
    if (builder->table.entries > BLOCK_VALUES) {
        roaring_bitmap_t *ads = roaring_bitmap_create();
        if (!ads) return error_nomem(err);
        bool ok = add_in_order(ads, builder->ads.items, builder->ads.count, err);
        if (ok) bitmap_encode(ads, &builder->output.pending);
        bitmap_free(ads);
        if (!ok) return false;
    }
    buffer_add_varint(summary, offset);
    buffer_add_varint(summary, checked_writer_offset(&builder->output) - offset);
    return true;
}

static bool write_ending(struct builder *builder, struct buffer *summary, struct error *err) {
    static const char zeros[PACKED_OVERREAD];
    struct checked_writer *output = &builder->output;
    buffer_add_varint(summary, builder->table.dimensions);
    buffer_add_varint(summary, builder->table.measures);
    table_writer_end_blocks(&builder->table);
    if (!table_writer_finish(&builder->table, output, summary, err) ||
        !account_rollup_finish(&builder->rollup, output, summary, err))
        return false;
    for (unsigned d = 0; d < builder->table.dimensions; d++)
        if (!dictionary_writer_finish(&builder->dictionaries[d], output, summary, err))
            return false;
    if (!write_ads(builder, summary, err) || !buffer_check(summary, err)) return false;
    buffer_add(&output->pending, zeros, sizeof zeros);
    const uint32_t summary_offset = checked_writer_offset(output);
    buffer_add_text(&output->pending, buffer_text(summary));
    if (segment_files_would_inline(builder->files, checked_writer_offset(output)))
        file_discard(&output->file);
    return checked_writer_finish(output, summary_offset, &builder->info.file_checksum, err);
}

static bool make_segment(struct builder *builder, struct segment **out, struct error *err) {
    struct segment_info *info = &builder->info;
    struct checked_writer *output = &builder->output;
    info->rows = builder->table.rows;
    info->bytes = checked_writer_offset(output);
    if (output->file.fs) return segment_in_file(builder->files, info, out, err);
    if (!info->number) return segment_in_memory(builder->files, info, &output->pending, out, err);
    return segment_inline(builder->files, info, buffer_text(&output->pending).data, out, err);
}

bool builder_finish(struct builder *builder, struct segment **out, struct error *err) {
    *out = NULL;
    if (!builder->table.rows) return true;
    struct buffer summary = {0};
    bool written = write_ending(builder, &summary, err);
    buffer_free(&summary);
    if (!written || !make_segment(builder, out, err)) return false;
    file_close(&builder->output.file);
    segment_set_disposable(*out, true);
    (*out)->written_ms = clock_steady_ms();
    return true;
}

void builder_free(struct builder *builder) {
    if (!builder) return;
    for (unsigned d = 0; d < builder->table.dimensions; d++)
        dictionary_writer_free(&builder->dictionaries[d]);
    table_writer_free(&builder->table);
    account_rollup_free(&builder->rollup);
    checked_writer_free(&builder->output);
    free(builder->ads.items);
    free(builder);
}
