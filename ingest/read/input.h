/* Streams a file or standard input as UTF-8 text, whether it is stored plain or gzipped.
 * A read returns early from a slow pipe, so that its rows needn't wait for a full buffer. */
#pragma once

#include "ingest/read/decoder.h"
#include "storage/base/threads/progress.h"

struct input {
    int fd;
    bool ended;
    struct decoder decoder;
    struct progress *progress; /* counts the file's bytes */
};

/* For messages. */
const char *input_name(const char *path);
/* `paths` ends in NULL. 0 unless all are plain files. */
uint64_t input_total_bytes(char **paths);

/* "-" is standard input. The caller may then set the decoder's `encoding`, and calls input_close
 * even after a failure. */
bool input_open(struct input *input, const char *path, struct progress *progress,
                struct error *err);
void input_close(struct input *input);

/* Why a read stopped. */
enum cut { CUT_FULL, CUT_PAUSED /* nothing more is coming for now */, CUT_AT_END };

/* Appends to `out` until it holds `enough`, the input ends, or a slow source has had a second to
 * say more. `why` tells which. */
bool input_read(struct input *input, struct buffer *out, size_t enough, enum cut *why,
                struct error *err);
