/* Each input keeps a few blocks decoded. No input can still hold a row below the least of their
 * last decoded rows, so all rows up to that one are gathered, sorted, summed and written.
 *
 * Folding keeps the order of ads but not that of an ad's rows, so it writes only whole ads. An ad
 * whose key changes leaves its place in the order, so it is read by a second input over the same
 * segment. */
#include "storage/segment/merge.h"

#include "storage/model/recode.h"
#include "storage/model/sort.h"
#include "storage/segment/builder.h"
#include "storage/segment/reader.h"

/* Sorting is quickest while the rows fit in the cache. */
enum { DECODED_ROWS = 4 * BLOCK_VALUES, GATHERED_ROWS = 4096 };

struct input {
    struct reader reader;
    const uint32_t *codes[MOST_DIMENSIONS]; /* the output's code for each of its own */
    struct rows decoded;
    size_t taken;
    bool reads_moved_ad;
};

struct merge {
    const struct merge_options *options;
    struct input *inputs;
    size_t input_count;
    unsigned ordered_keys; /* how many of the key columns the inputs' rows are still sorted by */
    struct text_list values[MOST_DIMENSIONS]; /* borrowed from the inputs' dictionaries */
    uint32_t *codes[MOST_DIMENSIONS];         /* the inputs' maps, one after another */
    struct rows gathered;
    struct sorter sorter;
    struct builder *builder, *split;
};

static bool is_rising(const uint32_t *codes, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (codes[i] <= codes[i - 1]) return false;
    return true;
}

/* Makes the output's list of one dimension's values, and each input's map to it. */
static bool unite_dictionaries(struct merge *merge, unsigned d, struct error *err) {
    struct input *const end = merge->inputs + merge->input_count;
    struct text_list listed = {0};
    bool ok = true;
    for (struct input *input = merge->inputs; ok && input < end; input++) {
        struct open_segment *opened = input->reader.opened;
        ok = segment_confirm(opened, dictionary_list(&opened->dictionaries[d], &listed, err), err);
    }
    uint32_t *codes = merge->codes[d] = ok ? allocate_raw(listed.count, sizeof *codes, err) : NULL;
    ok = codes && recode_unite(&listed, &merge->values[d], codes, err);
    for (struct input *input = merge->inputs; ok && input < end; input++) {
        const struct dictionary *dictionary = &input->reader.opened->dictionaries[d];
        ok = is_rising(codes, dictionary->count) ||
             checked_file_damaged(dictionary->file, "unsorted values", err);
        input->codes[d] = codes;
        codes += dictionary->count;
    }
    free(listed.items);
    return ok;
}

static bool open_inputs(struct merge *merge, struct error *err) {
    const size_t count = merge->input_count, segments = merge->options->count;
    for (size_t i = 0; i < count; i++) {
        merge->inputs[i].decoded = rows_like(&merge->gathered);
        merge->inputs[i].reads_moved_ad = i >= segments;
        if (!reader_open(&merge->inputs[i].reader,
                         merge->options->inputs[i < segments ? i : i - segments], err))
            return false;
    }
    for (unsigned d = 0; d < merge->gathered.keys - KEY_DIMENSIONS; d++)
        if (!unite_dictionaries(merge, d, err)) return false;
    return true;
}

static void fold_times(struct rows *rows, const struct segment_info *info) {
    const struct window window =
        window_at(info->tier + 1, window_start(info->tier, info->partition, 0));
    for (size_t i = 0; i < rows->count; i++) {
        rows->key[KEY_PARTITION][i] = window.partition;
        rows->key[KEY_SLOT][i] = window.slot;
    }
}

static void drop_and_move(const struct merge_options *options, struct input *input) {
    struct rows *rows = &input->decoded;
    uint8_t kept[DECODED_ROWS];
    for (size_t i = 0; i < rows->count; i++) {
        const bool moved = options->key_change &&
                           ad_key_compare(rows_ad_key(rows, i), options->key_change->from) == 0;
        kept[i] = moved == input->reads_moved_ad &&
                  !(options->dropped_slots >> rows->key[KEY_SLOT][i] & 1);
        if (!moved) continue;
        rows->key[KEY_ACCOUNT][i] = options->key_change->to.account;
        rows->key[KEY_CAMPAIGN][i] = options->key_change->to.campaign;
    }
    rows_keep(rows, kept);
}

/* Leaves no rows only if the input has no more. */
static bool refill(const struct merge_options *options, struct input *input, struct error *err) {
    struct rows *rows = &input->decoded;
    for (rows->count = input->taken = 0; !rows->count && !reader_done(&input->reader);) {
        while (rows->count < DECODED_ROWS && !reader_done(&input->reader))
            if (!reader_next(&input->reader, rows, err)) return false;
        if (options->key_change || options->dropped_slots) drop_and_move(options, input);
    }
    if (options->folds) fold_times(rows, &input->reader.segment->info);
    for (unsigned d = 0; d < rows->keys - KEY_DIMENSIONS; d++)
        recode_column(rows->key[KEY_DIMENSIONS + d], rows->count, input->codes[d]);
    return true;
}

