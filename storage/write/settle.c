#include "storage/write/settle.h"

#include "storage/base/log.h"
#include "storage/base/time/instant.h"
#include "storage/model/recode.h"
#include "storage/model/sort.h"
#include "storage/segment/builder.h"
#include "storage/segment/lookup.h"

enum { TASK_ROWS = 16 << 10 };

/* The windows of one partition in which some stored totals can't be read. */
struct unreadable {
    uint64_t partition;
    _Atomic uint64_t slots;
    struct segment *_Atomic segment; /* one of those to blame */
};

struct settling {
    const struct settle_options *options;
    struct batch *batch;
    struct recoder recoder;
    struct text_list all_values[MOST_DIMENSIONS]; /* of the whole batch */
    struct text_list values[MOST_DIMENSIONS];     /* of the partition in hand */
    struct window *windows;                       /* of the rows, in the order of their sources */
    LIST(struct unreadable) unreadable;           /* in order of partition */
};

static bool recode_rows(struct settling *settling, struct rows *rows, const struct text_list *from,
                        bool from_is_sorted, struct text_list *to, struct error *err) {
    for (unsigned d = 0; d < rows->keys - KEY_DIMENSIONS; d++)
        if (!recode_to_used(&settling->recoder, rows->key[KEY_DIMENSIONS + d], rows->count,
                            &from[d], from_is_sorted, &to[d], err))
            return false;
    return true;
}

static bool note_windows(struct settling *settling, struct error *err) {
    const struct rows *rows = &settling->batch->rows;
    settling->windows = allocate_raw(rows->count, sizeof *settling->windows, err);
    for (size_t i = 0; settling->windows && i < rows->count; i++)
        settling->windows[i] = (struct window){rows->key[KEY_PARTITION][i], rows->key[KEY_SLOT][i]};
    return settling->windows != NULL;
}

static bool sort_batch(struct settling *settling, struct error *err) {
    struct batch *batch = settling->batch;
    struct text_list as_sent[MOST_DIMENSIONS];
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) as_sent[d] = batch->values[d].texts;
    struct sorter sorter = {0};
    const enum combine combine = batch->kind == BATCH_TOTALS ? COMBINE_LARGEST : COMBINE_SUM;
    bool ok = recode_rows(settling, &batch->rows, as_sent, false, settling->all_values, err) &&
              sort_rows(&sorter, &batch->rows, combine, err);
    sorter_free(&sorter);
    return ok;
}

struct subtraction {
    const struct settle_options *options;
    const struct rows *rows;
    const struct text_list *values;
    struct unreadable *unreadable;
};

static bool subtract_segment(const struct subtraction *job, struct segment *segment,
                             struct wanted *wanted, struct error *err) {
    if (lookup_subtract(segment, wanted, err)) return true;
    if (err->code != ERR_CORRUPT) return false;
    if (!atomic_exchange(&segment->is_damaged, true)) log_event(LOG_ERROR, "%s", err->message);
    job->unreadable->slots |= segment->info.slots;
    job->unreadable->segment = segment;
    return true;
}

static bool subtract_from_some(void *context, size_t task, struct error *err) {
    const struct subtraction *job = context;
    const uint32_t partition = job->rows->key[KEY_PARTITION][0];
    const size_t begin = task * TASK_ROWS, end = min_u64(begin + TASK_ROWS, job->rows->count);
    struct wanted wanted = {.rows = rows_slice(job->rows, begin, end), .values = job->values};
    bool ok = true;
    for (size_t s = 0; s < job->options->level_count; s++) {
        const struct level *level = job->options->stored[s];
        for (size_t i = level_find(level, partition);
             ok && i < level->count && level->items[i].partition == partition; i++)
            ok = subtract_segment(job, level->items[i].segment, &wanted, err);
    }
    wanted_free(&wanted);
    return ok;
}

