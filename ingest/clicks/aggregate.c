#include "ingest/clicks/aggregate.h"

#include "ingest/clicks/table.h"

#include <pthread.h>

struct outlet {
    rollup_sink *sink;
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t moved;
    unsigned turn; /* the bin that may be written */
};

struct tallier {
    struct worker *worker;
    struct outlet *outlet;
    unsigned bin;
    struct portion portion;
    struct key_table table;
    struct buffer lines; /* that wait for their turn */
};

static void wait_for_turn(struct outlet *outlet, unsigned bin) {
    pthread_mutex_lock(&outlet->lock);
    while (outlet->turn != bin) pthread_cond_wait(&outlet->moved, &outlet->lock);
    pthread_mutex_unlock(&outlet->lock);
}

static void end_turn(struct outlet *outlet, unsigned bin) {
    wait_for_turn(outlet, bin);
    pthread_mutex_lock(&outlet->lock);
    outlet->turn++;
    pthread_cond_broadcast(&outlet->moved);
    pthread_mutex_unlock(&outlet->lock);
}

static bool send_lines(struct tallier *tallier, struct error *err) {
    const struct text lines = buffer_text(&tallier->lines);
    wait_for_turn(tallier->outlet, tallier->bin);
    tallier->lines.size = 0;
    return !lines.size || tallier->worker->rollup->has_failed ||
           tallier->outlet->sink(tallier->outlet->context, lines, err);
}

static bool hold_lines(void *context, struct text lines, struct error *err) {
    struct tallier *tallier = context;
    buffer_add_text(&tallier->lines, lines);
    return buffer_check(&tallier->lines, err) &&
           (tallier->lines.size < tallier->worker->rollup->share_bytes / 2 ||
            send_lines(tallier, err));
}

static bool count_click(void *context, struct text body, struct error *err) {
    struct tallier *tallier = context;
    return key_table_add(&tallier->table, body, tallier->portion,
                         3 * tallier->worker->rollup->share_bytes, err);
}

static bool aggregate_portion(void *context, struct portion portion, struct error *err) {
    struct tallier *tallier = context;
    const struct rollup *rollup = tallier->worker->rollup;
    struct rollup_summary *summary = &tallier->worker->summary;
    tallier->portion = portion;
    bool ok = true;
    for (unsigned i = 0; ok && i < rollup->worker_count; i++)
        ok = spill_read(&rollup->workers[i].by_ad, tallier->bin, count_click, tallier, err);
    ok = ok && key_table_write(&tallier->table, hold_lines, tallier, err);

    if (ok && !portion.prefix) owners_report(&tallier->table.owners, &summary->other_owners);
    key_table_free(&tallier->table);
    return ok;
}

static bool aggregate_bins(struct worker *worker, void *outlet, struct error *err) {
    struct rollup *rollup = worker->rollup;
    struct tallier tallier = {.worker = worker,
                              .outlet = outlet,
                              .table = {.schema = rollup->schema, .grain = rollup->options.grain}};
    bool ok = true;
    while (ok && workers_take_task(rollup, rollup->ad_bins, &tallier.bin)) {
        ok = portion_do(aggregate_portion, &tallier, (struct portion){0}, err) &&
             send_lines(&tallier, err);
        if (!ok) rollup->has_failed = true;
        end_turn(outlet, tallier.bin);
        progress_add(rollup->options.progress, 1);
    }
    buffer_free(&tallier.lines);
    return ok;
}

bool aggregate_clicks(struct rollup *rollup, rollup_sink *sink, void *context, struct error *err) {
    struct outlet outlet = {sink, context, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0};
    progress_begin(rollup->options.progress, "writing totals", rollup->ad_bins, false);
    return workers_run(rollup, aggregate_bins, &outlet, err);
}
