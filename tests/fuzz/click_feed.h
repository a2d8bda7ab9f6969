/* What the targets for raw clicks share: a choice of configs, and checks of a standard line. */
#pragma once

#include "ingest/clicks/collector.h"
#include "tests/fuzz/fuzz.h"

/* A collector with no store. It points into itself. */
struct feed {
    struct schema schema;
    struct click_format format;
    struct collector collector;
    struct outlet outlet;
};

/* Four bits of `choice` pick the config's fields, events and columns. */
void feed_init(struct feed *feed, uint8_t choice);

typedef void click_visit(void *context, struct click *click);

/* Collects a body, and visits each click as it was read, if the collector takes it. */
void feed_collect(struct feed *feed, struct text body, struct saving *saving, click_visit *visit,
                  void *context);
/* The line must be one line of valid JSON, and one click. */
void feed_read_line(const struct feed *feed, struct text line, bool with_fields, click_visit *visit,
                    void *context);

/* Appends a line to a buffer, with all that counting and the rules go by, but the id. */
click_visit click_describe;

/* The entry's line must agree with the rest of it, and read as the same click with and without the
 * config's fields. Describes that click. */
void feed_check_entry(const struct feed *feed, const struct click_entry *entry, struct buffer *out);

/* Shows both if they differ. */
void require_same(struct text one, struct text other);
