#include "ingest/clicks/rollup/workers.h"

#include "ingest/clicks/rollup/report_rows.h"
#include "storage/base/numbers.h"

#include <stdarg.h>
#include <stdio.h>

/* Makes room for an example in its place, or returns NULL if it isn't among the first. */
static struct example *place_example(struct remarks *remarks, uint64_t order) {
    unsigned place = remarks->example_count;
    while (place && order < remarks->examples[place - 1].order) place--;
    if (place == MOST_EXAMPLES || (place && order == remarks->examples[place - 1].order))
        return NULL;
    remarks->example_count += remarks->example_count < MOST_EXAMPLES;
    struct example *example = &remarks->examples[place];
    memmove(example + 1, example, (remarks->example_count - 1 - place) * sizeof *example);
    example->order = order;
    return example;
}

void remarks_add(struct remarks *remarks, uint64_t count, uint64_t order, const char *format, ...) {
    remarks->count += count;
    struct example *example = place_example(remarks, order);
    if (!example) return;
    va_list args;
    va_start(args, format);
    vsnprintf(example->message, sizeof example->message, format, args);
    va_end(args);
}

static void add_remarks(struct remarks *all, const struct remarks *some) {
    all->count += some->count;
    for (unsigned i = 0; i < some->example_count; i++)
        remarks_add(all, 0, some->examples[i].order, "%s", some->examples[i].message);
}

static bool add_summary(struct rollup_summary *all, const struct rollup_summary *some,
                        struct error *err) {
    all->inside += some->inside;
    all->varying_signs |= some->varying_signs;
    rule_doubts_add(&all->doubts, &some->doubts);
    all->read += some->read;
    all->without_id += some->without_id;
    all->without_account += some->without_account;
    all->outside += some->outside;
    all->given_measures |= some->given_measures;
    all->lacked_measures |= some->lacked_measures;
    all->digest += some->digest;
    all->verdicts += some->verdicts;
    all->subtotals += some->subtotals;
    all->likely_subtotals += some->likely_subtotals;
    all->marked_ads += some->marked_ads;
    all->has_repeated_header |= some->has_repeated_header;
    report_times_add(&all->times, &some->times);

    for (unsigned m = 0; m < MOST_MEASURES; m++) {
        all->totals[m] = sum_add(all->totals[m], some->totals[m]);
        all->from_invalid[m] = sum_add(all->from_invalid[m], some->from_invalid[m]);
    }
    add_remarks(&all->unknown_fields, &some->unknown_fields);
    add_remarks(&all->skipped, &some->skipped);
    add_remarks(&all->duplicates, &some->duplicates);
    add_remarks(&all->idle_verdicts, &some->idle_verdicts);
    add_remarks(&all->other_owners, &some->other_owners);
    return reason_counts_add_all(&all->reasons, &some->reasons, err);
}

struct step_call {
    struct rollup *rollup;
    worker_step *work;
    void *context;
};

static bool run_worker(void *context, size_t number, struct error *err) {
    const struct step_call *step_call = context;
    if (step_call->work(&step_call->rollup->workers[number], step_call->context, err)) return true;
    step_call->rollup->has_failed = true;
    return false;
}

bool workers_run(struct rollup *rollup, worker_step *work, void *context, struct error *err) {
    rollup->next_task = 0;
    bool ok =
        pool_for_each(rollup->pool, rollup->worker_count, run_worker,
                      &(struct step_call){.rollup = rollup, .work = work, .context = context}, err);
    for (unsigned i = 0; i < rollup->worker_count; i++) {
        ok = ok && add_summary(&rollup->summary, &rollup->workers[i].summary, err);
        reason_counts_free(&rollup->workers[i].summary.reasons);
        rollup->workers[i].summary = (struct rollup_summary){0};
    }
    return ok && (!workers_must_stop(rollup) || error_cancelled(err));
}

bool workers_read_partition(const struct rollup *rollup, enum partitioning by, unsigned partition,
                            record_visit *visit, void *context, struct error *err) {
    for (unsigned i = 0; i < rollup->worker_count; i++)
        if (!spill_read(&rollup->workers[i].spills[by], partition, visit, context, err))
            return false;
    return true;
}

bool workers_take_task(struct rollup *rollup, unsigned count, unsigned *task) {
    return !workers_must_stop(rollup) && (*task = rollup->next_task++) < count;
}

bool hash_range_process(hash_range_work *work, void *context, struct hash_range range,
                        struct error *err) {
    enum { MOST_HALVINGS = 16 };
    if (work(context, range, err)) return true;
    if (err->code != ERR_TOO_LARGE || range.bits == MOST_HALVINGS) return false;
    const struct hash_range lower = {.bits = range.bits + 1, .prefix = 2 * range.prefix};
    const struct hash_range upper = {.bits = lower.bits, .prefix = lower.prefix + 1};
    return hash_range_process(work, context, lower, err) &&
           hash_range_process(work, context, upper, err);
}
