#include "ingest/clicks/rollup/aggregate.h"

#include "ingest/clicks/rollup/table.h"

#include <pthread.h>

struct output {
    rollup_sink *sink;
    void *context;
    pthread_mutex_t lock;
    pthread_cond_t turn_changed;
    unsigned turn; /* the partition that may be written */
};

struct aggregator {
    struct worker *worker;
    struct output *output;
    unsigned partition;
    struct hash_range range;
    struct key_table table;
    struct buffer lines; /* that wait for their turn */
};

static void wait_for_turn(struct output *output, unsigned partition) {
    pthread_mutex_lock(&output->lock);
    while (output->turn != partition) pthread_cond_wait(&output->turn_changed, &output->lock);
    pthread_mutex_unlock(&output->lock);
}

static void end_turn(struct output *output, unsigned partition) {
    wait_for_turn(output, partition);
    pthread_mutex_lock(&output->lock);
    output->turn++;
    pthread_cond_broadcast(&output->turn_changed);
    pthread_mutex_unlock(&output->lock);
}

static bool send_lines(struct aggregator *aggregator, struct error *err) {
    const struct text lines = buffer_text(&aggregator->lines);
    wait_for_turn(aggregator->output, aggregator->partition);
    aggregator->lines.size = 0;
    return !lines.size || aggregator->worker->rollup->has_failed ||
           aggregator->output->sink(aggregator->output->context, lines, err);
}

static bool hold_lines(void *context, struct text lines, struct error *err) {
    struct aggregator *aggregator = context;
    buffer_add_text(&aggregator->lines, lines);
    return buffer_check(&aggregator->lines, err) &&
           (aggregator->lines.size < aggregator->worker->rollup->share_bytes / 2 ||
            send_lines(aggregator, err));
}

static bool count_click(void *context, struct text body, struct error *err) {
    struct aggregator *aggregator = context;
    return key_table_add(&aggregator->table, body, aggregator->range,
                         3 * aggregator->worker->rollup->share_bytes, err);
}

static bool aggregate_hash_range(void *context, struct hash_range range, struct error *err) {
    struct aggregator *aggregator = context;
    const struct rollup *rollup = aggregator->worker->rollup;
    struct rollup_summary *summary = &aggregator->worker->summary;
    aggregator->range = range;
    const bool ok = workers_read_partition(rollup, BY_AD, aggregator->partition, count_click,
                                           aggregator, err) &&
                    key_table_write(&aggregator->table, hold_lines, aggregator, err);

    if (ok && !range.prefix) owners_report(&aggregator->table.owners, &summary->other_owners);
    key_table_free(&aggregator->table);
    return ok;
}

static bool aggregate_partitions(struct worker *worker, void *output, struct error *err) {
    struct rollup *rollup = worker->rollup;
    struct aggregator aggregator = {
        .worker = worker, .output = output, .table = {.rollup = rollup}};
    bool ok = true;
    while (ok && workers_take_task(rollup, rollup->ad_partitions, &aggregator.partition)) {
        ok = hash_range_process(aggregate_hash_range, &aggregator, (struct hash_range){0}, err) &&
             send_lines(&aggregator, err);
        if (!ok) rollup->has_failed = true;
        end_turn(output, aggregator.partition);
        progress_add(rollup->options.progress, 1);
    }
    buffer_free(&aggregator.lines);
    return ok;
}

bool aggregate_clicks(struct rollup *rollup, rollup_sink *sink, void *context, struct error *err) {
    struct output output = {.sink = sink,
                            .context = context,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .turn_changed = PTHREAD_COND_INITIALIZER};
    progress_begin(rollup->options.progress, "writing totals", rollup->ad_partitions, false);
    return workers_run(rollup, aggregate_partitions, &output, err);
}
