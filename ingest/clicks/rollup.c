#include "ingest/clicks/rollup.h"

#include "ingest/clicks/aggregate.h"
#include "ingest/clicks/dedup.h"
#include "ingest/clicks/reading.h"
#include "ingest/clicks/verdicts.h"
#include "storage/base/numbers.h"

enum { SHARES = 5, SMALLEST_WORKER_BYTES = 32 << 20, LARGEST_SHARE_BYTES = 1 << 30 };
/* A partition's tables then fit in a core's cache (bench: rollup). */
enum { CLICKS_IN_A_PARTITION = 50000 };

enum { BYTES_FOR_AN_AD = 600 };

static bool start_workers(struct rollup *rollup, struct error *err) {
    const struct rollup_options *options = &rollup->options;
    const unsigned count =
        (unsigned)min_u64(core_count(), max_u64(options->memory_bytes / SMALLEST_WORKER_BYTES, 1));
    rollup->share_bytes = min_u64(options->memory_bytes / count / SHARES, LARGEST_SHARE_BYTES);
    rollup->workers = allocate(count, sizeof *rollup->workers, err);
    if (!rollup->workers) return false;
    rollup->worker_count = count;
    const struct spill spill = {.directory = options->temporary_directory,
                                .block_bytes = rollup->share_bytes};
    for (unsigned i = 0; i < count; i++)
        rollup->workers[i] = (struct worker){.rollup = rollup, .by_id = spill, .by_ad = spill};
    return count == 1 || pool_start(count, &rollup->pool, err);
}

/* A partition's ads must fit in memory even if each click has its own. */
static unsigned count_ad_partitions(const struct rollup *rollup) {
    const uint64_t clicks = min_u64(CLICKS_IN_A_PARTITION, rollup->share_bytes / BYTES_FOR_AN_AD);
    return (unsigned)min_u64(rollup->summary.read / clicks + 1, MOST_PARTITIONS);
}

bool rollup_open(const struct rollup_options *options, struct rollup **out, struct error *err) {
    struct rollup *rollup = *out = allocate(1, sizeof *rollup, err);
    if (!rollup) return false;
    rollup->options = *options;
    rollup->schema = options->rules->schema;
    if (!start_workers(rollup, err)) return false;
    for (char **path = options->verdicts; path && *path; path++)
        if (!verdicts_read(*path, &rollup->workers[0].by_id, err)) return false;
    if (!read_clicks(rollup, err)) return false;
    rollup->ad_partitions = count_ad_partitions(rollup);
    if (!dedup_clicks(rollup, err)) return false;
    for (unsigned i = 0; i < rollup->worker_count; i++) spill_free(&rollup->workers[i].by_id);
    return true;
}

const struct rollup_summary *rollup_summary(const struct rollup *rollup) {
    return &rollup->summary;
}

bool rollup_write(struct rollup *rollup, rollup_sink *sink, void *context, struct error *err) {
    return aggregate_clicks(rollup, sink, context, err);
}

void rollup_close(struct rollup *rollup) {
    if (!rollup) return;
    pool_stop(rollup->pool);
    for (unsigned i = 0; i < rollup->worker_count; i++) {
        spill_free(&rollup->workers[i].by_id);
        spill_free(&rollup->workers[i].by_ad);
    }
    free(rollup->workers);
    free(rollup);
}
