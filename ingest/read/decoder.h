/* Turns a file's bytes into UTF-8 as they arrive: gunzips them, and decodes them. */
#pragma once

#include "ingest/read/encoding.h"
#include "ingest/read/gunzip.h"

/* Starts as {0}. */
struct decoder {
    const char *encoding; /* may be set first; see transcoder_open */
    struct buffer raw;    /* the caller appends the file's bytes here */
    bool knows_packing, is_gzip, knows_encoding;
    struct gunzip gunzip;
    struct buffer unpacked;
    struct transcoder transcoder;
};

/* Whether the file has proved to be plain UTF-8, which may then go straight to `out`. */
bool decoder_is_idle(const struct decoder *decoder);
/* Appends to `out` until that holds `enough`, or `raw` is used up. `ended` says that no more will
 * come. Fails with ERR_BAD_BODY. */
bool decoder_run(struct decoder *decoder, bool ended, struct buffer *out, size_t enough,
                 struct error *err);
void decoder_free(struct decoder *decoder);
