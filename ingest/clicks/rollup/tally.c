/* The last step of an audit (rollup.h): sums the deduplicated clicks of one account. An ad's clicks
 * count under its owner, as in a recount, so each partition is read twice: for the owners, and then
 * for the sums. */
#include "ingest/clicks/rollup/owners.h"
#include "ingest/clicks/rollup/packed.h"
#include "ingest/clicks/rollup/workers.h"

#include <pthread.h>

struct shared_tally {
    struct tally *tally;
    pthread_mutex_t lock;
};

struct tallier {
    struct worker *worker;
    struct shared_tally *shared;
    struct owners owners;
};

static bool note_owner(void *context, struct text body, struct error *err) {
    struct tallier *tallier = context;
    struct text texts = body_texts(body);
    return owners_note(&tallier->owners, body, &texts, &(uint32_t){0}, err);
}

static bool is_of_account(const struct tallier *tallier, struct text body) {
    const struct tally *tally = tallier->shared->tally;
    struct text texts = body_texts(body), ids[ID_KINDS];
    uint32_t ad = 0;
    interner_find(&tallier->owners.ads, unpack_text(&texts), &ad);
    owners_ids(&tallier->owners, ad, ids);
    return ids[ID_ACCOUNT].size ? text_equal(ids[ID_ACCOUNT], tally->account)
                                : interner_find(tally->ads, ids[ID_AD], &ad);
}

static bool count_click(void *context, struct text body, struct error *err) {
    struct tallier *tallier = context;
    if (!is_of_account(tallier, body)) return true;
    const struct schema *schema = tallier->worker->rollup->schema;
    struct tally *tally = tallier->shared->tally;
    uint64_t added[MOST_MEASURES];
    const uint64_t duplicates = unpack_last_u64(&body);
    body_amounts(body, tallier->worker->rollup->options.format, added);
    const struct text reason = body_reason(body);
    pthread_mutex_lock(&tallier->shared->lock);
    for (unsigned m = 0; m < schema->measures.count; m++)
        tally->totals[m] = sum_add(tally->totals[m], added[m]);
    tally->duplicates += duplicates;
    const bool ok = !reason.size || reason_counts_add(&tally->reasons, reason, 1, err);
    pthread_mutex_unlock(&tallier->shared->lock);
    return ok;
}

static bool tally_partitions(struct worker *worker, void *shared, struct error *err) {
    struct rollup *rollup = worker->rollup;
    struct tallier tallier = {.worker = worker, .shared = shared};
    bool ok = true;
    for (unsigned partition; ok && workers_take_task(rollup, rollup->ad_partitions, &partition);) {
        ok = workers_read_partition(rollup, BY_AD, partition, note_owner, &tallier, err) &&
             workers_read_partition(rollup, BY_AD, partition, count_click, &tallier, err);
        if (ok) owners_report(&tallier.owners, &worker->summary.other_owners);
        owners_free(&tallier.owners);
        progress_add(rollup->options.progress, 1);
    }
    return ok;
}

bool rollup_tally(struct rollup *rollup, struct tally *tally, struct error *err) {
    struct shared_tally shared = {.tally = tally, .lock = PTHREAD_MUTEX_INITIALIZER};
    progress_begin(rollup->options.progress, "counting", rollup->ad_partitions, false);
    return workers_run(rollup, tally_partitions, &shared, err);
}
