#include "storage/compact/compaction.h"

#include "storage/base/time/clock.h"

enum {
    CROWD = 8,
    LIKE_SIZE_RATIO = 4,
    TINY_ROWS = 1024,       /* all below this are of a size */
    CHEAP_ROWS = 256 << 10, /* and so, once they are quiet, are all below this */
    QUIET_MS = 500,
    BATCH_MS = 200,
    SHUN_MS = 10000,
    /* These bound the time and the memory of one job. A larger partition keeps several files. */
    MOST_INPUT_ROWS = 256 << 20,
    MOST_INPUT_BYTES = 512 << 20,
};

struct compaction_job {
    struct segment_list inputs;
    bool folds, inputs_folded;
};

static int compare_rows(const void *a, const void *b) {
    return compare_u64((*(struct segment *const *)a)->info.rows,
                       (*(struct segment *const *)b)->info.rows);
}

/* How many of `segments` can go together, from the first, if none has more rows than `largest`. */
static size_t count_fitting(struct segment *const *segments, size_t count, uint64_t largest) {
    uint64_t rows = 0, bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const struct segment_info *info = &segments[i]->info;
        rows += info->rows;
        bytes += info->bytes;
        if (i > 0 && (i == MOST_MERGE_INPUTS || info->rows > largest || rows > MOST_INPUT_ROWS ||
                      bytes > MOST_INPUT_BYTES))
            return i;
    }
    return count;
}

static bool are_quiet(struct segment *const *segments, size_t count) {
    const int64_t now_ms = clock_steady_ms();
    for (size_t i = 0; i < count; i++)
        if (segments[i]->written_ms && now_ms - segments[i]->written_ms < QUIET_MS) return false;
    return true;
}

/* How many of `sorted` to merge, from the first: 0, or 2 and more. */
static size_t count_due(struct segment *const *sorted, size_t count, enum urgency urgency) {
    const uint64_t like_size = (uint64_t)LIKE_SIZE_RATIO * max_u32(sorted[0]->info.rows, TINY_ROWS);
    const uint64_t largest = urgency == AT_ONCE      ? UINT64_MAX
                             : urgency == WHEN_QUIET ? max_u64(like_size, CHEAP_ROWS)
                                                     : like_size;
    const size_t alike = count_fitting(sorted, count, largest);
    return alike >= (urgency == WHEN_CROWDED ? CROWD : 2) &&
                   (urgency != WHEN_QUIET || are_quiet(sorted, alike))
               ? alike
               : 0;
}

static bool take(struct compaction_job *job, struct segment *const *segments, size_t count,
                 struct error *err) {
    for (size_t i = 0; i < count; i++)
        if (!segment_list_add(&job->inputs, segment_hold(segments[i]), err)) return false;
    return true;
}

/* Chooses among those of `items` whose flag is the job's. */
static bool choose_among(const struct level_entry *items, size_t count,
                         const struct compaction_search *search, struct compaction_job *job,
                         struct error *err) {
    const enum urgency urgency = search->urgency;
    struct segment_list ready = {0}; /* borrows its segments */
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct segment *segment = items[i].segment;
        if (items[i].folded != job->inputs_folded ||
            (search->largest_rows && segment->info.rows > search->largest_rows))
            continue;
        if (urgency == AT_ONCE || (segment->shunned_until_ms <= clock_steady_ms() &&
                                   (!job->folds || are_quiet(&segment, 1))))
            ok = list_push(&ready, segment, err);
    }
    list_sort(&ready, compare_rows);
    if (ok && job->folds)
        ok = take(job, ready.items, count_fitting(ready.items, ready.count, UINT64_MAX), err);
    for (size_t first = 0; ok && first + 1 < ready.count && !job->inputs.count; first++)
        ok = take(job, ready.items + first,
                  count_due(ready.items + first, ready.count - first, urgency), err);
    free(ready.items);
    return ok;
}

/* One past the last item whose rows go to the same output as those of item `begin`. */
static size_t group_end(const struct level *level, const struct compaction_search *search,
                        size_t begin) {
    if (!search->folds) return level_partition_end(level, begin);
    const int64_t start = window_start(search->tier, level->items[begin].partition, 0);
    const int64_t end =
        min_i64(round_up(start + 1, partition_seconds(search->tier + 1)), search->ended_by);
    return level_find(level, window_at(search->tier, end).partition);
}

