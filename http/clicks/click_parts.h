/* What a process has for its clicks. All of it is borrowed. */
#pragma once

#include "ingest/kafka/feed.h"
#include "ingest/kafka/producer.h"

struct click_parts {
    struct collector *collector;
    const struct outlet *outlet; /* the producer's if there is one, and else the pipeline's */
    struct producer *producer;   /* may be NULL */
    struct pipeline *pipeline;   /* NULL in a collector alone */
    struct feed *topics[MOST_CLICK_TOPICS]; /* those that are counted */
    size_t topic_count;
};

/* Returns once every click that is saved so far, here or in a topic, is counted and archived. If a
 * topic can't be read, it goes on without, and sets `backlog` to why; that is otherwise ERR_NONE.
 */
bool click_parts_catch_up(const struct click_parts *parts, struct error *backlog,
                          struct error *err);
