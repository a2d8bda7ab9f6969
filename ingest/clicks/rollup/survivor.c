#include "ingest/clicks/rollup/survivor.h"

#include "ingest/clicks/rollup/packed.h"

static void add_totals(struct rollup_summary *summary, const struct schema *schema,
                       const uint64_t *amounts) {
    for (unsigned m = 0; m < schema->measures.count; m++) {
        summary->totals[m] = sum_add(summary->totals[m], amounts[m]);
        if (amounts[MEASURE_INVALID])
            summary->from_invalid[m] = sum_add(summary->from_invalid[m], amounts[m]);
    }
}

bool survivor_emit(struct worker *worker, const struct survivor *survivor, struct error *err) {
    const struct rollup *rollup = worker->rollup;
    const int dimension = rollup->options.rules->dimension;
    struct text body = survivor->body;
    const struct text reason = body_reason(body).size ? body_reason(body) : survivor->late_reason;
    char room[LONGEST_SPILLED];
    if (dimension >= 0 || reason.size || rollup->options.is_audit)
        body = text_between(room, pack_with_reason(room, body, reason, dimension));

    uint64_t amounts[MOST_MEASURES];
    worker->summary.inside++;
    if (!body_amounts(body, rollup->options.format, amounts)) return true;
    add_totals(&worker->summary, rollup->schema, amounts);
    worker->summary.digest += checksum(body, 0);
    if (reason.size && !reason_counts_add(&worker->summary.reasons, reason, 1, err)) return false;

    if (rollup->options.is_audit) {
        memcpy(room + body.size, &survivor->duplicates, sizeof(uint64_t));
        body.size += sizeof(uint64_t);
    }
    return spill_by_ad(worker, body, err);
}

bool spill_by_ad(struct worker *worker, struct text body, struct error *err) {
    const struct rollup *rollup = worker->rollup;
    struct text texts = body_texts(body);
    const uint64_t hash = (uint32_t)checksum(unpack_text(&texts), 0);
    return spill_add(&worker->spills[BY_AD], (unsigned)(hash * rollup->ad_partitions >> 32), body,
                     err);
}
