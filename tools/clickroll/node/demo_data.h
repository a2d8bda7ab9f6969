/* Generates the data of `clickroll demo`: a few busy ads among many, rising and falling with the
 * time of day. Some rows come minutes late, and final figures follow some hours behind. */
#pragma once

#include "storage/store.h"

/* The store must have been opened with this. */
#define DEMO_CONFIG "{\"measures\": [{\"name\": \"cost\", \"decimals\": 6, \"money\": true}]}\n"

struct demo_feed {
    struct store *store;
    int64_t streamed_to, final_to; /* both start at the beginning of the history */
};

/* Writes all that is due by now. It is a task's step. */
bool demo_feed_step(void *feed, int *rest_ms, struct error *err);
