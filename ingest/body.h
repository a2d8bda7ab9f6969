/* Reads the body of a write. Its content alone decides its format. */
#pragma once

#include "ingest/record.h"
#include "storage/base/pool.h"

enum body_format { BODY_EMPTY, BODY_JSON_LINES, BODY_JSON_ARRAY, BODY_CSV };

/* Judges by the first lines, and steps over a byte order mark. */
enum body_format body_sniff(struct text *body);

/* The most that `body` could unpack to, up to `limit`. */
size_t body_largest_size(struct text body, size_t limit);

/* Puts each row in the recorder's batch, as a total or as a reject. Fails with ERR_BAD_BODY if the
 * body as a whole can't be read, and with ERR_BODY_TOO_LARGE if it unpacks to more than `limit`. */
bool body_read(struct recorder *recorder, struct text body, size_t limit, struct pool *helpers,
               struct error *err);
