/* Few viewers pass the limit. So a partition is read once to count each viewer's clicks, and again
 * to put in order only the clicks of those who do. A third reading emits them all. */
#include "ingest/clicks/rollup/rate.h"

#include "ingest/clicks/rollup/packed.h"

enum { BYTES_FOR_A_VIEWER = 150, BYTES_AROUND_A_CONTENDER = 64 };

struct viewer_minute {
    uint64_t viewer, minute;
};

/* A click that may be among its viewer's first. */
struct contender {
    uint32_t group; /* the number of its viewer and minute */
    uint16_t id_size, body_size;
    char *bytes;    /* its own copy of the body, and then the id */
    uint64_t place; /* in the partition */
};

struct limiter {
    struct worker *worker;
    uint64_t limit;
    unsigned partition;
    struct hash_range range;
    uint64_t place; /* how many clicks of the range this reading has met */

    struct interner groups;
    LIST(uint64_t) counts; /* by group */
    bool has_excess;
    LIST(struct contender) contenders;
    size_t contender_bytes;
    uint8_t *is_excess; /* a bit for each place */
};

static struct text key_text(const struct viewer_minute *key) {
    return (struct text){(const char *)key, sizeof *key};
}

bool rate_add(struct worker *worker, const struct survivor *survivor, uint64_t viewer,
              struct error *err) {
    const struct viewer_minute key = {viewer,
                                      (uint64_t)body_seconds(survivor->body) / MINUTE_SECONDS};
    char packed[LONGEST_SPILLED], *end = mempcpy(packed, &key, sizeof key);
    end = pack_text(pack_text(end, survivor->id), survivor->late_reason);
    end = mempcpy(end, survivor->body.data, survivor->body.size);
    end = mempcpy(end, &survivor->duplicates, sizeof(uint64_t));
    return spill_add(&worker->spills[BY_VIEWER], checksum(key_text(&key), 0) % MOST_PARTITIONS,
                     text_between(packed, end), err);
}

/* False if the record is outside the range in hand. */
static bool unpack(const struct limiter *limiter, struct text record, struct text *key,
                   struct survivor *survivor) {
    *key = (struct text){record.data, sizeof(struct viewer_minute)};
    record = text_after(record, key->size);
    survivor->id = unpack_text(&record);
    survivor->late_reason = unpack_text(&record);
    survivor->duplicates = unpack_last_u64(&record);
    survivor->body = record;
    return !limiter->range.bits || hash_range_holds(limiter->range, checksum(*key, 0));
}

static bool too_large(struct error *err) {
    return error_set(err, ERR_TOO_LARGE,
                     "the viewers don't fit in memory; allow more with --memory");
}

static bool count_click(void *context, struct text record, struct error *err) {
    struct limiter *limiter = context;
    struct text key;
    uint32_t group;
    if (!unpack(limiter, record, &key, &(struct survivor){0})) return true;
    if (!interner_add(&limiter->groups, key, &group, err) ||
        (group == limiter->counts.count && !list_push(&limiter->counts, 0, err)))
        return false;
    limiter->place++;
    limiter->has_excess |= ++limiter->counts.items[group] > limiter->limit;
    return limiter->counts.count * BYTES_FOR_A_VIEWER <= limiter->worker->rollup->share_bytes ||
           too_large(err);
}

/* Clicks with no id may tie. The rest of the body then decides, and last the kind. */
static int compare_contenders(const void *left, const void *right) {
    const struct contender *a = left, *b = right;
    int order = compare_u64(a->group, b->group);
    if (!order)
        order = memcmp(a->bytes + PACKED_TIME_AT, b->bytes + PACKED_TIME_AT, PACKED_TIME_BYTES);
    if (!order)
        order = text_compare_shortest_first((struct text){a->bytes + a->body_size, a->id_size},
                                            (struct text){b->bytes + b->body_size, b->id_size});
    if (!order)
        order = text_compare((struct text){a->bytes + PACKED_TIME_AT, a->body_size - 1U},
                             (struct text){b->bytes + PACKED_TIME_AT, b->body_size - 1U});
    return order ? order : a->bytes[0] - b->bytes[0];
}

static size_t weight_of(const struct contender *contender) {
    return BYTES_AROUND_A_CONTENDER + (size_t)contender->id_size + contender->body_size;
}