/* Turns totals into rises. A row whose stored total can't be read rises by nothing. */
static bool subtract_stored(struct settling *settling, struct rows *rows, struct error *err) {
    struct unreadable unreadable = {.partition = rows->key[KEY_PARTITION][0]};
    struct subtraction job = {.options = settling->options,
                              .rows = rows,
                              .values = settling->all_values,
                              .unreadable = &unreadable};
    if (!pool_for_each(settling->options->helpers, divide_up(rows->count, TASK_ROWS),
                       subtract_from_some, &job, err))
        return false;
    const uint64_t slots = unreadable.slots;
    if (!slots) return true;
    for (size_t i = 0; i < rows->count; i++)
        if (slots >> rows->key[KEY_SLOT][i] & 1)
            for (unsigned m = 0; m < rows->measures; m++) rows->measure[m][i] = 0;
    return list_push(&settling->unreadable, unreadable, err);
}

static bool reject_unreadable(const struct settling *settling, struct error *err) {
    struct batch *batch = settling->batch;
    for (size_t i = 0; settling->unreadable.count && i < batch->sources.count; i++) {
        const struct window window = settling->windows[i];
        const struct unreadable *found =
            bsearch(&(uint64_t){window.partition}, settling->unreadable.items,
                    settling->unreadable.count, sizeof *found, compare_u64_at);
        if (!found || !(found->slots >> window.slot & 1)) continue;
        const int64_t start = window_start(batch->tier, window.partition, window.slot);
        if (!span_set_add(&batch->unreadable,
                          (struct span){start, start + window_seconds(batch->tier)}, err))
            return false;
        batch_reject(batch, batch->sources.items[i], REJECT_CORRUPT,
                     "the stored totals of %s are in %s, which is damaged or missing; send the row "
                     "again after a repair",
                     instant_utc(start).text, segment_path(found->segment).text);
        batch->accepted--;
    }
    return true;
}

static void count_rises(struct batch *batch, const struct rows *rows) {
    batch->raised += rows->count;
    for (unsigned m = 0; m < rows->measures; m++) {
        uint64_t sum = batch->risen[m];
        for (size_t i = 0; i < rows->count; i++) sum = sum_add(sum, rows->measure[m][i]);
        batch->risen[m] = sum;
    }
}

static bool settle_partition(struct settling *settling, struct rows *rows, struct level_edit *rises,
                             struct error *err) {
    const bool are_rises = settling->batch->kind == BATCH_INCREMENTS;
    if (!(are_rises || subtract_stored(settling, rows, err)) || !rows_drop_zeros(rows, err))
        return false;
    if (!rows->count) return true;
    count_rises(settling->batch, rows);
    const struct build_options options = {settling->options->files, !settling->options->to_files,
                                          settling->batch->tier,    rows->key[KEY_PARTITION][0],
                                          settling->values,         .rolls_up = false};
    struct builder *builder = NULL;
    struct segment *segment;
    bool ok = recode_rows(settling, rows, settling->all_values, true, settling->values, err) &&
              builder_start(&options, &builder, err) && builder_add(builder, rows, err) &&
              builder_finish(builder, &segment, err) && level_edit_add(rises, segment, false, err);
    builder_free(builder);
    return ok;
}

bool settle_batch(const struct settle_options *options, struct batch *batch,
                  struct level_edit *rises, struct error *err) {
    struct settling settling = {.options = options, .batch = batch};
    bool ok = note_windows(&settling, err) && sort_batch(&settling, err);
    for (size_t begin = 0; ok && begin < batch->rows.count;) {
        struct rows rows = rows_slice(&batch->rows, begin, batch->rows.count);
        rows.count = rows_count_below(&rows, &rows, 0, KEY_PARTITION + 1, true);
        begin += rows.count;
        ok = (!options->jobs || jobs_check(options->jobs, err)) &&
             settle_partition(&settling, &rows, rises, err);
    }
    ok = ok && reject_unreadable(&settling, err);
    free(settling.windows);
    free(settling.unreadable.items);
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) {
        free(settling.all_values[d].items);
        free(settling.values[d].items);
    }
    recoder_free(&settling.recoder);
    return ok;
}
