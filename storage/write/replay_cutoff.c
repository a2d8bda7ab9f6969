#include "storage/write/replay_cutoff.h"

void replay_cutoff_begin(uint64_t generation, struct buffer *out) {
    buffer_add_u64(out, generation);
}
void replay_cutoff_add_end(int64_t end, struct buffer *out) { buffer_add_u64(out, (uint64_t)end); }

bool replay_cutoff_offset(const struct run *run, uint64_t generation, uint32_t partition,
                          int64_t *offset) {
    struct cursor cutoff = cursor_over(run->spec.cutoff);
    if (!run->spec.cutoff.size || cursor_u64(&cutoff) != generation) return false;
    cursor_take(&cutoff, sizeof(uint64_t) * partition);
    *offset = (int64_t)cursor_u64(&cutoff); /* 0 for a partition added since */
    return true;
}

static bool precedes(const struct delivery *delivery, uint64_t generation, const struct run *run) {
    int64_t end;
    return replay_cutoff_offset(run, generation, delivery->partition, &end)
               ? delivery->offset < end
               : delivery->written_at <= run->staged_at;
}

void replay_cutoff_flag_rows(const struct run_list *runs, const struct batch *batch,
                             uint8_t *flags) {
    const struct consignment *consignment = batch->consignment;
    struct span all = {INT64_MAX, 0};
    for (size_t i = 0; i < batch->rows.count; i++)
        all = (struct span){min_i64(all.from, batch_start(batch, i)),
                            max_i64(all.to, batch_start(batch, i) + 1)};
    for (size_t r = 0; r < runs->runs.count; r++) {
        const struct run *run = runs->runs.items[r];
        const struct span range = run->spec.range;
        if (run->spec.kind != RUN_CORRECTION || run->state != RUN_COMMITTED ||
            range.to <= all.from || range.from >= all.to)
            continue;
        for (size_t i = 0; i < batch->rows.count; i++) {
            const int64_t start = batch_start(batch, i);
            flags[i] |= start >= range.from && start < range.to &&
                        precedes(&consignment->deliveries[batch->sources.items[i].line - 1],
                                 consignment->generation, run);
        }
    }
}