/* Gathers the rows up to the last of `*limit`, which nothing undecoded can precede. If there is
 * nothing undecoded, it is NULL. */
static bool gather(struct merge *merge, const struct rows **limit, struct error *err) {
    struct input *const end = merge->inputs + merge->input_count;
    const unsigned keys = merge->ordered_keys;
    const struct rows *least = NULL;
    for (struct input *input = merge->inputs; input < end; input++) {
        const struct rows *rows = &input->decoded;
        if (input->taken == rows->count && !refill(merge->options, input, err)) return false;
        if (!reader_done(&input->reader) &&
            (!least || rows_compare(rows, rows->count - 1, least, least->count - 1, keys) < 0))
            least = rows;
    }
    for (struct input *input = merge->inputs; input < end; input++) {
        struct rows ready = rows_slice(&input->decoded, input->taken, input->decoded.count);
        if (least && least != &input->decoded)
            ready.count = rows_count_below(&ready, least, least->count - 1, keys, true);
        if (!rows_append(&merge->gathered, &ready, err)) return false;
        input->taken += ready.count;
    }
    *limit = least;
    return true;
}

static bool split_off(struct merge *merge, struct rows *rows, struct error *err) {
    struct rows taken = rows_like(rows);
    const bool ok = rows_take_slots(rows, merge->options->split_slots, &taken, err) &&
                    builder_add(merge->split, &taken, err);
    rows_free(&taken);
    return ok;
}

static bool write_gathered(struct merge *merge, const struct rows *limit, struct error *err) {
    struct rows *gathered = &merge->gathered;
    if (!sort_rows(&merge->sorter, gathered, COMBINE_SUM, err)) return false;
    struct rows complete = rows_slice(gathered, 0, gathered->count);
    if (limit && merge->options->folds)
        complete.count =
            rows_count_below(gathered, limit, limit->count - 1, merge->ordered_keys, false);
    const size_t count = complete.count;
    if ((merge->split && !split_off(merge, &complete, err)) ||
        !builder_add(merge->builder, &complete, err))
        return false;
    rows_drop_first(gathered, count);
    return true;
}

static bool copy_rows(struct merge *merge, struct error *err) {
    for (size_t enough = GATHERED_ROWS;;) {
        const struct rows *limit;
        if (merge->options->jobs && !jobs_check(merge->options->jobs, err)) return false;
        if (!gather(merge, &limit, err)) return false;
        if (!limit) return write_gathered(merge, NULL, err);
        if (merge->gathered.count < enough) continue;
        if (!write_gathered(merge, limit, err)) return false;
        if (merge->options->gives_way) jobs_give_way(merge->options->jobs);
        enough = GATHERED_ROWS + 2 * merge->gathered.count;
    }
}

static void free_merge(struct merge *merge) {
    builder_free(merge->builder);
    builder_free(merge->split);
    for (size_t i = 0; merge->inputs && i < merge->input_count; i++) {
        reader_close(&merge->inputs[i].reader);
        rows_free(&merge->inputs[i].decoded);
    }
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) {
        free(merge->values[d].items);
        free(merge->codes[d]);
    }
    free(merge->inputs);
    rows_free(&merge->gathered);
    sorter_free(&merge->sorter);
}

static bool finish(const struct merge_options *options, struct builder *builder,
                   struct segment **out, struct error *err) {
    if (!builder_finish(builder, out, err)) return false;
    if (!*out) return true;
    int64_t written_ms = 0;
    uint32_t largest_ad = 0;
    for (size_t i = 0; i < options->count; i++) {
        written_ms = max_i64(written_ms, options->inputs[i]->written_ms);
        largest_ad = max_u32(largest_ad, options->inputs[i]->largest_ad);
    }
    (*out)->written_ms = written_ms;
    (*out)->largest_ad = largest_ad;
    return true;
}

bool segments_merge(const struct merge_options *options, struct segment **out, struct error *err) {
    struct merge merge = {.options = options,
                          .gathered = rows_for(segment_files_schema(options->files))};
    merge.input_count = options->key_change ? 2 * options->count : options->count;
    merge.ordered_keys = options->folds ? KEY_AD + 1 : merge.gathered.keys;
    const struct segment_info *first = &options->inputs[0]->info;
    const enum tier tier = first->tier + options->folds;
    const uint32_t partition =
        window_at(tier, window_start(first->tier, first->partition, 0)).partition;
    const struct build_options output = {.files = options->files,
                                         .in_memory = options->in_memory,
                                         .tier = tier,
                                         .partition = partition,
                                         .values = merge.values};
    merge.inputs = allocate(merge.input_count, sizeof *merge.inputs, err);
    const bool ok = merge.inputs && open_inputs(&merge, err) &&
                    builder_start(&output, &merge.builder, err) &&
                    (!options->split_slots || builder_start(&output, &merge.split, err)) &&
                    copy_rows(&merge, err) &&
                    (!merge.split || finish(options, merge.split, options->split, err)) &&
                    finish(options, merge.builder, out, err);
    free_merge(&merge);
    return ok;
}
