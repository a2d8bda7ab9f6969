#include "storage/write/settle.h"

#include "storage/base/log.h"
#include "storage/base/time/instant.h"
#include "storage/model/sort.h"
#include "storage/segment/builder.h"
#include "storage/segment/lookup.h"

#define UNUSED_CODE UINT32_MAX
enum { TASK_ROWS = 16 << 10 };

/* Renumbers the codes of one column so that they are places in a sorted list of just the values
 * that it uses. */
struct recoder {
    uint32_t *codes; /* by old code; UNUSED_CODE between calls */
    LIST(struct used_value) used;
    bool from_sorted; /* the old codes are in order already */
};

struct used_value {
    struct text text;
    uint32_t old_code;
};

static int compare_used(const void *a, const void *b) {
    return text_compare(((const struct used_value *)a)->text, ((const struct used_value *)b)->text);
}

static int compare_old_codes(const void *a, const void *b) {
    return compare_u64(((const struct used_value *)a)->old_code,
                       ((const struct used_value *)b)->old_code);
}

static bool recode(struct recoder *recoder, uint32_t *column, size_t count,
                   const struct text_list *from, struct text_list *to, struct error *err) {
    uint32_t *codes = recoder->codes;
    recoder->used.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (codes[column[i]] != UNUSED_CODE) continue;
        codes[column[i]] = 0;
        if (!list_push(&recoder->used, ((struct used_value){from->items[column[i]], column[i]}),
                       err))
            return false;
    }
    list_sort(&recoder->used, recoder->from_sorted ? compare_old_codes : compare_used);
    to->count = 0;
    if (!list_reserve(to, recoder->used.count, err)) return false;
    for (const struct used_value *used = recoder->used.items; to->count < recoder->used.count;
         used++) {
        codes[used->old_code] = (uint32_t)to->count;
        to->items[to->count++] = used->text;
    }
    for (size_t i = 0; i < count; i++) column[i] = codes[column[i]];
    for (size_t i = 0; i < recoder->used.count; i++)
        codes[recoder->used.items[i].old_code] = UNUSED_CODE;
    return true;
}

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
                        struct text_list *to, struct error *err) {
    for (unsigned d = 0; d < rows->keys - KEY_DIMENSIONS; d++)
        if (!recode(&settling->recoder, rows->key[KEY_DIMENSIONS + d], rows->count, &from[d],
                    &to[d], err))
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
    size_t most_values = 0;
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) {
        as_sent[d] = batch->values[d].texts;
        most_values = max_u64(most_values, as_sent[d].count);
    }
    settling->recoder.codes = allocate_raw(most_values, sizeof(uint32_t), err);
    if (!settling->recoder.codes) return false;
    for (size_t i = 0; i < most_values; i++) settling->recoder.codes[i] = UNUSED_CODE;
    struct sorter sorter = {0};
    bool ok = recode_rows(settling, &batch->rows, as_sent, settling->all_values, err) &&
              sort_rows(&sorter, &batch->rows, COMBINE_LARGEST, err);
    sorter_free(&sorter);
    settling->recoder.from_sorted = true;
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
    if (!subtract_stored(settling, rows, err) || !rows_drop_zeros(rows, err)) return false;
    if (!rows->count) return true;
    count_rises(settling->batch, rows);
    const struct build_options options = {settling->options->files, !settling->options->to_files,
                                          settling->batch->tier,    rows->key[KEY_PARTITION][0],
                                          settling->values,         .rolls_up = false};
    struct builder *builder = NULL;
    struct segment *segment;
    bool ok = recode_rows(settling, rows, settling->all_values, settling->values, err) &&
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
        ok = settle_partition(&settling, &rows, rises, err);
    }
    ok = ok && reject_unreadable(&settling, err);
    free(settling.windows);
    free(settling.unreadable.items);
    for (unsigned d = 0; d < MOST_DIMENSIONS; d++) {
        free(settling.all_values[d].items);
        free(settling.values[d].items);
    }
    free(settling.recoder.codes);
    free(settling.recoder.used.items);
    return ok;
}
