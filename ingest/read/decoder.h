/* Turns a file's bytes into UTF-8 as they arrive: gunzips them, and decodes UTF-16. */
#pragma once

#include "ingest/read/gunzip.h"
#include "ingest/read/utf16.h"

/* Starts as {0}. */
struct decoder {
    struct buffer raw; /* the caller appends the file's bytes here */
    bool knows_packing, is_gzip, knows_encoding;
    struct gunzip gunzip;
    struct buffer unpacked;
    enum utf16_order order;
};

/* Whether the file has proved to be plain UTF-8, which may then go straight to `out`. */
bool decoder_is_idle(const struct decoder *decoder);
/* Appends to `out` until that holds `enough`, or `raw` is used up. `ended` says that no more will
 * come. Fails with ERR_BAD_BODY. */
bool decoder_run(struct decoder *decoder, bool ended, struct buffer *out, size_t enough,
                 struct error *err);
void decoder_free(struct decoder *decoder);
