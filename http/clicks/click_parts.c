#include "http/clicks/click_parts.h"

enum { PATIENCE_MS = 5000 };

bool click_parts_catch_up(const struct click_parts *parts, struct error *is_behind,
                          struct error *err) {
    bool is_level =
        !parts->producer || producer_await_sent(parts->producer, PATIENCE_MS, is_behind);
    for (size_t i = 0; is_level && i < parts->topic_count; i++)
        is_level = feed_await_end(parts->topics[i], PATIENCE_MS, is_behind);
    if (is_level) is_behind->code = ERR_NONE;
    return pipeline_flush(parts->pipeline, err);
}
