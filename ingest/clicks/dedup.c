#include "ingest/clicks/dedup.h"

#include "ingest/clicks/packed.h"
#include "storage/base/checksum.h"

#include <inttypes.h>

enum { BYTES_AROUND_AN_ID = 200 }; /* in the tables below, just after they have grown */

struct copies {
    char *best;
    uint16_t size, room;
    bool has_verdict;
    uint64_t count;
};

struct sieve {
    struct worker *worker;
    unsigned bin;
    struct portion portion;
    struct interner ids;
    LIST(struct copies) copies; /* by the id's number */
    struct arena bodies;
    size_t held_bytes;
    bool has_nameless;
};

static void add_totals(struct rollup_summary *summary, const struct schema *schema,
                       struct text body) {
    summary->totals[body.data[PACKED_VALID_AT] ? MEASURE_VALID : MEASURE_INVALID]++;
    if (schema->measures.count == BUILT_IN_MEASURES) return;
    struct text rest = body_texts(body);
    for (unsigned i = 0; i < ID_KINDS + schema->dimensions.count; i++) unpack_text(&rest);
    for (unsigned m = BUILT_IN_MEASURES; m < schema->measures.count; m++)
        summary->totals[m] = sum_add(summary->totals[m], unpack_number(unpack_text(&rest)));
}

static bool pass_on(struct worker *worker, struct text body, struct error *err) {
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
    return spill_add(&worker->by_ad, (unsigned)(hash * rollup->ad_bins >> 32), body, err);
}

static bool pass_on_nameless(void *worker, struct text record, struct error *err) {
    return unpack_text(&record).size || pass_on(worker, record, err);
}

static bool keep_if_best(struct sieve *sieve, struct copies *copies, struct text body,
                         struct error *err) {
    if (copies->count++ && text_compare(body, (struct text){copies->best, copies->size}) >= 0)
        return true;
    if (body.size > copies->room) {
        copies->best = arena_allocate(&sieve->bodies, body.size, err);
        copies->room = (uint16_t)body.size;
        sieve->held_bytes += body.size;
        if (!copies->best) return false;
    }
    memcpy(copies->best, body.data, body.size);
    copies->size = (uint16_t)body.size;
    return true;
}

static bool gather(void *context, struct text record, struct error *err) {
    struct sieve *sieve = context;
    const struct text id = unpack_text(&record);
    sieve->has_nameless |= !id.size;
    if (!id.size || (sieve->portion.bits && !portion_holds(sieve->portion, checksum(id, 0))))
        return true;
    uint32_t number;
    if (!interner_add(&sieve->ids, id, &number, err)) return false;
    if (number == sieve->copies.count) {
        sieve->held_bytes += id.size + BYTES_AROUND_AN_ID;
        if (!list_push(&sieve->copies, (struct copies){0}, err)) return false;
    }
    if (sieve->held_bytes > 2 * sieve->worker->rollup->share_bytes)
        return error_set(err, ERR_TOO_LARGE, "the ids don't fit in memory");
    struct copies *copies = &sieve->copies.items[number];
    copies->has_verdict |= !record.size;
    return !record.size || keep_if_best(sieve, copies, record, err);
}

static bool settle(struct worker *worker, struct text id, struct copies *copies,
                   struct error *err) {
    struct rollup_summary *summary = &worker->summary;
    if (!copies->count) {
        remarks_add(&summary->idle_verdicts, 1, checksum(id, 0), "no click has the id %.*s",
                    TEXT_SHOWN(id));
        return true;
    }
    if (copies->count > 1)
        remarks_add(&summary->duplicates, copies->count - 1, checksum(id, 0),
                    "the id %.*s came %" PRIu64 " times", TEXT_SHOWN(id), copies->count);
    summary->verdicts += copies->has_verdict;
    if (copies->has_verdict) copies->best[PACKED_VALID_AT] = 0;
    return pass_on(worker, (struct text){copies->best, copies->size}, err);
}

static bool read_bin(const struct sieve *sieve, record_visit *visit, void *context,
                     struct error *err) {
    const struct rollup *rollup = sieve->worker->rollup;
    for (unsigned i = 0; i < rollup->worker_count; i++)
        if (!spill_read(&rollup->workers[i].by_id, sieve->bin, visit, context, err)) return false;
    return true;
}

static bool dedup_portion(void *context, struct portion portion, struct error *err) {
    struct sieve *sieve = context;
    sieve->portion = portion;
    sieve->copies.count = sieve->held_bytes = 0;
    bool ok = read_bin(sieve, gather, sieve, err);
    for (size_t i = 0; ok && i < sieve->copies.count; i++)
        ok = settle(sieve->worker, sieve->ids.texts.items[i], &sieve->copies.items[i], err);
    interner_free(&sieve->ids);
    arena_free(&sieve->bodies);
    return ok;
}

static bool dedup_bins(struct worker *worker, void *context, struct error *err) {
    (void)context;
    struct sieve sieve = {.worker = worker};
    bool ok = true;
    while (ok && workers_take_task(worker->rollup, MOST_BINS, &sieve.bin)) {
        sieve.has_nameless = false;
        ok = portion_do(dedup_portion, &sieve, (struct portion){0}, err) &&
             (!sieve.has_nameless || read_bin(&sieve, pass_on_nameless, worker, err));
        progress_add(worker->rollup->options.progress, 1);
    }
    free(sieve.copies.items);
    return ok && spill_finish(&worker->by_ad, err);
}

bool dedup_clicks(struct rollup *rollup, struct error *err) {
    progress_begin(rollup->options.progress, "removing duplicates", MOST_BINS, false);
    return workers_run(rollup, dedup_bins, NULL, err);
}
