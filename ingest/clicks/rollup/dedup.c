#include "ingest/clicks/rollup/dedup.h"

#include "ingest/clicks/rollup/packed.h"
#include "ingest/clicks/rollup/rate.h"
#include "storage/base/checksum.h"

#include <inttypes.h>

enum { BYTES_AROUND_AN_ID = 200 }; /* in the tables below, just after they have grown */

/* The records with one key, which is an id and the byte after it: an event's kind, or VERDICT_MARK.
 */
struct copies {
    char *best;
    uint16_t size, room;
    bool names_click; /* for a verdict */
    uint64_t count;
};

struct dedup {
    struct worker *worker;
    unsigned partition;
    struct hash_range range;
    struct interner keys;
    LIST(struct copies) copies; /* by the key's number */
    struct arena bodies;
    size_t held_bytes;
    bool has_clicks_without_id, has_verdicts;
};

static bool is_verdict(const char *body) { return (uint8_t)body[0] == VERDICT_MARK; }

static bool pass_on(struct worker *worker, struct survivor survivor, struct error *err) {
    const struct span range = worker->rollup->options.range;
    const int64_t seconds = body_seconds(survivor.body);
    if (seconds < range.from || seconds >= range.to) {
        worker->summary.outside++;
        return true;
    }
    const uint64_t viewer =
        rollup_limits_rate(worker->rollup) ? unpack_last_u64(&survivor.body) : 0;
    return viewer ? rate_add(worker, &survivor, viewer, err)
                  : survivor_emit(worker, &survivor, err);
}

static bool pass_on_without_id(void *worker, struct text record, struct error *err) {
    const struct text id = unpack_text(&record);
    return id.size ||
           pass_on(worker, (struct survivor){.id = id, .body = record, .late_reason = TEXT("")},
                   err);
}

/* Verdicts come in the order of their files, and the first gives the reason. */
static bool keep_if_best(struct dedup *dedup, struct copies *copies, struct text body,
                         struct error *err) {
    if (copies->count++ && (is_verdict(body.data) ||
                            text_compare(body, (struct text){copies->best, copies->size}) >= 0))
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

static bool gather(void *context, struct text record, struct error *err) {
    struct dedup *dedup = context;
    const struct text id = unpack_text(&record);
    dedup->has_clicks_without_id |= !id.size;
    if (!id.size || (dedup->range.bits && !hash_range_holds(dedup->range, checksum(id, 0))))
        return true;
    dedup->has_verdicts |= is_verdict(record.data);
    uint32_t number;
    if (!interner_add(&dedup->keys, (struct text){id.data, id.size + 1}, &number, err))
        return false;
    if (number == dedup->copies.count) {
        dedup->held_bytes += id.size + BYTES_AROUND_AN_ID;
        if (!list_push(&dedup->copies, (struct copies){0}, err)) return false;
    }
    if (dedup->held_bytes > 2 * dedup->worker->rollup->share_bytes)
        return error_set(err, ERR_TOO_LARGE,
                         "the ids don't fit in memory; allow more with --memory");
    return keep_if_best(dedup, &dedup->copies.items[number], record, err);
}

static struct text id_of(const struct dedup *dedup, size_t number) {
    const struct text key = dedup->keys.texts.items[number];
    return (struct text){key.data, key.size - 1};
}

/* Its reason, or empty if there is none. */
static struct text take_verdict(struct dedup *dedup, struct text id) {
    if (!dedup->has_verdicts) return TEXT("");
    char key[LONGEST_VALUE + 1];
    uint32_t number;
    *(char *)mempcpy(key, id.data, id.size) = (char)VERDICT_MARK;
    if (!interner_find(&dedup->keys, (struct text){key, id.size + 1}, &number)) return TEXT("");
    struct copies *verdict = &dedup->copies.items[number];
    verdict->names_click = true;
    return (struct text){verdict->best + 1, verdict->size - 1U};
}

static bool pass_on_best_copy(struct dedup *dedup, size_t number, struct error *err) {
    const struct copies *copies = &dedup->copies.items[number];
    const struct text id = id_of(dedup, number);
    if (is_verdict(copies->best)) return true;
    if (copies->count > 1)
        remarks_add(&dedup->worker->summary.duplicates, copies->count - 1, checksum(id, 0),
                    "the id %.*s came %" PRIu64 " times", TEXT_SHOWN(id), copies->count);
    return pass_on(dedup->worker,
                   (struct survivor){.id = id,
                                     .body = {copies->best, copies->size},
                                     .late_reason = take_verdict(dedup, id),
                                     .duplicates = copies->count - 1},
                   err);
}

static void count_verdicts(const struct dedup *dedup) {
    struct rollup_summary *summary = &dedup->worker->summary;
    for (size_t i = 0; dedup->has_verdicts && i < dedup->copies.count; i++) {
        const struct copies *copies = &dedup->copies.items[i];
        const struct text id = id_of(dedup, i);
        summary->verdicts += copies->names_click;
        if (is_verdict(copies->best) && !copies->names_click)
            remarks_add(&summary->idle_verdicts, 1, checksum(id, 0), "no click has the id %.*s",
                        TEXT_SHOWN(id));
    }
}

static bool dedup_hash_range(void *context, struct hash_range range, struct error *err) {
    struct dedup *dedup = context;
    dedup->range = range;
    dedup->copies.count = dedup->held_bytes = 0;
    dedup->has_verdicts = false;
    bool ok =
        workers_read_partition(dedup->worker->rollup, BY_ID, dedup->partition, gather, dedup, err);
    for (size_t i = 0; ok && i < dedup->copies.count; i++) ok = pass_on_best_copy(dedup, i, err);
    if (ok) count_verdicts(dedup);
    interner_free(&dedup->keys);
    arena_free(&dedup->bodies);
    return ok;
}

static bool dedup_partitions(struct worker *worker, void *context, struct error *err) {
    (void)context;
    struct dedup dedup = {.worker = worker};
    bool ok = true;
    while (ok && workers_take_task(worker->rollup, MOST_PARTITIONS, &dedup.partition)) {
        dedup.has_clicks_without_id = false;
        ok = hash_range_process(dedup_hash_range, &dedup, (struct hash_range){0}, err) &&
             (!dedup.has_clicks_without_id ||
              workers_read_partition(worker->rollup, BY_ID, dedup.partition, pass_on_without_id,
                                     worker, err));
        progress_add(worker->rollup->options.progress, 1);
    }
    free(dedup.copies.items);
    return ok &&
           (!rollup_limits_rate(worker->rollup) || spill_finish(&worker->spills[BY_VIEWER], err));
}

bool dedup_clicks(struct rollup *rollup, struct error *err) {
    progress_begin(rollup->options.progress, "removing duplicates", MOST_PARTITIONS, false);
    return workers_run(rollup, dedup_partitions, NULL, err);
}
