#include "ingest/kafka/replay_cutoff.h"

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
