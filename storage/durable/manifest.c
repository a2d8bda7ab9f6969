#include "storage/durable/manifest.h"

#include "storage/model/checkpoint.h"

enum operation {
    SET_SCHEMA = 1,
    SET_LOG_START,
    ADD_SEGMENT,
    REMOVE_SEGMENT,
    RAISE_FLOORS,
    SET_RUN,
    DROP_RUN,
    SET_KAFKA_CHECKPOINT,
    SET_STAMP,
    ADD_LOST,
    REMOVE_LOST,
    SET_CHECKPOINTS,
    ADD_INLINE_SEGMENT,
    SET_TRAITS,
    KEEP_EDGES,
    DROP_EDGES,
    SET_ERASING,
    SET_CATALOG_NUMBER,
};

/* Stands in the place of a run's number. */
#define MERGED_DAYS (UINT64_C(1) << 48)

void manifest_encode_stamp(const struct stamp *stamp, struct buffer *out) {
    buffer_add_varint(out, SET_STAMP);
    buffer_add_u64(out, stamp->store_id);
    buffer_add_varint(out, stamp->commits);
    buffer_add_varint(out, (uint64_t)stamp->retention_time);
}

void manifest_encode_schema(const struct schema *schema, struct buffer *out) {
    buffer_add_varint(out, SET_SCHEMA);
    schema_encode(schema, out);
    buffer_add_varint(out, SET_TRAITS);
    schema_encode_traits(schema, out);
}

void manifest_encode_log_start(const struct log_start *log_start, struct buffer *out) {
    buffer_add_varint(out, SET_LOG_START);
    buffer_add_varint(out, log_start->number);
    buffer_add_varint(out, log_start->catalog_bytes);
    buffer_add_varint(out, (uint64_t)log_start->newest_minute);
    buffer_add_varint(out, (uint64_t)log_start->watermark);
    if (!log_start->catalog_number) return;
    buffer_add_varint(out, SET_CATALOG_NUMBER);
    buffer_add_varint(out, log_start->catalog_number);
}

void manifest_encode_checkpoints(struct text checkpoints, struct buffer *out) {
    if (!checkpoints.size) return;
    buffer_add_varint(out, SET_CHECKPOINTS);
    buffer_add_sized(out, checkpoints);
}

static void encode_added(const struct level_entry *items, size_t count, uint64_t run,
                         struct buffer *out) {
    for (size_t i = 0; i < count; i++) {
        const struct segment *segment = items[i].segment;
        buffer_add_varint(out, segment->is_inline ? ADD_INLINE_SEGMENT : ADD_SEGMENT);
        segment_info_encode(&segment->info, out);
        buffer_add_varint(out, 2 * run + items[i].folded);
        if (segment->is_inline) buffer_add_text(out, segment_bytes(segment));
    }
}

static void encode_edit(const struct levels_edit *levels_edit, uint64_t run, struct buffer *out) {
    for (const struct level_edit *edit = levels_edit->tiers; edit < levels_edit->tiers + TIER_COUNT;
         edit++) {
        for (size_t i = 0; i < edit->removed.count; i++) {
            buffer_add_varint(out, REMOVE_SEGMENT);
            buffer_add_varint(out, edit->removed.items[i].segment->info.number);
        }
        encode_added(edit->added.items, edit->added.count, run, out);
    }
}

static void encode_floors(const int64_t *floors, struct buffer *out) {
    if (!floors[TIER_MINUTE]) return; /* which is the highest */
    buffer_add_varint(out, RAISE_FLOORS);
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        buffer_add_varint(out, (uint64_t)floors[tier]);
}

static void encode_span(enum operation operation, struct span span, struct buffer *out) {
    if (span.from >= span.to) return;
    buffer_add_varint(out, operation);
    buffer_add_varint(out, (uint64_t)span.from);
    buffer_add_varint(out, (uint64_t)span.to);
}

static void encode_spans(enum operation operation, const struct span_set *set, struct buffer *out) {
    for (size_t i = 0; i < set->count; i++) encode_span(operation, set->items[i], out);
}

