#include "storage/segment/format/dictionary.h"

#include "storage/base/compress.h"
#include "storage/base/numbers.h"
#include "storage/kernels/kernels.h"
#include "storage/model/schema.h"

/* With this many values, a block holds at most a sixteenth of them, so an index skips most. */
enum { FEWEST_INDEXED_VALUES = 16 * BLOCK_VALUES };

static uint32_t page_count(size_t values) {
    return (uint32_t)divide_up(values, DICTIONARY_PAGE_VALUES);
}

static uint32_t offset_at(const struct dictionary *dictionary, uint32_t index) {
    return load_u32(dictionary->offsets + sizeof(uint32_t) * index);
}

bool dictionary_open(struct dictionary *dictionary, struct cursor *summary, struct error *err) {
    uint32_t header = cursor_bounded(summary, UINT32_MAX);
    dictionary->count = header / 2;
    dictionary->indexed = header % 2;
    dictionary->pages = page_count(dictionary->count);
    size_t offsets = (size_t)dictionary->pages * (dictionary->indexed ? 2 : 1) + 1;
    dictionary->offsets = cursor_take(summary, sizeof(uint32_t) * offsets);
    if (summary->failed) return true;
    dictionary->decoded = allocate(dictionary->pages, sizeof *dictionary->decoded, err);
    *dictionary->heap_bytes += dictionary->pages * sizeof *dictionary->decoded;
    return dictionary->decoded != NULL;
}

bool dictionary_open_unknown(struct dictionary *dictionary, struct error *err) {
    dictionary->count = dictionary->pages = 1;
    dictionary->decoded = allocate(1, sizeof *dictionary->decoded, err);
    struct text *value = dictionary->decoded ? allocate(1, sizeof *value, err) : NULL;
    if (!value) return false;
    *value = TEXT("");
    dictionary->decoded[0] = value;
    return true;
}

void dictionary_close(struct dictionary *dictionary) {
    for (uint32_t page = 0; dictionary->decoded && page < dictionary->pages; page++)
        free(dictionary->decoded[page]);
    free(dictionary->decoded);
}

/* One allocation: the texts, then the bytes that they point at. */
static struct text *split_page(const struct dictionary *dictionary, struct text plain, size_t count,
                               struct error *err) {
    struct text *values = allocate_raw(1, count * sizeof *values + plain.size, err);
    if (!values) return NULL;
    plain.data = memcpy(values + count, plain.data, plain.size);
    struct cursor in = cursor_over(plain);
    for (size_t i = 0; i < count; i++)
        values[i] = cursor_text(&in, cursor_bounded(&in, LONGEST_VALUE));
    if (in.failed) {
        free(values);
        checked_file_damaged(dictionary->file, "bad dictionary page", err);
        return NULL;
    }
    *dictionary->heap_bytes += count * sizeof *values + plain.size;
    return values;
}

static struct text *decode_page(const struct dictionary *dictionary, uint32_t page,
                                struct error *err) {
    struct text stored, *values = NULL, *theirs = NULL;
    struct buffer plain = {0};
    size_t count =
        min_u32(dictionary->count - page * DICTIONARY_PAGE_VALUES, DICTIONARY_PAGE_VALUES);
    if (!checked_file_read(dictionary->file, offset_at(dictionary, page),
                           offset_at(dictionary, page + 1), &stored, err))
        return NULL;
    const bool decompressed =
        decompress_into(&plain, stored, err) || error_wrap(err, "read %s", dictionary->file->name);
    if (checked_file_confirm(dictionary->file, err) && decompressed)
        values = split_page(dictionary, buffer_text(&plain), count, err);
    buffer_free(&plain);
    if (!values || atomic_compare_exchange_strong(&dictionary->decoded[page], &theirs, values))
        return values;
    free(values);
    return theirs;
}

bool dictionary_value(const struct dictionary *dictionary, uint32_t code, struct text *out,
                      struct error *err) {
    if (code >= dictionary->count) return checked_file_damaged(dictionary->file, "bad code", err);
    const uint32_t page = code / DICTIONARY_PAGE_VALUES;
    const struct text *values = dictionary->decoded[page];
    if (!values) values = decode_page(dictionary, page, err);
    if (!values) return false;
    *out = values[code % DICTIONARY_PAGE_VALUES];
    return true;
}

bool dictionary_bytes(const struct dictionary *dictionary, struct text *out, struct error *err) {
    *out = TEXT("");
    return !dictionary->offsets || checked_file_read(dictionary->file, offset_at(dictionary, 0),
                                                     offset_at(dictionary, 1), out, err);
}

bool dictionary_list(const struct dictionary *dictionary, struct text_list *values,
                     struct error *err) {
    bool ok = list_reserve(values, dictionary->count, err);
    for (uint32_t code = 0; ok && code < dictionary->count; code++)
        ok = dictionary_value(dictionary, code, &values->items[values->count++], err);
    return ok;
}

