#include "storage/write/settle.h"

#include "storage/base/log.h"
#include "storage/base/time/instant.h"
#include "storage/model/recode.h"
#include "storage/model/sort.h"
#include "storage/segment/builder.h"
#include "storage/segment/key_filter.h"
#include "storage/segment/lookup.h"

enum { TASK_ROWS = 16 << 10 };

/* The windows of one partition in which some stored totals can't be read. */
struct unreadable {
    uint64_t partition;
    _Atomic uint64_t slots;
    struct segment *_Atomic segment; /* one of those to blame */
};

/* Some whole partitions of the sorted batch, which one thread settles. */
struct share {
    const struct settling *settling;
    struct rows rows;
    struct recoder recoder;
    struct text_list values[MOST_DIMENSIONS]; /* of the segment in hand */

    struct level_edit rises;
    size_t raised;
    uint64_t risen[MOST_MEASURES];
    LIST(struct unreadable) unreadable;
};

struct settling {
    const struct settle_options *options;
    struct batch *batch;
    struct text_list values[MOST_DIMENSIONS]; /* of the whole batch, sorted */
    struct window *windows;                   /* of the rows, in the order of their sources */
    uint32_t newest_partition;
    LIST(struct share) shares;
    LIST(struct unreadable) unreadable; /* in order of partition */
};

static bool recode_rows(struct recoder *recoder, struct rows *rows, const struct text_list *from,
                        bool from_is_sorted, struct text_list *to, struct error *err) {
    for (unsigned d = 0; d < rows->keys - KEY_DIMENSIONS; d++)
        if (!recode_to_used(recoder, rows->key[KEY_DIMENSIONS + d], rows->count, &from[d],
                            from_is_sorted, &to[d], err))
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
    struct recoder recoder = {0};
    const enum combine combine = batch->kind == BATCH_TOTALS ? COMBINE_LARGEST : COMBINE_SUM;
    bool ok = recode_rows(&recoder, &batch->rows, as_sent, false, settling->values, err) &&
              sort_rows(&sorter, &batch->rows, combine, err);
    sorter_free(&sorter);
    recoder_free(&recoder);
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
static bool subtract_stored(struct share *share, struct rows *rows, struct error *err) {
    const struct settling *settling = share->settling;
    struct unreadable unreadable = {.partition = rows->key[KEY_PARTITION][0]};
    struct subtraction job = {.options = settling->options,
                              .rows = rows,
                              .values = settling->values,
                              .unreadable = &unreadable};
    if (!pool_for_each(settling->options->helpers, divide_up(rows->count, TASK_ROWS),
                       subtract_from_some, &job, err))
        return false;
    const uint64_t slots = unreadable.slots;
    if (!slots) return true;
    for (size_t i = 0; i < rows->count; i++)
        if (slots >> rows->key[KEY_SLOT][i] & 1)
            for (unsigned m = 0; m < rows->measures; m++) rows->measure[m][i] = 0;
    return list_push(&share->unreadable, unreadable, err);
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
        batch_reject_row(
            batch, i, REJECT_CORRUPT,
            "the stored totals of %s are in %s, which is damaged or missing; send the row "
            "again after a repair",
            instant_utc(start).text,
            found->segment->is_inline ? "the manifest" : segment_path(found->segment).text);
        batch->accepted--;
    }
    return true;
}

static void count_rises(struct share *share, const struct rows *rows) {
    share->raised += rows->count;
    for (unsigned m = 0; m < rows->measures; m++) {
        uint64_t sum = share->risen[m];
        for (size_t i = 0; i < rows->count; i++) sum = sum_add(sum, rows->measure[m][i]);
        share->risen[m] = sum;
    }
}

VECTORISED static uint32_t largest_ad(const struct rows *rows) {
    uint32_t largest = 0;
    for (size_t i = 0; i < rows->count; i++) largest = max_u32(largest, rows->key[KEY_AD][i]);
    return largest;
}

/* A segment and its key filter are made from the same rows, and so can be made side by side. */
struct making {
    const struct build_options *options;
    const struct rows *rows;
    struct segment *segment;
    struct key_filter *filter;
};

static bool make_segment_or_filter(void *context, size_t task, struct error *err) {
    struct making *making = context;
    if (task)
        return key_filter_of_rows(making->rows, making->options->values, &making->filter, err);
    struct builder *builder = NULL;
    const bool ok = builder_start(making->options, &builder, err) &&
                    builder_add(builder, making->rows, err) &&
                    builder_finish(builder, &making->segment, err);
    builder_free(builder);
    return ok;
}

/* `is_newest` says that the next batch is likely to look for many keys among these rows. */
static bool add_segment(struct share *share, struct rows *rows, bool is_newest, struct error *err) {
    const struct settling *settling = share->settling;
    if (!rows->count) return true;
    const struct build_options options = {.files = settling->options->files,
                                          .in_memory = !settling->options->to_files,
                                          .tier = settling->batch->tier,
                                          .partition = rows->key[KEY_PARTITION][0],
                                          .values = share->values};
    const bool is_filtered = is_newest && rows->count >= TASK_ROWS && options.in_memory &&
                             settling->batch->kind == BATCH_TOTALS;
    struct making making = {.options = &options, .rows = rows};
    const bool ok =
        recode_rows(&share->recoder, rows, settling->values, true, share->values, err) &&
        pool_for_each(settling->options->helpers, 1 + is_filtered, make_segment_or_filter, &making,
                      err);
    if (ok) making.segment->largest_ad = largest_ad(rows);
    if (ok && making.filter)
        key_filter_give(making.segment, making.filter);
    else
        free(making.filter);
    return level_edit_add(&share->rises, making.segment, false, err) && ok;
}

