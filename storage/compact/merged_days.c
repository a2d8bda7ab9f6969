#include "storage/compact/merged_days.h"

#include "storage/base/time/clock.h"
#include "storage/compact/compaction.h"
#include "storage/segment/merge.h"

enum { FEWEST_INPUTS = 4 };
/* The background waits this long after a day's last change. While its runs are being replaced one
 * by one, each commit would drop the new copy. */
enum { QUIET_MS = 3000 };

/* The segments of hours that make up one day, borrowed from a snapshot. */
struct inputs {
    struct span day;
    struct segment *items[MOST_MERGE_INPUTS];
    size_t count;
};

/* `span` is where the run is in force, within one day. False if its segments can't be merged
 * whole, such as when a later run overrides some of their hours. */
static bool add_inputs(struct inputs *inputs, const struct run *run, struct span span) {
    if (run->rows_gone || run->spec.grain == TIER_DAY || span.to % HOUR_SECONDS) return false;
    const struct window first = window_at(TIER_HOUR, span.from);
    const uint64_t slots = low_bits((int)((span.to - span.from) / HOUR_SECONDS)) << first.slot;
    const struct level *hours = run->levels.tiers[TIER_HOUR];
    for (size_t i = level_find(hours, first.partition);
         i < hours->count && hours->items[i].partition == first.partition; i++) {
        struct segment *segment = hours->items[i].segment;
        if (segment->info.slots & ~slots || segment->is_damaged ||
            inputs->count == MOST_MERGE_INPUTS)
            return false;
        inputs->items[inputs->count++] = segment;
    }
    return true;
}

/* False unless final runs fill the day, in enough pieces. */
static bool gather_day(const struct run_list *runs, int64_t start, struct inputs *inputs) {
    const int64_t end = start + DAY_SECONDS;
    inputs->day = (struct span){start, end};
    inputs->count = 0;
    for (size_t r = run_list_span_from(runs, start); start < end; r++) {
        if (r == runs->timeline.count || runs->timeline.items[r].span.from > start) return false;
        const struct run_span *in_force = &runs->timeline.items[r];
        const struct span span = {start, min_i64(in_force->span.to, end)};
        if (!add_inputs(inputs, run_list_numbered(runs, in_force->run), span)) return false;
        start = span.to;
    }
    return inputs->count >= FEWEST_INPUTS && compaction_can_take(inputs->items, inputs->count);
}

static bool should_wait(const struct inputs *inputs) {
    const int64_t now_ms = clock_steady_ms();
    for (size_t i = 0; i < inputs->count; i++) {
        const struct segment *input = inputs->items[i];
        if (input->shunned_until_ms > now_ms ||
            (input->written_ms && now_ms - input->written_ms < QUIET_MS))
            return true;
    }
    return false;
}

static bool find_day(const struct snapshot *snapshot, bool may_wait, struct inputs *inputs) {
    const struct run_list *runs = snapshot->runs;
    /* Only a day in which a span ends can have several runs. */
    for (size_t r = 0; r < runs->timeline.count;) {
        const int64_t start = round_down(runs->timeline.items[r].span.to, DAY_SECONDS);
        if (!snapshot_has_merged_day(snapshot, start) && gather_day(runs, start, inputs) &&
            !(may_wait && should_wait(inputs)))
            return true;
        r = run_list_span_from(runs, start + DAY_SECONDS);
    }
    return false;
}

/* The new copy takes the place of a damaged one, if there is one. */
static bool merge_day(struct claims *claims, const struct snapshot *snapshot,
                      const struct inputs *inputs, struct error *err) {
    struct merge_options options = {.files = claims->versions->files,
                                    .inputs = inputs->items,
                                    .count = inputs->count,
                                    .jobs = claims->jobs};
    struct change change = {0};
    struct segment *hours, *day;
    bool ok = change_drop_merged_days(&change, snapshot, inputs->day, err) &&
              segments_merge(&options, &hours, err) &&
              levels_edit_add(&change.merged_days, hours, true, err);
    options.inputs = &hours;
    options.count = 1;
    options.folds = true;
    ok = ok && segments_merge(&options, &day, err) &&
         levels_edit_add(&change.merged_days, day, false, err) &&
         versions_commit(claims->versions, &change, NULL, err);
    struct segment *first = inputs->items[0];
    if (!ok)
        first->shunned_until_ms = max_i64(first->shunned_until_ms, clock_steady_ms() + SHUN_MS);
    change_free(&change);
    return ok;
}

static bool has_work(struct versions *versions, bool may_wait) {
    struct snapshot *snapshot = versions_snapshot(versions);
    const bool found = find_day(snapshot, may_wait, &(struct inputs){0});
    snapshot_release(snapshot);
    return found;
}

bool merge_next_day(struct claims *claims, struct job *job, bool *merged, struct error *err) {
    *merged = false;
    if (!has_work(claims->versions, !job)) return true;
    /* The claim keeps the runs as they are until the commit. */
    if (job ? !claim_wait(claims, CLAIM_RUNS, err) : !claim_try(claims, CLAIM_RUNS)) return !job;
    struct snapshot *snapshot = versions_snapshot(claims->versions);
    struct inputs inputs;
    *merged = find_day(snapshot, !job, &inputs);
    const bool ok = !*merged || merge_day(claims, snapshot, &inputs, err);
    snapshot_release(snapshot);
    claim_release(claims, CLAIM_RUNS);
    return ok;
}
