/* Reads JSON Lines, or a JSON array of objects, and passes each object to the recorder (record.h)
 * as one row. */
#pragma once

#include "ingest/parse/json/json_object.h"
#include "storage/base/threads/pool.h"

/* `reader.recorder` must be set; the rest may start zeroed. */
struct json_rows {
    struct object_reader reader;
    /* For the rows of a message: */
    const struct record *key; /* supplies the fields that a row lacks */
    uint32_t number;          /* stands in for each row's line */
};

/* A line that isn't an object is rejected; an object may also run over several lines. */
bool json_read_lines(struct json_rows *rows, struct text body, struct error *err);
/* The same for a whole body, with the help of `helpers`, which may be NULL. */
bool json_read_sliced(struct recorder *recorder, struct text body, struct pool *helpers,
                      struct error *err);
/* ERR_BAD_BODY if the array is broken. */
bool json_read_array(struct json_rows *rows, struct text body, struct error *err);
