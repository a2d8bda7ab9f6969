/* Reads the body of a write. Its content alone decides its format. */
#pragma once

#include "ingest/parse/record.h"
#include "storage/base/buffer.h"
#include "storage/base/threads/pool.h"

enum body_format { BODY_EMPTY, BODY_JSON_LINES, BODY_JSON_ARRAY, BODY_CSV };

/* Judges UTF-8 by its first lines, and steps over a byte order mark. */
enum body_format body_sniff(struct text *body);
/* Fails with ERR_BAD_BODY if these are the first bytes of a known format that isn't read. */
bool body_check_kind(struct text start, struct error *err);

/* The most that `body` could unpack to, up to `limit`. */
size_t body_largest_size(struct text body, size_t limit);
/* Gunzips `body` and makes it UTF-8. If that changes it, it then lies in `room`, which the caller
 * frees. Fails with ERR_BAD_BODY, or with ERR_BODY_TOO_LARGE if it unpacks to more than `limit`. */
bool body_unpack(struct text *body, size_t limit, struct buffer *room, struct error *err);

/* Puts each row of an unpacked body in the recorder's batch, as a total or as a reject; the batch
 * then points into it. Fails with ERR_BAD_BODY if the body as a whole can't be read. */
bool body_read(struct recorder *recorder, struct text body, struct pool *helpers,
               struct error *err);
