#include "http/clicks/click_parts.h"

enum { PATIENCE_MS = 5000 };

bool click_parts_catch_up(const struct click_parts *parts, struct error *backlog,
                          struct error *err) {
    bool is_level = !parts->producer || producer_await_sent(parts->producer, PATIENCE_MS, backlog);
    for (size_t i = 0; is_level && i < parts->topic_count; i++)
        is_level = feed_await_end(parts->topics[i], PATIENCE_MS, backlog);
    if (is_level) backlog->code = ERR_NONE;
    return pipeline_flush(parts->pipeline, err);
}