static void drop_contender(struct limiter *limiter, struct contender *contender) {
    limiter->contender_bytes -= weight_of(contender);
    free(contender->bytes);
}

/* Keeps the first contenders of each group, and marks the rest as excess. */
static void prune(struct limiter *limiter) {
    list_sort(&limiter->contenders, compare_contenders);
    struct contender *items = limiter->contenders.items;
    size_t kept = 0;
    for (size_t i = 0; i < limiter->contenders.count; i++) {
        if (kept < limiter->limit || items[kept - limiter->limit].group != items[i].group) {
            items[kept++] = items[i];
            continue;
        }
        limiter->is_excess[items[i].place / 8] |= (uint8_t)(1U << items[i].place % 8);
        drop_contender(limiter, &items[i]);
    }
    limiter->contenders.count = kept;
}

static bool gather_contender(void *context, struct text record, struct error *err) {
    struct limiter *limiter = context;
    struct text key;
    struct survivor click;
    if (!unpack(limiter, record, &key, &click)) return true;
    uint32_t group = 0;
    const uint64_t place = limiter->place++;
    interner_find(&limiter->groups, key, &group);
    if (limiter->counts.items[group] <= limiter->limit) return true;
    const struct contender contender = {
        .group = group,
        .id_size = (uint16_t)click.id.size,
        .body_size = (uint16_t)click.body.size,
        .place = place,
        .bytes = list_reserve(&limiter->contenders, 1, err)
                     ? allocate_raw(click.body.size + click.id.size, 1, err)
                     : NULL};
    if (!contender.bytes) return false;
    memcpy(mempcpy(contender.bytes, click.body.data, click.body.size), click.id.data,
           click.id.size);
    limiter->contenders.items[limiter->contenders.count++] = contender;
    limiter->contender_bytes += weight_of(&contender);
    const size_t most_bytes = limiter->worker->rollup->share_bytes;
    if (limiter->contender_bytes < most_bytes) return true;
    prune(limiter);
    return limiter->contender_bytes <= most_bytes / 2 || too_large(err);
}

static bool emit_click(void *context, struct text record, struct error *err) {
    struct limiter *limiter = context;
    struct survivor click;
    if (!unpack(limiter, record, &(struct text){0}, &click)) return true;
    const uint64_t place = limiter->place++;
    if (limiter->is_excess[place / 8] >> place % 8 & 1)
        click.late_reason = reason_name(REASON_RATE);
    return survivor_emit(limiter->worker, &click, err);
}

static bool read_clicks(struct limiter *limiter, record_visit *visit, struct error *err) {
    limiter->place = 0;
    return workers_read_partition(limiter->worker->rollup, BY_VIEWER, limiter->partition, visit,
                                  limiter, err);
}

static bool limit_hash_range(void *context, struct hash_range range, struct error *err) {
    struct limiter *limiter = context;
    limiter->range = range;
    limiter->counts.count = limiter->contenders.count = 0;
    limiter->has_excess = false;
    limiter->is_excess =
        read_clicks(limiter, count_click, err) ? allocate(limiter->place / 8 + 1, 1, err) : NULL;
    bool ok =
        limiter->is_excess && (!limiter->has_excess || read_clicks(limiter, gather_contender, err));
    if (ok) prune(limiter);
    ok = ok && read_clicks(limiter, emit_click, err);
    for (size_t i = 0; i < limiter->contenders.count; i++)
        drop_contender(limiter, &limiter->contenders.items[i]);
    interner_free(&limiter->groups);
    free(limiter->is_excess);
    return ok;
}

static bool limit_partitions(struct worker *worker, void *context, struct error *err) {
    (void)context;
    struct limiter limiter = {.worker = worker,
                              .limit = worker->rollup->options.rules->settings.per_minute};
    bool ok = true;
    while (ok && workers_take_task(worker->rollup, MOST_PARTITIONS, &limiter.partition)) {
        ok = hash_range_process(limit_hash_range, &limiter, (struct hash_range){0}, err);
        progress_add(worker->rollup->options.progress, 1);
    }
    free(limiter.counts.items);
    free(limiter.contenders.items);
    return ok;
}

bool limit_rates(struct rollup *rollup, struct error *err) {
    progress_begin(rollup->options.progress, "applying the rate rule", MOST_PARTITIONS, false);
    return workers_run(rollup, limit_partitions, NULL, err);
}