static void encode_erasing(struct erased_key erasing, struct buffer *out) {
    buffer_add_varint(out, SET_ERASING);
    buffer_add_varint(out, 2 * (uint64_t)erasing.ordinal + erasing.is_account);
}

static void encode_run(const struct run *run, struct buffer *out) {
    buffer_add_varint(out, SET_RUN);
    run_encode(run, out);
}

/* The run goes first, since the segments that a correction loses are the stream's gain. */
void manifest_encode_change(const struct change *change, struct buffer *out) {
    if (change->run_after) {
        encode_run(change->run_after, out);
    } else if (change->run_before) {
        buffer_add_varint(out, DROP_RUN);
        buffer_add_varint(out, change->run_before->number);
    }
    encode_edit(&change->run_files, change->run_after ? change->run_after->number : 0, out);
    encode_edit(&change->stream, 0, out);
    encode_edit(&change->merged_days, MERGED_DAYS, out);
    encode_floors(change->floors, out);
    encode_spans(KEEP_EDGES, &change->kept_edges, out);
    encode_spans(DROP_EDGES, &change->dropped_edges, out);
    if (change->erasing) encode_erasing(*change->erasing, out);
    encode_spans(ADD_LOST, &change->lost, out);
    encode_span(REMOVE_LOST, change->mended, out);
}

static void encode_levels(const struct levels *levels, uint64_t run, struct buffer *out) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        encode_added(levels->tiers[tier]->items, levels->tiers[tier]->count, run, out);
}

void manifest_encode_snapshot(const struct snapshot *snapshot, struct buffer *out) {
    encode_floors(snapshot->floors, out);
    encode_spans(ADD_LOST, &snapshot->lost, out);
    encode_spans(KEEP_EDGES, &snapshot->day_edges, out);
    if (snapshot->erasing.ordinal) encode_erasing(snapshot->erasing, out);
    encode_levels(&snapshot->stream, 0, out);
    for (size_t i = 0; i < snapshot->runs->runs.count; i++) {
        const struct run *run = snapshot->runs->runs.items[i];
        encode_run(run, out);
        encode_levels(&run->levels, run->number, out);
    }
}

void manifest_encode_merged_days(const struct snapshot *snapshot, struct buffer *out) {
    encode_levels(&snapshot->merged_days, MERGED_DAYS, out);
}

/* Steps are gathered, and then sorted so that the last on each segment or run can be picked.
 * Applying them one by one would take time in the square of their number. */
struct step {
    uint64_t number, order;
};

struct segment_step {
    struct step step;
    bool adds, folded, is_inline;
    uint64_t run;
    size_t inline_offset; /* in the manifest's inline_bytes */
    struct segment_info info;
};

struct run_step {
    struct step step;
    struct run *run; /* NULL if it is dropped */
};

static void decode_log_start(struct log_start *log_start, struct cursor *in) {
    log_start->number = cursor_varint(in);
    log_start->catalog_bytes = cursor_varint(in);
    log_start->newest_minute = (int64_t)cursor_varint(in);
    log_start->watermark = (int64_t)cursor_varint(in);
}

static void decode_stamp(struct stamp *stamp, struct cursor *in) {
    stamp->store_id = cursor_u64(in);
    stamp->commits = cursor_varint(in);
    stamp->retention_time = (int64_t)(cursor_varint(in) & INT64_MAX);
}

static struct span decode_span(struct cursor *in) {
    const int64_t from = (int64_t)(cursor_varint(in) & INT64_MAX);
    return (struct span){from, (int64_t)(cursor_varint(in) & INT64_MAX)};
}

static struct erased_key decode_erasing(struct cursor *in) {
    const uint32_t code = cursor_bounded(in, UINT32_MAX);
    return (struct erased_key){.is_account = code % 2, .ordinal = code / 2};
}

static void decode_floors(int64_t *floors, struct cursor *in) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        floors[tier] = max_i64(floors[tier], (int64_t)cursor_varint(in));
}