static bool run_job(const struct compaction_job *job,
                    const struct compaction_options *compaction_options, struct levels_edit *edit,
                    struct error *err) {
    const struct merge_options options = {.files = compaction_options->files,
                                          .inputs = job->inputs.items,
                                          .count = job->inputs.count,
                                          .in_memory = compaction_options->in_memory,
                                          .cancelled = compaction_options->cancelled,
                                          .folds = job->folds};
    struct segment *output;
    bool ok = segments_merge(&options, &output, err) &&
              levels_edit_add(edit, output, job->inputs_folded, err);
    for (size_t i = 0; i < options.count; i++) {
        struct segment *input = options.inputs[i];
        if (ok)
            ok = job->folds ? levels_edit_set_folded(edit, input, true, err)
                            : levels_edit_remove(edit, input, err);
        else
            input->shunned_until_ms = max_i64(input->shunned_until_ms, clock_steady_ms() + SHUN_MS);
    }
    return ok;
}

static bool compact_group(const struct level_entry *items, size_t count,
                          const struct compaction_search *search,
                          const struct compaction_options *options, struct levels_edit *edit,
                          struct error *err) {
    bool ok = true;
    for (int folded = 0; ok && folded <= !search->folds; folded++) {
        struct compaction_job job = {.folds = search->folds, .inputs_folded = folded};
        ok = choose_among(items, count, search, &job, err) &&
             (!job.inputs.count || run_job(&job, options, edit, err));
        segment_list_free(&job.inputs);
    }
    return ok;
}

bool compact_some(const struct level *level, struct compaction_search *search,
                  const struct compaction_options *options, struct levels_edit *edit,
                  struct error *err) {
    const int64_t deadline_ms = clock_steady_ms() + BATCH_MS;
    for (size_t begin = level_find(level, search->from), end; begin < level->count; begin = end) {
        const uint32_t partition = level->items[begin].partition;
        if (levels_edit_is_empty(edit))
            search->from = partition;
        else if (clock_steady_ms() >= deadline_ms)
            break;
        if (window_start(search->tier, partition + 1, 0) > search->ended_by) break;
        end = group_end(level, search, begin);
        if ((search->folds || end - begin > 1) &&
            !compact_group(level->items + begin, end - begin, search, options, edit, err))
            return false;
    }
    return true;
}

bool compact_levels(struct levels *levels, struct compaction_search search,
                    struct segment_files *files, struct error *err) {
    bool ok = true;
    for (bool worked = true; ok && worked;) {
        struct levels_edit edit = {0};
        ok = compact_some(levels->tiers[search.tier], &search,
                          &(struct compaction_options){.files = files}, &edit, err) &&
             levels_apply(levels, &edit, err);
        worked = !levels_edit_is_empty(&edit);
        levels_edit_free(&edit);
    }
    return ok;
}

static bool cut_segment(struct segment_files *files, struct segment *segment, struct span range,
                        struct levels_edit *edit, struct error *err) {
    const struct segment_info *info = &segment->info;
    struct merge_options options = {.files = files, .inputs = &segment, .count = 1};
    for (unsigned slot = 0; slot < partition_slots(info->tier); slot++) {
        const int64_t start = window_start(info->tier, info->partition, slot);
        if (start >= range.from && start < range.to) options.dropped_slots |= UINT64_C(1) << slot;
    }
    if (!(info->slots & options.dropped_slots))
        return levels_edit_set_folded(edit, segment, false, err);
    struct segment *rest = NULL;
    return (!(info->slots & ~options.dropped_slots) || segments_merge(&options, &rest, err)) &&
           levels_edit_add(edit, rest, false, err) && levels_edit_remove(edit, segment, err);
}

bool cut_range(struct segment_files *files, const struct level *level, enum tier tier,
               struct span range, struct levels_edit *edit, struct error *err) {
    const size_t end = level_find(level, window_at(tier, range.to - 1).partition + 1);
    for (size_t i = level_find(level, window_at(tier, range.from).partition); i < end; i++)
        if (!cut_segment(files, level->items[i].segment, range, edit, err)) return false;
    return true;
}
