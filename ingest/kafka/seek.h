/* Works out where each partition goes on from, when an operator asks to reread the topic or to
 * resume it. */
#pragma once

#include "ingest/kafka/topic_probe.h"

struct seek {
    enum { SEEK_RESUME, SEEK_EARLIEST, SEEK_INSTANT } kind;
    int64_t instant;
    /* As for clicks, which would count again. Only a stopped partition then moves. */
    bool never_goes_back;
};

/* Moves the partitions of `offsets`, and clears their stops. The probe must be complete, and
 * for SEEK_INSTANT must have been through topic_probe_find_instant. */
bool seek_move_offsets(struct seek seek, const struct topic_probe *probe, struct offsets *offsets,
                       struct error *err);