static bool decode_segment(struct manifest *manifest, enum operation operation, struct cursor *in,
                           struct error *err) {
    const bool adds = operation != REMOVE_SEGMENT;
    struct segment_step step = {.adds = adds,
                                .is_inline = operation == ADD_INLINE_SEGMENT,
                                .inline_offset = manifest->inline_bytes.size};
    if (adds) segment_info_decode(&step.info, in);
    const uint64_t last = cursor_varint(in);
    step.run = last / 2;
    step.folded = last % 2;
    step.step = (struct step){adds ? step.info.number : last, manifest->segments.count};
    in->failed |= !step.step.number;
    if (step.is_inline) {
        in->failed |= !step.info.bytes;
        buffer_add_text(&manifest->inline_bytes, cursor_text(in, step.info.bytes));
    }
    return buffer_check(&manifest->inline_bytes, err) && list_push(&manifest->segments, step, err);
}

static bool decode_run(struct manifest *manifest, bool sets, struct cursor *in, struct error *err) {
    struct run *run = NULL;
    if (!list_reserve(&manifest->runs, 1, err) || (sets && !run_decode(in, &run, err)))
        return false;
    const struct step step = {run ? run->number : cursor_varint(in), manifest->runs.count};
    manifest->runs.items[manifest->runs.count++] = (struct run_step){step, run};
    return true;
}

bool manifest_read_record(void *context, struct cursor *record, struct error *err) {
    struct manifest *manifest = context;
    bool ok = true;
    while (ok && cursor_left(record) && !record->failed) {
        const uint64_t operation = cursor_varint(record);
        switch (operation) {
        case SET_SCHEMA: schema_decode(&manifest->schema, record); break;
        case SET_LOG_START: decode_log_start(&manifest->log_start, record); break;
        case ADD_SEGMENT:
        case ADD_INLINE_SEGMENT:
        case REMOVE_SEGMENT:
            ok = decode_segment(manifest, (enum operation)operation, record, err);
            break;
        case RAISE_FLOORS: decode_floors(manifest->floors, record); break;
        case SET_RUN: ok = decode_run(manifest, true, record, err); break;
        case DROP_RUN: ok = decode_run(manifest, false, record, err); break;
        case SET_KAFKA_CHECKPOINT:
            ok = checkpoints_put(&manifest->checkpoints,
                                 (struct checkpoint){TEXT(KAFKA_CHECKPOINT), cursor_sized(record)},
                                 err);
            break;
        case SET_CHECKPOINTS:
            ok = checkpoints_put_all(&manifest->checkpoints, cursor_sized(record), err);
            break;
        case SET_STAMP: decode_stamp(&manifest->stamp, record); break;
        case ADD_LOST: ok = span_set_add(&manifest->lost, decode_span(record), err); break;
        case REMOVE_LOST: ok = span_set_remove(&manifest->lost, decode_span(record), err); break;
        case SET_TRAITS: schema_decode_traits(&manifest->schema, record); break;
        case KEEP_EDGES: ok = span_set_add(&manifest->day_edges, decode_span(record), err); break;
        case DROP_EDGES:
            ok = span_set_remove(&manifest->day_edges, decode_span(record), err);
            break;
        case SET_ERASING: manifest->erasing = decode_erasing(record); break;
        case SET_CATALOG_NUMBER: manifest->log_start.catalog_number = cursor_varint(record); break;
        default: record->failed = true;
        }
    }
    return ok;
}

static int compare_steps(const void *left, const void *right) {
    const struct step *a = left, *b = right;
    return a->number != b->number ? compare_u64(a->number, b->number)
                                  : compare_u64(a->order, b->order);
}

static int compare_owners(const void *a, const void *b) {
    return compare_u64(((const struct segment_step *)a)->run,
                       ((const struct segment_step *)b)->run);
}

