/* Generates the data of `clickroll demo`: a few busy ads among many, rising and falling with the
 * time of day. The history is written as totals, and later minutes are sent as raw clicks. Some of
 * both come minutes late, and final figures for the history follow some hours behind. */
#pragma once

#include "tools/clickroll/node/demo/demo_clicks.h"

/* The node must have been opened with the config of demo_write_config. */
struct demo_feed {
    struct store *store;
    const struct click_parts *clicks;
    int64_t clicks_from;           /* a whole minute: the end of the history */
    int64_t streamed_to, final_to; /* both start at the beginning of the history */
};

/* Writes the advertisers' profiles. */
bool demo_feed_begin(const struct demo_feed *feed, struct error *err);
/* Writes all that is due by now. It is a task's step. */
bool demo_feed_step(void *feed, int *rest_ms, struct error *err);
