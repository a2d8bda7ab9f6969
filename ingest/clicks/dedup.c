#include "ingest/clicks/dedup.h"

#include "ingest/clicks/packed.h"
#include "storage/base/checksum.h"

#include <inttypes.h>

enum { BYTES_AROUND_AN_ID = 200 }; /* in the tables below, just after they have grown */

struct copies {
    char *best;
    uint16_t size, room;
    uint32_t verdict; /* the number of its reason, + 1; 0 if it has none */
    uint64_t count;
};

struct dedup {
    struct worker *worker;
    unsigned partition;
    struct hash_range range;
    struct interner ids;
    LIST(struct copies) copies; /* by the id's number */
    struct arena bodies;
    struct interner reasons;
    size_t held_bytes;
    bool has_clicks_without_id;
};

static void add_totals(struct rollup_summary *summary, const struct schema *schema,
                       struct text body) {
    const bool is_valid = body.data[PACKED_VALID_AT];
    summary->totals[is_valid ? MEASURE_VALID : MEASURE_INVALID]++;
    if (schema->measures.count == BUILT_IN_MEASURES) return;
    uint64_t added[MOST_MEASURES];
    body_measures(body, schema, added);
    for (unsigned m = BUILT_IN_MEASURES; m < schema->measures.count; m++) {
        summary->totals[m] = sum_add(summary->totals[m], added[m]);
        if (!is_valid) summary->from_invalid[m] = sum_add(summary->from_invalid[m], added[m]);
    }
}

/* What was decided about a click. */
struct judgement {
    struct text reason; /* empty if it is valid */
    uint64_t duplicates;
};

static struct judgement judgement_of_sender(struct text body) {
    return (struct judgement){.reason = body.data[PACKED_VALID_AT] ? TEXT("") : TEXT("sender")};
}

static bool emit_click(struct worker *worker, struct text body, struct judgement judgement,
                       struct error *err) {
    const struct rollup *rollup = worker->rollup;
    const int64_t seconds = body_seconds(body);
    if (seconds < rollup->options.range.from || seconds >= rollup->options.range.to) {
        worker->summary.outside++;
        return true;
    }
    add_totals(&worker->summary, rollup->schema, body);
    worker->summary.digest += checksum(body, 0);
    struct text texts = body_texts(body);
    const uint64_t hash = (uint32_t)checksum(unpack_text(&texts), 0);
    char judged[LONGEST_SPILLED];
    if (rollup->options.is_audit) {
        char *end = pack_text(mempcpy(judged, body.data, body.size), judgement.reason);
        body = text_between(judged, mempcpy(end, &judgement.duplicates, sizeof(uint64_t)));
    }
    return spill_add(&worker->by_ad, (unsigned)(hash * rollup->ad_partitions >> 32), body, err);
}

static bool emit_without_id(void *worker, struct text record, struct error *err) {
    return unpack_text(&record).size ||
           emit_click(worker, record, judgement_of_sender(record), err);
}

static bool keep_if_best(struct dedup *dedup, struct copies *copies, struct text body,
                         struct error *err) {
    if (copies->count++ && text_compare(body, (struct text){copies->best, copies->size}) >= 0)
        return true;
    if (body.size > copies->room) {
        copies->best = arena_allocate(&dedup->bodies, body.size, err);
        copies->room = (uint16_t)body.size;
        dedup->held_bytes += body.size;
        if (!copies->best) return false;
    }
    memcpy(copies->best, body.data, body.size);
    copies->size = (uint16_t)body.size;
    return true;
}

/* Verdicts come in the order of their files, and the first gives the reason. */
static bool note_verdict(struct dedup *dedup, struct copies *copies, struct text reason,
                         struct error *err) {
    if (copies->verdict) return true;
    if (!interner_add(&dedup->reasons, reason, &copies->verdict, err)) return false;
    copies->verdict++;
    return true;
}