static bool restore_runs(struct manifest *manifest, struct run_list **out, struct error *err) {
    LIST(struct run *) runs = {0};
    bool ok = true;
    list_sort(&manifest->runs, compare_steps);
    for (size_t i = 0; ok && i < manifest->runs.count; i++) {
        const struct run_step *step = &manifest->runs.items[i];
        const bool is_last =
            i + 1 == manifest->runs.count || step[1].step.number != step->step.number;
        if (is_last && step->run) ok = list_push(&runs, step->run, err);
    }
    ok = ok && run_list_create(runs.items, runs.count, out, err);
    free(runs.items);
    return ok;
}

/* Leaves just the segments that haven't been removed. */
static void keep_live_segments(struct manifest *manifest) {
    struct segment_step *steps = manifest->segments.items;
    list_sort(&manifest->segments, compare_steps);
    size_t live = 0;
    for (size_t i = 0; i < manifest->segments.count; i++) {
        const bool is_last =
            i + 1 == manifest->segments.count || steps[i + 1].step.number != steps[i].step.number;
        if (is_last && steps[i].adds) steps[live++] = steps[i];
    }
    manifest->segments.count = live;
}

static bool restore_segment(const struct manifest *manifest, const struct segment_step *step,
                            struct segment_files *files, struct segment **out, struct error *err) {
    if (!step->is_inline) return segment_in_file(files, &step->info, out, err);
    const char *bytes = buffer_text(&manifest->inline_bytes).data + step->inline_offset;
    return segment_inline(files, &step->info, bytes, out, err);
}

/* NULL if there is no such run. */
static struct levels *levels_of(struct snapshot *snapshot, uint64_t owner) {
    if (owner == 0) return &snapshot->stream;
    if (owner == MERGED_DAYS) return &snapshot->merged_days;
    struct run *run = run_list_numbered(snapshot->runs, owner);
    return run ? &run->levels : NULL;
}

/* Adds the segments of one owner, from step `*next` on. */
static bool restore_levels(const struct manifest *manifest, size_t *next,
                           struct segment_files *files, struct snapshot *snapshot,
                           struct error *err) {
    const struct segment_step *steps = manifest->segments.items;
    const uint64_t number = steps[*next].run;
    struct levels *levels = levels_of(snapshot, number);
    if (!levels)
        return error_set(err, ERR_CORRUPT, "the manifest is damaged: a segment has no run");
    struct levels_edit edit = {0};
    bool ok = true;
    for (; ok && *next < manifest->segments.count && steps[*next].run == number; ++*next) {
        struct segment *segment;
        ok = restore_segment(manifest, &steps[*next], files, &segment, err) &&
             levels_edit_add(&edit, segment, steps[*next].folded, err);
    }
    ok = ok && levels_apply(levels, &edit, err);
    levels_edit_free(&edit);
    return ok;
}

bool manifest_restore(struct manifest *manifest, struct segment_files *files, struct snapshot **out,
                      struct error *err) {
    struct run_list *runs;
    if (!restore_runs(manifest, &runs, err) || !snapshot_create(runs, out, err) ||
        !span_set_add_all(&(*out)->lost, &manifest->lost, err) ||
        !span_set_add_all(&(*out)->day_edges, &manifest->day_edges, err))
        return false;
    (*out)->erasing = manifest->erasing;
    keep_live_segments(manifest);
    (*out)->newest_minute = manifest->log_start.newest_minute;
    (*out)->watermark = manifest->log_start.watermark;
    memcpy((*out)->floors, manifest->floors, sizeof manifest->floors);
    list_sort(&manifest->segments, compare_owners);
    for (size_t next = 0; next < manifest->segments.count;)
        if (!restore_levels(manifest, &next, files, *out, err)) return false;
    return true;
}

void manifest_free(struct manifest *manifest) {
    for (size_t i = 0; i < manifest->runs.count; i++) run_release(manifest->runs.items[i].run);
    free(manifest->runs.items);
    free(manifest->segments.items);
    free(manifest->lost.items);
    free(manifest->day_edges.items);
    buffer_free(&manifest->inline_bytes);
    buffer_free(&manifest->checkpoints);
}
