#include "ingest/kafka/load.h"

#include "ingest/kafka/replay_cutoff.h"
#include "ingest/totals/total.h"
#include "storage/base/checksum.h"
#include "storage/base/time/clock.h"

#include <inttypes.h>
#include <stdlib.h>

static void describe(const struct batch_source *source, uint32_t line, struct buffer *out) {
    const struct load *load = (const struct load *)source;
    const struct delivery *delivery = &load->deliveries[line - 1];
    buffer_printf(out, "topic %s, partition %u, offset %" PRId64, load->topic, delivery->partition,
                  delivery->offset);
}

static void note_reject(struct batch_source *source, uint32_t line, enum reject_code code) {
    struct delivery *delivery = &((struct load *)source)->deliveries[line - 1];
    const bool excused = code == REJECT_EXPIRED || code == REJECT_CORRUPT || code == REJECT_ERASED;
    ++*(excused ? &delivery->excused : &delivery->rejected);
}

static bool precedes(const struct delivery *delivery, uint64_t generation, const struct run *run) {
    int64_t end;
    return replay_cutoff_offset(run, generation, delivery->partition, &end)
               ? delivery->offset < end
               : delivery->written_at <= run->staged_at;
}

static void flag_superseded(const struct batch_source *source, const struct run_list *runs,
                            const struct batch *batch, uint8_t *flags) {
    const struct load *load = (const struct load *)source;
    struct span all = {INT64_MAX, 0};
    for (size_t i = 0; i < batch->rows.count; i++)
        all = (struct span){min_i64(all.from, batch_start(batch, i)),
                            max_i64(all.to, batch_start(batch, i) + 1)};
    for (size_t r = 0; r < runs->runs.count; r++) {
        const struct run *run = runs->runs.items[r];
        const struct span range = run->spec.range;
        if (run->spec.kind != RUN_CORRECTION || run->state != RUN_COMMITTED ||
            range.to <= all.from || range.from >= all.to)
            continue;
        for (size_t i = 0; i < batch->rows.count; i++) {
            const int64_t start = batch_start(batch, i);
            flags[i] |= start >= range.from && start < range.to &&
                        precedes(&load->deliveries[batch->sources.items[i].line - 1],
                                 load->generation, run);
        }
    }
}

static bool finish_init(struct load *load, const char *topic, size_t most, struct error *err) {
    load->source = (struct batch_source){
        .describe = describe, .note_reject = note_reject, .flag_superseded = flag_superseded};
    load->topic = topic;
    load->batch->source = &load->source;
    message_reader_init(&load->reader, load->recorder);
    load->deliveries = allocate_raw(most, sizeof(struct delivery), err);
    return load->deliveries != NULL;
}

bool load_init(struct load *load, const struct input_rules *rules, const char *topic,
               uint64_t generation, size_t most, struct error *err) {
    *load = (struct load){
        .generation = generation, .batch = &load->totals, .recorder = &load->totals_recorder};
    batch_init(load->batch, rules->schema, TIER_MINUTE);
    total_recorder_init(load->recorder, rules, load->batch, clock_now());
    return finish_init(load, topic, most, err) && batch_reserve(load->batch, most, err);
}

bool load_init_clicks(struct load *load, struct click_sink *clicks, const char *topic, size_t most,
                      struct error *err) {
    *load = (struct load){.clicks = clicks,
                          .batch = &load->collection.rejects,
                          .recorder = &load->collection.recorder};
    load->saving = (struct saving){0};
    load->epoch = collector_enter(clicks->collector);
    collection_init(&load->collection, clicks->collector, &clicks->collector->format->rules,
                    pipeline_outlet(clicks->pipeline), &load->saving);
    return finish_init(load, topic, most, err);
}

void load_free(struct load *load) {
    free(load->deliveries);
    recorder_free(load->recorder);
    batch_free(load->batch);
    if (!load->clicks) return;
    buffer_free(&load->saving.entries);
    collector_leave(load->clicks->collector, load->epoch);
}

static bool read_message(struct load *load, const rd_kafka_message_t *message, struct error *err) {
    const struct text key = message->key ? (struct text){message->key, message->key_len} : TEXT("");
    return message_read(&load->reader, load->count, key,
                        (struct text){message->payload, message->len}, err);
}

/* A click with no id gets the same one on every node, and if it is read again. */
static bool add_clicks(struct load *load, const rd_kafka_message_t *message,
                       struct delivery *delivery, int64_t *newest_minute, struct error *err) {
    struct collection *collection = &load->collection;
    const int64_t written_ms = rd_kafka_message_timestamp(message, NULL),
                  place[] = {message->partition, message->offset, written_ms};
    const bool is_plausible =
        delivery->written_at >= EARLIEST_START && delivery->written_at <= collection->now;
    collection->reader.arrival_ms = is_plausible ? written_ms : 1000 * collection->now;
    collection->id_prefix = checksum((struct text){(const char *)place, sizeof place},
                                     checksum(text_of(load->topic), 0)) |
                            1;
    collection->ids_given = 0;
    const size_t before = load->saving.count;
    if (!read_message(load, message, err)) return false;
    delivery->rows =
        (uint32_t)(load->saving.count - before) + delivery->rejected + delivery->excused;
    *newest_minute =
        max_i64(*newest_minute, round_down(collection->reader.arrival_ms / 1000, MINUTE_SECONDS));
    return true;
}

bool load_add(struct load *load, const rd_kafka_message_t *message, int64_t *newest_minute,
              struct error *err) {
    struct batch *batch = load->batch;
    struct delivery *delivery = &load->deliveries[load->count++];
    *delivery = (struct delivery){.partition = (uint32_t)message->partition,
                                  .offset = message->offset,
                                  .written_at = rd_kafka_message_timestamp(message, NULL) / 1000};
    if (load->clicks) return add_clicks(load, message, delivery, newest_minute, err);
    const size_t first_row = batch->rows.count;
    const int64_t watermark = batch->watermark;
    batch->watermark = 0;
    if (!read_message(load, message, err)) return false;
    delivery->rows = (uint32_t)(batch->rows.count - first_row) + delivery->rejected;
    *newest_minute = max_i64(*newest_minute, batch->watermark);
    for (size_t i = first_row; i < batch->rows.count; i++)
        *newest_minute = max_i64(*newest_minute, batch_start(batch, i));
    batch->watermark = max_i64(batch->watermark, watermark);
    return true;
}