static bool gather(void *context, struct text record, struct error *err) {
    struct dedup *dedup = context;
    const struct text id = unpack_text(&record);
    dedup->has_clicks_without_id |= !id.size;
    if (!id.size || (dedup->range.bits && !hash_range_holds(dedup->range, checksum(id, 0))))
        return true;
    uint32_t number;
    if (!interner_add(&dedup->ids, id, &number, err)) return false;
    if (number == dedup->copies.count) {
        dedup->held_bytes += id.size + BYTES_AROUND_AN_ID;
        if (!list_push(&dedup->copies, (struct copies){0}, err)) return false;
    }
    if (dedup->held_bytes > 2 * dedup->worker->rollup->share_bytes)
        return error_set(err, ERR_TOO_LARGE, "the ids don't fit in memory");
    struct copies *copies = &dedup->copies.items[number];
    return (uint8_t)record.data[0] == VERDICT_MARK
               ? note_verdict(dedup, copies, text_after(record, 1), err)
               : keep_if_best(dedup, copies, record, err);
}

static bool emit_best_copy(const struct dedup *dedup, struct text id, struct copies *copies,
                           struct error *err) {
    struct rollup_summary *summary = &dedup->worker->summary;
    if (!copies->count) {
        remarks_add(&summary->idle_verdicts, 1, checksum(id, 0), "no click has the id %.*s",
                    TEXT_SHOWN(id));
        return true;
    }
    if (copies->count > 1)
        remarks_add(&summary->duplicates, copies->count - 1, checksum(id, 0),
                    "the id %.*s came %" PRIu64 " times", TEXT_SHOWN(id), copies->count);
    const struct text body = {copies->best, copies->size};
    struct judgement judgement = judgement_of_sender(body);
    judgement.duplicates = copies->count - 1;
    summary->verdicts += copies->verdict != 0;
    if (copies->verdict && !judgement.reason.size) {
        judgement.reason = dedup->reasons.texts.items[copies->verdict - 1];
        copies->best[PACKED_VALID_AT] = 0;
    }
    return emit_click(dedup->worker, body, judgement, err);
}

static bool read_partition(const struct dedup *dedup, record_visit *visit, void *context,
                           struct error *err) {
    const struct rollup *rollup = dedup->worker->rollup;
    for (unsigned i = 0; i < rollup->worker_count; i++)
        if (!spill_read(&rollup->workers[i].by_id, dedup->partition, visit, context, err))
            return false;
    return true;
}

static bool dedup_hash_range(void *context, struct hash_range range, struct error *err) {
    struct dedup *dedup = context;
    dedup->range = range;
    dedup->copies.count = dedup->held_bytes = 0;
    bool ok = read_partition(dedup, gather, dedup, err);
    for (size_t i = 0; ok && i < dedup->copies.count; i++)
        ok = emit_best_copy(dedup, dedup->ids.texts.items[i], &dedup->copies.items[i], err);
    interner_free(&dedup->ids);
    arena_free(&dedup->bodies);
    interner_free(&dedup->reasons);
    return ok;
}

static bool dedup_partitions(struct worker *worker, void *context, struct error *err) {
    (void)context;
    struct dedup dedup = {.worker = worker};
    bool ok = true;
    while (ok && workers_take_task(worker->rollup, MOST_PARTITIONS, &dedup.partition)) {
        dedup.has_clicks_without_id = false;
        ok = hash_range_process(dedup_hash_range, &dedup, (struct hash_range){0}, err) &&
             (!dedup.has_clicks_without_id || read_partition(&dedup, emit_without_id, worker, err));
        progress_add(worker->rollup->options.progress, 1);
    }
    free(dedup.copies.items);
    return ok && spill_finish(&worker->by_ad, err);
}

bool dedup_clicks(struct rollup *rollup, struct error *err) {
    progress_begin(rollup->options.progress, "removing duplicates", MOST_PARTITIONS, false);
    return workers_run(rollup, dedup_partitions, NULL, err);
}