/* Searches from `*code` on. The first probe is `step` ahead, and that doubles each time, but no
 * probe passes the middle of what is left. So a step of the whole size gives a binary search. */
static bool search(const struct dictionary *dictionary, struct text value, uint32_t step,
                   uint32_t *code, bool *found, struct error *err) {
    *found = false;
    for (uint32_t end = dictionary->count; *code < end && !*found;) {
        const uint32_t probe = *code + min_u32(step, (end - *code) / 2);
        struct text there;
        if (!dictionary_value(dictionary, probe, &there, err)) return false;
        const int order = text_compare(there, value);
        *found = order == 0;
        if (order > 0)
            end = probe;
        else
            *code = probe + (order < 0);
        step = min_u32(2 * step + 1, dictionary->count);
    }
    return true;
}

bool dictionary_find(const struct dictionary *dictionary, struct text value, uint32_t *code,
                     struct error *err) {
    bool found;
    *code = 0;
    if (!search(dictionary, value, dictionary->count, code, &found, err)) return false;
    if (!found) *code = NO_CODE;
    return true;
}

bool dictionary_seek(const struct dictionary *dictionary, struct text value, uint32_t *code,
                     bool *found, struct error *err) {
    return search(dictionary, value, 0, code, found, err);
}

struct block_search {
    uint32_t place;
    roaring_bitmap_t *blocks;
};

static bool visit_posting(uint32_t posting, void *context) {
    const struct block_search *search = context;
    if (posting % DICTIONARY_PAGE_VALUES == search->place)
        roaring_bitmap_add(search->blocks, posting / DICTIONARY_PAGE_VALUES);
    return true;
}

bool dictionary_blocks(const struct dictionary *dictionary, uint32_t code, roaring_bitmap_t *blocks,
                       struct error *err) {
    const uint32_t index = dictionary->pages + code / DICTIONARY_PAGE_VALUES;
    roaring_bitmap_t *postings;
    if (!bitmap_read(dictionary->file, offset_at(dictionary, index),
                     offset_at(dictionary, index + 1), &postings, err))
        return false;
    roaring_iterate(postings, visit_posting,
                    &(struct block_search){code % DICTIONARY_PAGE_VALUES, blocks});
    bitmap_free(postings);
    return true;
}

bool dictionary_writer_init(struct dictionary_writer *writer, const struct text_list *values,
                            struct error *err) {
    *writer = (struct dictionary_writer){.values = values};
    if (values->count < FEWEST_INDEXED_VALUES) return true;
    writer->postings = allocate(page_count(values->count), sizeof(roaring_bitmap_t *), err);
    if (!writer->postings) return false;
    for (uint32_t page = 0; page < page_count(values->count); page++) {
        writer->postings[page] = roaring_bitmap_create();
        if (!writer->postings[page]) return error_nomem(err);
    }
    return true;
}

void dictionary_writer_note(struct dictionary_writer *writer, uint32_t first_row,
                            const uint32_t *codes, size_t count) {
    for (uint32_t i = 0; writer->postings && i < count; i++) {
        uint32_t block = (first_row + i) / BLOCK_VALUES;
        roaring_bitmap_add(writer->postings[codes[i] / DICTIONARY_PAGE_VALUES],
                           block * DICTIONARY_PAGE_VALUES + codes[i] % DICTIONARY_PAGE_VALUES);
    }
}

bool dictionary_writer_finish(struct dictionary_writer *writer, struct checked_writer *output,
                              struct buffer *summary, struct error *err) {
    const struct text_list *values = writer->values;
    struct buffer plain = {0};
    bool ok = true;
    buffer_add_varint(summary, 2 * values->count + (writer->postings != NULL));
    for (size_t first = 0; ok && first < values->count; first += DICTIONARY_PAGE_VALUES) {
        plain.size = 0;
        for (size_t i = first; i < min_u64(first + DICTIONARY_PAGE_VALUES, values->count); i++)
            buffer_add_sized(&plain, values->items[i]);
        buffer_add_u32(summary, checked_writer_offset(output));
        compress_into(&output->pending, buffer_text(&plain));
        ok = buffer_check(&plain, err) && checked_writer_spill(output, err);
    }
    for (uint32_t page = 0; ok && writer->postings && page < page_count(values->count); page++) {
        buffer_add_u32(summary, checked_writer_offset(output));
        bitmap_encode(writer->postings[page], &output->pending);
        ok = checked_writer_spill(output, err);
    }
    buffer_add_u32(summary, checked_writer_offset(output));
    buffer_free(&plain);
    return ok;
}

void dictionary_writer_free(struct dictionary_writer *writer) {
    for (uint32_t page = 0; writer->postings && page < page_count(writer->values->count); page++)
        bitmap_free(writer->postings[page]);
    free(writer->postings);
}
