#include "ingest/clicks/rollup/rollup.h"

#include "ingest/clicks/rollup/aggregate.h"
#include "ingest/clicks/rollup/dedup.h"
#include "ingest/clicks/rollup/rate.h"
#include "ingest/clicks/rollup/reading.h"
#include "ingest/clicks/rollup/verdicts.h"
#include "storage/base/checksum.h"
#include "storage/base/numbers.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    SHARES = 5,
    SHARES_FOR_RATE = 2,
    SMALLEST_WORKER_BYTES = 32 << 20,
    LARGEST_SHARE_BYTES = 1 << 30
};
/* A partition's tables then fit in a core's cache (bench: rollup). */
enum { CLICKS_IN_A_PARTITION = 50000 };

enum { BYTES_FOR_AN_AD = 600 };

static bool start_workers(struct rollup *rollup, struct error *err) {
    const struct rollup_options *options = &rollup->options;
    const unsigned most = options->most_workers ? options->most_workers : core_count();
    const unsigned count =
        (unsigned)min_u64(most, max_u64(options->memory_bytes / SMALLEST_WORKER_BYTES, 1));
    const unsigned shares = SHARES + (rollup_limits_rate(rollup) ? SHARES_FOR_RATE : 0);
    rollup->share_bytes = min_u64(options->memory_bytes / count / shares, LARGEST_SHARE_BYTES);
    rollup->workers = allocate(count, sizeof *rollup->workers, err);
    if (!rollup->workers) return false;
    rollup->worker_count = count;
    const struct spill spill = {.directory = options->temporary_directory,
                                .block_bytes = rollup->share_bytes};
    for (unsigned i = 0; i < count; i++)
        rollup->workers[i] = (struct worker){.rollup = rollup, .spills = {spill, spill, spill}};
    /* If there is no memory even for a thread's stack, the workers take turns on this thread. */
    if (count > 1) pool_start(count, &rollup->pool, &(struct error){0});
    return true;
}

/* A partition's ads must fit in memory even if each click has its own. */
static unsigned count_ad_partitions(const struct rollup *rollup) {
    const uint64_t clicks = min_u64(CLICKS_IN_A_PARTITION, rollup->share_bytes / BYTES_FOR_AN_AD);
    return (unsigned)min_u64(rollup->summary.read / clicks + 1, MOST_PARTITIONS);
}

static void free_spills(struct rollup *rollup, enum partitioning by) {
    for (unsigned i = 0; i < rollup->worker_count; i++) spill_free(&rollup->workers[i].spills[by]);
}

static bool finish_spill_by_ad(struct worker *worker, void *context, struct error *err) {
    (void)context;
    return spill_finish(&worker->spills[BY_AD], err);
}

bool rollup_open(const struct rollup_options *options, struct rollup **out, struct error *err) {
    struct rollup *rollup = *out = allocate(1, sizeof *rollup, err);
    if (!rollup) return false;
    rollup->options = *options;
    rollup->schema = options->format->rules.schema;
    if (!start_workers(rollup, err)) return false;
    for (char **path = options->verdicts; path && *path; path++)
        if (!verdicts_read(*path, &rollup->workers[0].spills[BY_ID], &rollup->summary.verdict_hash,
                           err))
            return false;
    if (options->reports) rollup->ad_partitions = MOST_PARTITIONS;
    if (!read_clicks(rollup, err)) return false;
    if (options->reports) return workers_run(rollup, finish_spill_by_ad, NULL, err);
    rollup->ad_partitions = count_ad_partitions(rollup);
    if (!dedup_clicks(rollup, err)) return false;
    free_spills(rollup, BY_ID);
    if (rollup_limits_rate(rollup) && !limit_rates(rollup, err)) return false;
    free_spills(rollup, BY_VIEWER);
    return workers_run(rollup, finish_spill_by_ad, NULL, err);
}

const struct rollup_summary *rollup_summary(const struct rollup *rollup) {
    return &rollup->summary;
}

bool rollup_warn(const struct rollup *rollup, struct warnings *warnings, struct error *err) {
    const struct rollup_summary *summary = &rollup->summary;
    return warn_of_event_signs(summary->varying_signs, warnings, err) &&
           warn_of_rule_doubts(&summary->doubts, warnings, err) &&
           warn_of_invalid_amounts(rollup->schema, summary->from_invalid, warnings, err);
}

unsigned rollup_lacking_measures(const struct rollup *rollup) {
    const unsigned configured = (1U << rollup->schema->measures.count) - (1U << BUILT_IN_MEASURES);
    return configured & ~rollup->summary.given_measures;
}

/* What makes other figures of the same clicks. */
static uint64_t settings_hash(const struct rollup *rollup, uint64_t carrying) {
    const struct column_defs *measures = &rollup->schema->measures;
    const struct events *events = &rollup->options.format->events;
    uint64_t hash = carrying;
    for (unsigned m = 0; m < measures->count; m++)
        hash = mix_bits(hash + 1 + (measures->items[m].money == MONEY_YES));
    for (unsigned i = 0; i < events->count; i++) hash = mix_bits(hash + events->kinds[i].adds);
    return hash;
}

struct rollup_name rollup_name_run(const struct rollup *rollup, const char *rules,
                                   uint64_t carrying) {
    const struct span range = rollup->options.range;
    uint64_t digest = rollup->summary.digest + settings_hash(rollup, carrying);
    digest = checksum((struct text){(const char *)&range, sizeof range}, digest);
    digest = checksum(text_of(rules ? rules : ""), digest);
    struct rollup_name name;
    snprintf(name.text, sizeof name.text, "%.*s.%012" PRIx64,
             range.from % DAY_SECONDS || range.to % DAY_SECONDS ? 13 : 10,
             instant_utc(range.from).text, digest >> 16);
    return name;
}

bool rollup_write(struct rollup *rollup, rollup_sink *sink, void *context, struct error *err) {
    rollup->summary.other_owners = (struct remarks){0};
    return aggregate_clicks(rollup, sink, context, err);
}

void rollup_close(struct rollup *rollup) {
    if (!rollup) return;
    pool_stop(rollup->pool);
    for (enum partitioning by = 0; by < PARTITIONINGS; by++) free_spills(rollup, by);
    reason_counts_free(&rollup->summary.reasons);
    free(rollup->workers);
    free(rollup);
}
