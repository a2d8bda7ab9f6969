#include "storage/manifest.h"

enum operation { SET_SCHEMA = 1, SET_CHECKPOINT, ADD_SEGMENT, REMOVE_SEGMENT };

void manifest_encode_schema(const struct schema *schema, struct buffer *out) {
    buffer_add_varint(out, SET_SCHEMA);
    schema_encode(schema, out);
}

void manifest_encode_checkpoint(const struct checkpoint *checkpoint, struct buffer *out) {
    buffer_add_varint(out, SET_CHECKPOINT);
    buffer_add_varint(out, checkpoint->first_log);
    buffer_add_varint(out, checkpoint->catalog_bytes);
    buffer_add_varint(out, (uint64_t)checkpoint->newest_minute);
}

static void encode_added(const struct shelved *items, size_t count, struct buffer *out) {
    for (size_t i = 0; i < count; i++) {
        buffer_add_varint(out, ADD_SEGMENT);
        segment_info_encode(&items[i].segment->info, out);
    }
}

void manifest_encode_change(const struct change *change, struct buffer *out) {
    for (const struct shelf_edit *edit = change->tiers; edit < change->tiers + TIER_COUNT; edit++) {
        for (size_t i = 0; i < edit->removed.count; i++) {
            buffer_add_varint(out, REMOVE_SEGMENT);
            buffer_add_varint(out, edit->removed.items[i].segment->info.number);
        }
        encode_added(edit->added.items, edit->added.count, out);
    }
}

void manifest_encode_snapshot(const struct snapshot *snapshot, struct buffer *out) {
    for (enum tier tier = 0; tier < TIER_COUNT; tier++)
        encode_added(snapshot->tiers[tier]->items, snapshot->tiers[tier]->count, out);
}

/* Steps are gathered and then sorted, which keeps start-up linear in the manifest's size. */
struct manifest_step {
    struct segment_info info;
    size_t order;
    bool adds;
};

static void decode_checkpoint(struct checkpoint *checkpoint, struct cursor *in) {
    checkpoint->first_log = cursor_varint(in);
    checkpoint->catalog_bytes = cursor_varint(in);
    checkpoint->newest_minute = (int64_t)cursor_varint(in);
}

static bool decode_step(struct manifest *manifest, bool adds, struct cursor *in,
                        struct error *err) {
    struct manifest_step step = {.order = manifest->steps.count, .adds = adds};
    if (adds)
        segment_info_decode(&step.info, in);
    else
        step.info.number = cursor_varint(in);
    in->failed |= !step.info.number;
    return list_push(&manifest->steps, step, err);
}

bool manifest_read_record(void *context, struct cursor *record, struct error *err) {
    struct manifest *manifest = context;
    bool ok = true;
    while (ok && cursor_left(record) && !record->failed) {
        switch (cursor_varint(record)) {
        case SET_SCHEMA: schema_decode(&manifest->schema, record); break;
        case SET_CHECKPOINT: decode_checkpoint(&manifest->checkpoint, record); break;
        case ADD_SEGMENT: ok = decode_step(manifest, true, record, err); break;
        case REMOVE_SEGMENT: ok = decode_step(manifest, false, record, err); break;
        default: record->failed = true;
        }
    }
    return ok;
}

static int compare_steps(const void *left, const void *right) {
    const struct manifest_step *a = left, *b = right;
    return a->info.number != b->info.number ? compare_u64(a->info.number, b->info.number)
                                            : compare_u64(a->order, b->order);
}

bool manifest_restore(struct manifest *manifest, struct segment_files *files, struct change *change,
                      struct error *err) {
    LIST(uint64_t) kept = {0};
    bool ok = true;
    list_sort(&manifest->steps, compare_steps);
    for (size_t i = 0; ok && i < manifest->steps.count; i++) {
        const struct manifest_step *step = &manifest->steps.items[i];
        bool superseded = i + 1 < manifest->steps.count && step[1].info.number == step->info.number;
        if (superseded || !step->adds) continue;
        struct segment *segment;
        ok = segment_in_file(files, &step->info, &segment, err) &&
             change_add(change, segment, err) && list_push(&kept, step->info.number, err);
    }
    change->newest_minute = manifest->checkpoint.newest_minute;
    ok = ok && segment_files_sweep(files, kept.items, kept.count, err);
    free(kept.items);
    return ok;
}

void manifest_free(struct manifest *manifest) { free(manifest->steps.items); }
