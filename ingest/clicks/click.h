/* Validates a parsed record as a raw click: one event with an ad, a time and usually an id. It is
 * the counterpart of ingest/totals/total.h, for input that hasn't been aggregated yet. */
#pragma once

#include "ingest/parse/record.h"

/* Its texts are borrowed from the record. Those that are absent or unknown are empty. */
struct click {
    struct text id, ids[ID_KINDS], values[MOST_DIMENSIONS];
    struct instant time;
    bool is_invalid;
    uint64_t measures[MOST_MEASURES]; /* only the configured ones are set */
    unsigned given_measures;          /* a bit for each that it has a value for */
};

struct click_sink {
    bool (*take)(void *context, const struct click *click, struct error *err);
    void *context;
};

/* The recorder's `context` must be a click_sink. Clicks go there, and the recorder's batch gets
 * only the rejects. Fails as the sink does. */
record_handler click_read;
