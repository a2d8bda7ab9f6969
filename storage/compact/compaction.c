#include "storage/compact/compaction.h"

#include "storage/base/time/clock.h"

enum {
    CROWD = 8,
    LIKE_SIZE_RATIO = 4,
    TINY_ROWS = 1024,       /* all below this are of a size */
    CHEAP_ROWS = 256 << 10, /* and so, once they are quiet, are all below this */
    QUIET_MS = 500,
    BATCH_MS = 200,
    /* These bound the time and the memory of one merge. A larger partition keeps several files. */
    MOST_INPUT_ROWS = 256 << 20,
    MOST_INPUT_BYTES = 512 << 20,
};

struct selection {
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

bool compaction_can_take(struct segment *const *segments, size_t count) {
    return count_fitting(segments, count, UINT64_MAX) == count;
}

static bool are_quiet(struct segment *const *segments, size_t count,
                      const struct compaction_search *search) {
    const int64_t start = window_start(search->tier, segments[0]->info.partition, 0),
                  end = start + partition_seconds(search->tier), now_ms = clock_steady_ms();
    if (start < search->loading.to && end > search->loading.from) return false;
    for (size_t i = 0; end > search->complete_by && i < count; i++)
        if (segments[i]->written_ms && now_ms - segments[i]->written_ms < QUIET_MS) return false;
    return true;
}

/* How many of `sorted` to merge, from the first. */
static size_t count_due(struct segment *const *sorted, size_t count,
                        const struct compaction_search *search) {
    if (search->upgrades) return 1;
    const enum urgency urgency = search->urgency;
    const uint64_t like_size = (uint64_t)LIKE_SIZE_RATIO * max_u32(sorted[0]->info.rows, TINY_ROWS);
    const uint64_t largest = urgency == AT_ONCE      ? UINT64_MAX
                             : urgency == WHEN_QUIET ? max_u64(like_size, CHEAP_ROWS)
                                                     : like_size;
    const size_t alike = count_fitting(sorted, count, largest);
    return alike >= (urgency == WHEN_CROWDED ? CROWD : 2) &&
                   (urgency != WHEN_QUIET || are_quiet(sorted, alike, search))
               ? alike
               : 0;
}

static bool take(struct selection *selection, struct segment *const *segments, size_t count,
                 struct error *err) {
    for (size_t i = 0; i < count; i++)
        if (!segment_list_add(&selection->inputs, segment_hold(segments[i]), err)) return false;
    return true;
}

static bool is_candidate(const struct segment *segment, const struct compaction_search *search) {
    if (search->upgrades) return segment->info.is_format_1 && !segment->is_damaged;
    return !search->largest_rows || segment->info.rows <= search->largest_rows;
}

/* Chooses among those of `items` whose flag is the selection's. */
static bool choose_among(struct compaction *compaction, const struct level_entry *items,
                         size_t count, const struct compaction_search *search,
                         struct selection *selection, struct error *err) {
    const enum urgency urgency = search->urgency;
    struct segment_list ready = {0}; /* borrows its segments */
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct segment *segment = items[i].segment;
        if (items[i].folded != selection->inputs_folded || !is_candidate(segment, search)) continue;
        if (compaction->claimed && segment->claimed_by)
            compaction->is_blocked = true;
        else if (urgency == AT_ONCE || (segment->shunned_until_ms <= clock_steady_ms() &&
                                        (!selection->folds || are_quiet(&segment, 1, search))))
            ok = list_push(&ready, segment, err);
    }
    list_sort(&ready, compare_rows);
    if (ok && selection->folds)
        ok = take(selection, ready.items, count_fitting(ready.items, ready.count, UINT64_MAX), err);
    for (size_t first = 0; ok && first < ready.count && !selection->inputs.count; first++)
        ok = take(selection, ready.items + first,
                  count_due(ready.items + first, ready.count - first, search), err);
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

/* Empties the selection if another job has got to one of its segments since they were chosen. */
static bool claim_inputs(struct compaction *compaction, struct selection *selection,
                         struct error *err) {
    for (size_t i = 0; compaction->claimed && i < selection->inputs.count; i++) {
        struct level_entry entry = {.segment = selection->inputs.items[i]};
        enum claim_result result;
        if (!claim_segment(compaction->claimed, &entry, &result, err)) return false;
        if (result == SEGMENT_CLAIMED && entry.folded == selection->inputs_folded) continue;
        compaction->is_blocked = true;
        segment_list_free(&selection->inputs);
    }
    return true;
}

static struct merge_options options_for(const struct compaction *compaction,
                                        struct segment *const *inputs, size_t count) {
    return (struct merge_options){.files = compaction->files,
                                  .inputs = inputs,
                                  .count = count,
                                  .in_memory = compaction->in_memory,
                                  .jobs = compaction->jobs,
                                  .gives_way = compaction->gives_way};
}

static bool merge_selection(const struct compaction *compaction, const struct selection *selection,
                            struct levels_edit *edit, struct error *err) {
    struct merge_options options =
        options_for(compaction, selection->inputs.items, selection->inputs.count);
    options.folds = selection->folds;
    struct segment *output;
    bool ok = segments_merge(&options, &output, err) &&
              levels_edit_add(edit, output, selection->inputs_folded, err);
    for (size_t i = 0; i < options.count; i++) {
        struct segment *input = options.inputs[i];
        if (ok)
            ok = selection->folds ? levels_edit_set_folded(edit, input, true, err)
                                  : levels_edit_remove(edit, input, err);
        else
            input->shunned_until_ms = max_i64(input->shunned_until_ms, clock_steady_ms() + SHUN_MS);
    }
    return ok;
}

static bool compact_group(struct compaction *compaction, const struct level_entry *items,
                          size_t count, const struct compaction_search *search,
                          struct levels_edit *edit, struct error *err) {
    bool ok = true;
    for (int folded = 0; ok && folded <= !search->folds; folded++) {
        struct selection selection = {.folds = search->folds, .inputs_folded = folded};
        ok = choose_among(compaction, items, count, search, &selection, err) &&
             claim_inputs(compaction, &selection, err) &&
             (!selection.inputs.count || merge_selection(compaction, &selection, edit, err));
        segment_list_free(&selection.inputs);
    }
    return ok;
}

bool compact_some(struct compaction *compaction, const struct level *level,
                  struct compaction_search *search, struct levels_edit *edit, struct error *err) {
    const int64_t deadline_ms = clock_steady_ms() + BATCH_MS;
    for (size_t begin = level_find(level, search->from), end; begin < level->count; begin = end) {
        const uint32_t partition = level->items[begin].partition;
        if (compaction->is_blocked && search->urgency == AT_ONCE) break;
        if (levels_edit_is_empty(edit))
            search->from = partition;
        else if (clock_steady_ms() >= deadline_ms)
            break;
        if (window_start(search->tier, partition + 1, 0) > search->ended_by) break;
        end = group_end(level, search, begin);
        if ((search->folds || search->upgrades || end - begin > 1) &&
            !compact_group(compaction, level->items + begin, end - begin, search, edit, err))
            return false;
    }
    return true;
}

bool compact_levels(struct compaction *compaction, struct levels *levels,
                    struct compaction_search search, struct error *err) {
    bool ok = true;
    for (bool worked = true; ok && worked;) {
        struct levels_edit edit = {0};
        ok = compact_some(compaction, levels->tiers[search.tier], &search, &edit, err) &&
             levels_apply(levels, &edit, err);
        worked = !levels_edit_is_empty(&edit);
        levels_edit_free(&edit);
    }
    return ok;
}

bool compaction_cut(const struct compaction *compaction, struct segment *segment, struct span range,
                    struct segment **rest, struct error *err) {
    const struct segment_info *info = &segment->info;
    struct merge_options options = options_for(compaction, &segment, 1);
    for (unsigned slot = 0; slot < partition_slots(info->tier); slot++) {
        const int64_t start = window_start(info->tier, info->partition, slot);
        if (start >= range.from && start < range.to) options.dropped_slots |= UINT64_C(1) << slot;
    }
    *rest = info->slots & options.dropped_slots ? NULL : segment_hold(segment);
    return *rest || !(info->slots & ~options.dropped_slots) || segments_merge(&options, rest, err);
}
