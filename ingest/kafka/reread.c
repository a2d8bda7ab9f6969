#include "ingest/kafka/reread.h"

#include "ingest/kafka/load.h"
#include "ingest/kafka/replay_cutoff.h"
#include "storage/base/log.h"

#include <stdlib.h>

static bool is_correction_in(const struct run *run, uint64_t after, uint64_t through) {
    return run->spec.kind == RUN_CORRECTION && run->state == RUN_COMMITTED &&
           run->commit_order > after && run->commit_order <= through;
}

/* Without a replay cutoff for this generation, records are judged by their timestamps, so all are
 * read. If the replay cutoff is of an older generation, the records that followed it have gone with
 * that topic. */
static void plan_for(const struct run *run, struct offsets *offsets) {
    bool is_lost = false;
    for (size_t p = 0; p < offsets->partitions.count; p++) {
        struct position *position = &offsets->partitions.items[p];
        int64_t cutoff = 0;
        if (!replay_cutoff_offset(run, offsets->generation, (uint32_t)p, &cutoff) &&
            run->spec.cutoff.size)
            is_lost = true;
        if (is_lost && !position->stop) position->stop = STOP_REREAD_FAILED;
        if (cutoff >= position->next) continue;
        position->reread_from = min_i64(position_fetch_offset(position), cutoff);
        position->reread_to = position->next;
    }
    offsets->reread.earliest = min_i64(offsets->reread.earliest, run->spec.range.from);
    if (is_lost)
        log_event(LOG_ERROR,
                  "the topic was replaced after correction %.*s was staged, so the rows that came "
                  "in between can't be read again; its range may be too low",
                  TEXT_SHOWN(run->spec.id));
}

bool reread_plan(struct store *store, struct offsets *offsets) {
    struct snapshot *snapshot = store_snapshot(store);
    const struct run_list *list = snapshot->runs;
    struct reread *reread = &offsets->reread;
    const bool changes = reread->through != list->last_commit_order;
    /* A checkpoint of format 1 starts from here: the topic may have dropped the records of the
     * older corrections long ago. */
    const uint64_t planned = min_u64(reread->through, list->last_commit_order);
    if (changes && !offsets_is_rereading(offsets))
        *reread = (struct reread){.after = planned, .earliest = INT64_MAX};
    reread->through = list->last_commit_order;
    for (size_t r = 0; changes && r < list->runs.count; r++)
        if (is_correction_in(list->runs.items[r], planned, reread->through))
            plan_for(list->runs.items[r], offsets);
    snapshot_release(snapshot);
    return changes;
}

bool reread_advance(struct position *position, const rd_kafka_message_t *message) {
    if (stop_cause_of(message->err)) position->stop = STOP_REREAD_FAILED;
    if (message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) return false;
    const int64_t following = message->err ? message->offset : message->offset + 1;
    position->reread_from = min_i64(max_i64(position->reread_from, following), position->reread_to);
    return !message->err && message->offset < position->reread_to;
}

static void flag_rows_in(struct span range, const struct batch *batch, uint8_t *flags) {
    for (size_t i = 0; i < batch->rows.count; i++)
        flags[i] |= batch_start(batch, i) >= range.from && batch_start(batch, i) < range.to;
}

/* The store itself drops those among them that lie before a replay cutoff. */
static bool keep_corrected_ranges(struct store *store, struct reread reread, struct batch *batch,
                                  struct error *err) {
    uint8_t *flags = allocate(batch->rows.count, 1, err);
    if (!flags) return false;
    struct snapshot *snapshot = store_snapshot(store);
    for (size_t r = 0; r < snapshot->runs->runs.count; r++) {
        const struct run *run = snapshot->runs->runs.items[r];
        if (is_correction_in(run, reread.after, reread.through))
            flag_rows_in(run->spec.range, batch, flags);
    }
    snapshot_release(snapshot);
    batch_keep(batch, flags);
    free(flags);
    return true;
}

static void forget_rejects(struct batch *batch) {
    for (size_t i = 0; i < batch->rejects.count; i++) free(batch->rejects.items[i].message);
    batch->rejects.count = batch->rejected = 0;
    memset(batch->rejected_by_code, 0, sizeof batch->rejected_by_code);
}

bool reread_store(struct store *store, const struct input_rules *rules, const char *topic,
                  const struct offsets *offsets, const rd_kafka_message_t *const *messages,
                  size_t count, struct error *err) {
    if (!count) return true;
    struct load load;
    bool ok = load_init(&load, rules, topic, offsets->generation, count, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = !messages[i]->payload || load_add(&load, messages[i], &(int64_t){0}, err);
    forget_rejects(load.batch);
    load.batch->watermark = 0;
    ok = ok && keep_corrected_ranges(store, offsets->reread, load.batch, err) &&
         store_write(store, load.batch, err);
    load_free(&load);
    return ok;
}
