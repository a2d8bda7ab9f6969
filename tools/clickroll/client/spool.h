/* Holds output back until it is known to be whole: in memory at first, and then in an unnamed file
 * under $TMPDIR. */
#pragma once

#include "storage/base/buffer.h"

#include <stdio.h>

/* Starts as {0}. */
struct spool {
    FILE *file;
    struct buffer newest; /* follows what is in the file */
};

bool spool_add(struct spool *spool, struct text text, struct error *err);
/* Writes it all to standard output. */
bool spool_print(struct spool *spool, struct error *err);
void spool_free(struct spool *spool);
