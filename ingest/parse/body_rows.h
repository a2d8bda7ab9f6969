/* The entry to the parsers: detects whether a body is JSON Lines, a JSON array or CSV, and reads
 * its rows. The content alone decides the format, never a file name or a Content-Type. */
#pragma once

#include "ingest/parse/record.h"
#include "storage/base/threads/pool.h"

enum body_format { BODY_EMPTY, BODY_JSON_LINES, BODY_JSON_ARRAY, BODY_CSV };

/* Judges UTF-8 by its first lines, and steps over a byte order mark. */
enum body_format body_sniff(struct text *body, bool has_given_columns);

/* Passes each row of an unpacked body to the recorder, whose batch then points into the body.
 * Fails with ERR_BAD_BODY if the body as a whole can't be read. */
bool body_read(struct recorder *recorder, struct text body, struct pool *helpers,
               struct error *err);
