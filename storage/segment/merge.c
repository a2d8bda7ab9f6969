/* Each input keeps a few blocks decoded. No input can still hold a row below the least of their
 * last decoded rows, so all rows up to that one are gathered, sorted, summed and written. */
#include "storage/segment/merge.h"

#include "storage/segment/builder.h"
#include "storage/segment/reader.h"
#include "storage/sort.h"

/* Sorting is quickest while the rows fit in the cache. */
enum { DECODED_ROWS = 4 * BLOCK_VALUES, GATHERED_ROWS = 4096 };

struct input {
    struct reader reader;
    uint32_t *codes[MOST_DIMENSIONS]; /* the output's code for each of its own */
    struct rows decoded;
    size_t taken;
};

struct merge {
    const struct merge_order *order;
    struct input *inputs;
    struct text_list values[MOST_DIMENSIONS]; /* borrowed from the inputs' dictionaries */
    struct rows gathered;
    struct sorter sorter;
    struct builder *builder;
};

/* Adds the values of `dictionary` to the sorted `values`. */
static bool unite(struct text_list *values, const struct dictionary *dictionary,
                  struct error *err) {
    struct text_list united = {0};
    bool ok = list_reserve(&united, values->count + dictionary->count, err);
    size_t ours = 0;
    for (uint32_t code = 0; ok && code < dictionary->count; code++) {
        struct text value;
        ok = dictionary_value(dictionary, code, &value, err);
        while (ok && ours < values->count && text_compare(values->items[ours], value) < 0)
            united.items[united.count++] = values->items[ours++];
        if (ok && (ours == values->count || !text_equal(values->items[ours], value)))
            united.items[united.count++] = value;
    }
    while (ok && ours < values->count) united.items[united.count++] = values->items[ours++];
    free(values->items);
    *values = united;
    return ok;
}

static bool map_codes(const struct text_list *values, const struct dictionary *dictionary,
                      uint32_t **codes, struct error *err) {
    *codes = allocate_raw(dictionary->count, sizeof **codes, err);
    if (!*codes) return false;
    for (uint32_t code = 0, place = 0; code < dictionary->count; code++) {
        struct text value;
        if (!dictionary_value(dictionary, code, &value, err)) return false;
        while (place < values->count && !text_equal(values->items[place], value)) place++;
        if (place == values->count) return sealed_damaged(dictionary->file, "unsorted values", err);
        (*codes)[code] = place;
    }
    return true;
}

static bool open_inputs(struct merge *merge, struct error *err) {
    const size_t count = merge->order->count;
    for (size_t i = 0; i < count; i++) {
        merge->inputs[i].decoded = rows_like(&merge->gathered);
        if (!reader_open(&merge->inputs[i].reader, merge->order->inputs[i], err)) return false;
    }
    for (unsigned d = 0; d < merge->gathered.keys - KEY_DIMENSIONS; d++) {
        for (struct input *input = merge->inputs; input < merge->inputs + count; input++)
            if (!unite(&merge->values[d], &input->reader.view->dictionaries[d], err)) return false;
        for (struct input *input = merge->inputs; input < merge->inputs + count; input++)
            if (!map_codes(&merge->values[d], &input->reader.view->dictionaries[d],
                           &input->codes[d], err))
                return false;
    }
    return true;
}

static bool refill(struct input *input, struct error *err) {
    struct rows *rows = &input->decoded;
    rows->count = input->taken = 0;
    while (rows->count < DECODED_ROWS && !reader_done(&input->reader))
        if (!reader_next(&input->reader, rows, err)) return false;
    for (unsigned d = 0; d < rows->keys - KEY_DIMENSIONS; d++) {
        uint32_t *column = rows->key[KEY_DIMENSIONS + d];
        for (size_t i = 0; i < rows->count; i++) column[i] = input->codes[d][column[i]];
    }
    return true;
}

/* Gathers the rows that nothing undecoded can precede, and says whether those were the last. */
static bool gather(struct merge *merge, bool *done, struct error *err) {
    struct input *const end = merge->inputs + merge->order->count;
    const unsigned keys = merge->gathered.keys;
    const struct rows *limit = NULL;
    for (struct input *input = merge->inputs; input < end; input++) {
        const struct rows *rows = &input->decoded;
        if (input->taken == rows->count && !refill(input, err)) return false;
        if (!reader_done(&input->reader) &&
            (!limit || rows_compare(rows, rows->count - 1, limit, limit->count - 1, keys) < 0))
            limit = rows;
    }
    for (struct input *input = merge->inputs; input < end; input++) {
        struct rows ready = rows_slice(&input->decoded, input->taken, input->decoded.count);
        if (limit && limit != &input->decoded)
            ready.count = rows_count_below(&ready, limit, limit->count - 1, keys, true);
        if (!rows_append(&merge->gathered, &ready, err)) return false;
        input->taken += ready.count;
    }
    *done = !limit;
    return true;
}

static bool copy_rows(struct merge *merge, struct error *err) {
    struct rows *gathered = &merge->gathered;
    for (bool done = false; !done;) {
        if (merge->order->cancelled && *merge->order->cancelled)
            return error_set(err, ERR_BUSY, "the server is stopping");
        if (!gather(merge, &done, err)) return false;
        if (!done && gathered->count < GATHERED_ROWS) continue;
        if (!sort_rows(&merge->sorter, gathered, COMBINE_SUM, err) ||
            !builder_add(merge->builder, gathered, err))
            return false;
        gathered->count = 0;
    }
    return true;
}

static void free_merge(struct merge *merge) {
    builder_free(merge->builder);
    for (size_t i = 0; merge->inputs && i < merge->order->count; i++) {
        reader_close(&merge->inputs[i].reader);
        rows_free(&merge->inputs[i].decoded);
        for (unsigned d = 0; d < MOST_DIMENSIONS; d++) free(merge->inputs[i].codes[d]);
    }
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) free(merge->values[d].items);
    free(merge->inputs);
    rows_free(&merge->gathered);
    sorter_free(&merge->sorter);
}

bool segments_merge(const struct merge_order *order, struct segment **out, struct error *err) {
    struct merge merge = {.order = order, .gathered = rows_for(segment_files_schema(order->files))};
    const struct segment_info *first = &order->inputs[0]->info;
    const struct build_order output = {order->files, order->in_memory, first->tier,
                                       first->partition, merge.values};
    merge.inputs = allocate(order->count, sizeof *merge.inputs, err);
    bool ok = merge.inputs && open_inputs(&merge, err) &&
              builder_start(&output, &merge.builder, err) && copy_rows(&merge, err) &&
              builder_finish(merge.builder, out, err);
    free_merge(&merge);
    if (!ok || !*out) return ok;
    (*out)->written_ms = 0;
    for (size_t i = 0; i < order->count; i++)
        (*out)->written_ms = max_i64((*out)->written_ms, order->inputs[i]->written_ms);
    return true;
}
