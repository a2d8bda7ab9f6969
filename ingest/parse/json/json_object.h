/* Reads one JSON object into a record (record.h). It also looks for fields in nested objects, such
 * as `window.start`, and unwraps Kafka Connect's {"schema", "payload"} envelope. */
#pragma once

#include "ingest/parse/json/json.h"

enum { MOST_GUESSES = 32 };

/* `recorder` must be set; the rest starts zeroed. It keeps pointers into all that it has read. */
struct object_reader {
    struct recorder *recorder;
    struct json json;
    struct record record;

    /* A producer writes every row alike. So the bytes that led up to each value of the last row are
     * tried first, which spares scanning and looking up the name (bench: ingest). */
    struct guess {
        struct text lead, name;
        struct input_column column;
    } guesses[MOST_GUESSES];

    bool may_have_schema; /* the row in hand, as Kafka Connect writes one */

    bool has_standard_names;           /* the last row had STANDARD_NAMES_MARK */
    struct input_rules standard_rules; /* for such a row */
};

/* Points the reader at the start of `text`. */
void object_reader_start(struct object_reader *reader, struct text text);
/* `json.at` is past the opening brace. The record lasts until the next call. False if the JSON is
 * broken, as `json.fault` then says. */
bool object_read(struct object_reader *reader);
/* Frees what the reader holds. Fails if memory ran out at any time. */
bool object_reader_finish(struct object_reader *reader, struct error *err);