/* A few late rows would make a large segment seem to cover the whole hour, so that every query and
 * write for an earlier minute had to look into it (bench: just loaded). These are their slots. */
static uint64_t late_slots(const struct rows *rows) {
    enum { FEWEST_ROWS_TO_SPLIT = 16 << 10, SAMPLES = 256, LATE_SAMPLES = 4 };
    if (rows->count < FEWEST_ROWS_TO_SPLIT) return 0;
    unsigned counts[MOST_SLOTS] = {0}, busiest = 0, first = 0;
    for (size_t i = 0; i < SAMPLES; i++)
        busiest = max_u32(busiest, ++counts[rows->key[KEY_SLOT][i * rows->count / SAMPLES]]);
    while (counts[first] <= LATE_SAMPLES && first + 1 < MOST_SLOTS) first++;
    return busiest > 4 * LATE_SAMPLES ? (UINT64_C(1) << first) - 1 : 0;
}

static bool settle_partition(struct share *share, struct rows *rows, struct error *err) {
    const struct batch *batch = share->settling->batch;
    const bool is_newest = rows->key[KEY_PARTITION][0] == share->settling->newest_partition;
    if (!(batch->kind == BATCH_INCREMENTS || subtract_stored(share, rows, err)) ||
        !rows_drop_zeros(rows, err))
        return false;
    count_rises(share, rows);
    const uint64_t slots = share->settling->options->to_files ? 0 : late_slots(rows);
    struct rows late = rows_like(rows);
    const bool ok = (!slots || rows_take_slots(rows, slots, &late, err)) &&
                    add_segment(share, &late, false, err) &&
                    add_segment(share, rows, is_newest, err);
    rows_free(&late);
    return ok;
}

/* One past the last row of the partition that `row` is in. Only the rows after it are looked at. */
static size_t partition_end(const struct rows *rows, size_t row) {
    const struct rows rest = rows_slice(rows, row, rows->count);
    return row + rows_count_below(&rest, &rest, 0, KEY_PARTITION + 1, true);
}

static bool settle_share(void *context, size_t number, struct error *err) {
    const struct settling *settling = context;
    const struct jobs *jobs = settling->options->jobs;
    struct share *share = &settling->shares.items[number];
    bool ok = true;
    for (size_t begin = 0, end; ok && begin < share->rows.count; begin = end) {
        end = partition_end(&share->rows, begin);
        struct rows rows = rows_slice(&share->rows, begin, end);
        ok = (!jobs || jobs_check(jobs, err)) && settle_partition(share, &rows, err);
    }
    recoder_free(&share->recoder);
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) free(share->values[d].items);
    return ok;
}

static bool cut_shares(struct settling *settling, struct error *err) {
    const struct rows *rows = &settling->batch->rows;
    for (size_t begin = 0, end; begin < rows->count; begin = end) {
        end = partition_end(rows, min_u64(begin + TASK_ROWS, rows->count) - 1);
        const struct share share = {.settling = settling, .rows = rows_slice(rows, begin, end)};
        if (!list_push(&settling->shares, share, err)) return false;
    }
    if (rows->count) settling->newest_partition = rows->key[KEY_PARTITION][rows->count - 1];
    return true;
}

static bool collect(struct settling *settling, const struct share *share, struct level_edit *rises,
                    struct error *err) {
    struct batch *batch = settling->batch;
    batch->raised += share->raised;
    for (unsigned m = 0; m < MOST_MEASURES; m++)
        batch->risen[m] = sum_add(batch->risen[m], share->risen[m]);
    for (size_t i = 0; i < share->unreadable.count; i++)
        if (!list_push(&settling->unreadable, share->unreadable.items[i], err)) return false;
    for (size_t i = 0; i < share->rises.added.count; i++)
        if (!level_edit_add(rises, segment_hold(share->rises.added.items[i].segment), false, err))
            return false;
    return true;
}

bool settle_batch(const struct settle_options *options, struct batch *batch,
                  struct level_edit *rises, struct error *err) {
    struct settling settling = {.options = options, .batch = batch};
    bool ok = note_windows(&settling, err) && sort_batch(&settling, err) &&
              cut_shares(&settling, err) &&
              pool_for_each(options->helpers, settling.shares.count, settle_share, &settling, err);
    for (size_t i = 0; i < settling.shares.count; i++) {
        struct share *share = &settling.shares.items[i];
        ok = ok && collect(&settling, share, rises, err);
        level_edit_free(&share->rises);
        free(share->unreadable.items);
    }
    ok = ok && reject_unreadable(&settling, err);
    free(settling.shares.items);
    free(settling.windows);
    free(settling.unreadable.items);
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) free(settling.values[d].items);
    return ok;
}
