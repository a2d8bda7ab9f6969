#include "storage/segment/merge.h"

#include "storage/base/numbers.h"
#include "storage/model/recode.h"
#include "storage/segment/builder.h"

struct merge {
    const struct merge_options *options;
    struct merger_options reading;
    struct merger *merger;
    /* If rows are left out: the values that the others have, and the new code of each old one. */
    struct text_list used[MOST_DIMENSIONS];
    uint32_t *codes[MOST_DIMENSIONS];
    struct builder *builder, *split;
};

static struct merger_input input_for(const struct merge_options *options, struct segment *segment) {
    const struct segment_info *info = &segment->info;
    struct merger_input input = {.segment = segment};
    const uint32_t folded =
        options->folds
            ? window_at(info->tier + 1, window_start(info->tier, info->partition, 0)).slot
            : 0;
    for (uint32_t slot = 0, start = 0; slot < MOST_SLOTS; slot++) {
        if (!options->stretch_starts || options->stretch_starts >> slot & 1) start = slot;
        input.slots[slot] = (uint8_t)(options->dropped_slots >> slot & 1 ? DROPPED_SLOT
                                      : options->folds                   ? folded
                                                                         : start);
    }
    return input;
}

static bool next_rows(const struct merge *merge, struct merger *merger, struct rows *rows,
                      struct error *err) {
    const struct merge_options *options = merge->options;
    return (!options->jobs || jobs_check(options->jobs, err)) && merger_next(merger, rows, err);
}

static bool mark_used_codes(struct merge *merge, struct error *err) {
    struct merger *merger;
    bool ok = merger_open(&merge->reading, &merger, err);
    while (ok && !merger_is_done(merger)) {
        struct rows rows;
        ok = next_rows(merge, merger, &rows, err);
        for (unsigned k = KEY_DIMENSIONS; ok && k < rows.keys; k++)
            for (size_t i = 0; i < rows.count; i++)
                merge->codes[k - KEY_DIMENSIONS][rows.key[k][i]] = 1;
    }
    merger_close(merger);
    return ok;
}

/* A value that only erased rows had, such as an address, must go with them. That takes a pass of
 * its own, since the codes must be known before the first row is written. */
static bool list_used_values(struct merge *merge, struct error *err) {
    const struct text_list *values = merger_values(merge->merger);
    const unsigned dimensions = merge->reading.schema->dimensions.count;
    for (unsigned d = 0; d < dimensions; d++)
        if (!(merge->codes[d] = allocate(values[d].count, sizeof(uint32_t), err))) return false;
    if (!mark_used_codes(merge, err)) return false;
    for (unsigned d = 0; d < dimensions; d++) {
        for (size_t code = 0; code < values[d].count; code++) {
            if (!merge->codes[d][code]) continue;
            merge->codes[d][code] = (uint32_t)merge->used[d].count;
            if (!list_push(&merge->used[d], values[d].items[code], err)) return false;
        }
    }
    return true;
}

static bool start_builders(struct merge *merge, struct error *err) {
    const struct merge_options *options = merge->options;
    const struct segment_info *first = &options->inputs[0]->info;
    const enum tier tier = first->tier + options->folds;
    const struct build_options output = {
        .files = options->files,
        .in_memory = options->in_memory,
        .tier = tier,
        .partition = window_at(tier, window_start(first->tier, first->partition, 0)).partition,
        .values = options->left_out.ordinal ? merge->used : merger_values(merge->merger)};
    return (!options->left_out.ordinal || list_used_values(merge, err)) &&
           builder_start(&output, &merge->builder, err) &&
           (!options->split_slots || builder_start(&output, &merge->split, err));
}

static bool split_off(struct merge *merge, struct rows *rows, struct error *err) {
    struct rows taken = rows_like(rows);
    const bool ok = rows_take_slots(rows, merge->options->split_slots, &taken, err) &&
                    builder_add(merge->split, &taken, err);
    rows_free(&taken);
    return ok;
}

static bool copy_rows(struct merge *merge, struct error *err) {
    for (;;) {
        struct rows rows;
        if (!next_rows(merge, merge->merger, &rows, err)) return false;
        for (unsigned d = 0; d < MOST_DIMENSIONS && merge->codes[d]; d++)
            recode_column(rows.key[KEY_DIMENSIONS + d], rows.count, merge->codes[d]);
        if ((merge->split && !split_off(merge, &rows, err)) ||
            !builder_add(merge->builder, &rows, err))
            return false;
        if (merger_is_done(merge->merger)) return true;
        if (merge->options->gives_way) jobs_give_way(merge->options->jobs);
    }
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
    struct merger_input *inputs = allocate(options->count, sizeof *inputs, err);
    if (!inputs) return false;
    for (size_t i = 0; i < options->count; i++) inputs[i] = input_for(options, options->inputs[i]);
    struct merge merge = {.options = options,
                          .reading = {.schema = segment_files_schema(options->files),
                                      .inputs = inputs,
                                      .count = options->count,
                                      .key_change = options->key_change,
                                      .left_out = options->left_out}};
    const bool ok = merger_open(&merge.reading, &merge.merger, err) &&
                    start_builders(&merge, err) && copy_rows(&merge, err) &&
                    (!merge.split || finish(options, merge.split, options->split, err)) &&
                    finish(options, merge.builder, out, err);
    builder_free(merge.builder);
    builder_free(merge.split);
    merger_close(merge.merger);
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) {
        free(merge.used[d].items);
        free(merge.codes[d]);
    }
    free(inputs);
    return ok;
}
