/* Where an operator's seek puts each partition. */
#pragma once

#include "ingest/kafka/topic_probe.h"

struct seek {
    enum { SEEK_RESUME, SEEK_EARLIEST, SEEK_INSTANT } kind;
    int64_t instant;
};

/* Moves the partitions of `bookmark`, and clears their stops. The survey must be complete, and for
 * SEEK_INSTANT must have been through survey_find_instant. */
bool seek_move_bookmark(struct seek seek, const struct survey *survey, struct bookmark *bookmark,
                        struct error *err);
