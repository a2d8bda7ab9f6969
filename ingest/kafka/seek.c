#include "ingest/kafka/seek.h"

#include "storage/base/log.h"

#include <inttypes.h>

/* A stretch of rejects is read again even if it was too short to stop the partition. */
static int64_t resumes_at(const struct position *position, const struct finding *finding) {
    if (position->stop == STOP_OUT_OF_RANGE &&
        (position->next < finding->start || position->next > finding->end))
        return finding->start;
    return position->streak && position->streak_from >= finding->start ? position->streak_from
                                                                       : position->next;
}

/* Only what has stopped may go forward: the reread if that failed, and otherwise the partition. */
static void move(struct position *position, struct seek seek, const struct finding *finding) {
    const int64_t sought = seek.kind == SEEK_INSTANT ? finding->sought : finding->start;
    const int64_t offset = seek.kind == SEEK_RESUME ? resumes_at(position, finding) : sought;
    const bool reread_failed = position->stop == STOP_REREAD_FAILED;
    position->next = position->stop && !reread_failed ? offset : min_i64(position->next, offset);
    if (reread_failed) position->reread_from = max_i64(position->reread_from, sought);
    position->reread_to = min_i64(position->reread_to, position->next);
    position->stop = NOT_STOPPED;
    position->streak = 0;
}

static void move_forward(struct position *position, struct seek seek,
                         const struct finding *finding) {
    if (!position->stop) return;
    position->next =
        max_i64(position->next, seek.kind == SEEK_INSTANT ? finding->sought : finding->start);
    position->stop = NOT_STOPPED;
    position->streak = 0;
}

bool seek_move_offsets(struct seek seek, const struct topic_probe *probe, struct offsets *offsets,
                       struct error *err) {
    const bool is_new = offsets_is_replaced(offsets);
    if (is_new) offsets->partitions.count = 0;
    if (!topic_probe_update_offsets(probe, offsets, err)) return false;
    for (size_t p = 0; p < probe->count; p++) {
        struct position *position = &offsets->partitions.items[p];
        if (is_new) position->stop = STOP_TOPIC_REPLACED;
        (seek.never_goes_back ? move_forward : move)(position, seek, &probe->partitions[p]);
        log_event(LOG_INFO, "partition %zu goes on from offset %" PRId64, p, position->next);
    }
    return true;
}
