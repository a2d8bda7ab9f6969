/* Reads a server's dump (GET /v1/dump) as it comes, in bounded memory. */
#pragma once

#include "storage/base/threads/progress.h"
#include "tools/clickroll/client/client.h"

/* Gets whole lines. */
typedef bool line_sink(void *context, struct text lines, struct error *err);

struct dump_sink {
    line_sink *take;
    void *context;
    size_t part_bytes;         /* about how much it gets at a time */
    struct progress *progress; /* may be NULL */
    const char *stage;         /* for that; a literal */
};

/* Fails with ERR_IO if the dump is cut short; the sink has then had only whole rows. */
bool dump_read(struct client *client, const char *path, const struct dump_sink *sink,
               struct error *err);
