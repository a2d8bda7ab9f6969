/* A file or standard input, read as it comes, as UTF-8. */
#pragma once

#include "ingest/decoder.h"
#include "ingest/splitter.h"

struct input {
    int fd;
    bool ended;
    struct decoder decoder;
};

/* "-" is standard input. The caller calls input_close even after a failure. */
bool input_open(struct input *input, const char *path, struct error *err);
void input_close(struct input *input);

/* Appends to `out` until it holds `enough`, the input ends, or a slow source has had a second to
 * say more. `why` tells which. */
bool input_read(struct input *input, struct buffer *out, size_t enough, enum cut *why,
                struct error *err);
