/* Writes the rows of a dump as JSON Lines that a write reads back. All that repeats from row to row
 * is written once, and then copied (bench: billing). */
#pragma once

#include "query/dump/dump.h"

/* A list of texts in one buffer. */
struct phrases {
    struct buffer bytes;
    LIST(size_t) ends;
};

/* Set the first three; the rest starts zeroed. */
struct dump_lines {
    const struct schema *schema;
    const struct catalog *catalog;
    unsigned measures; /* a bit for each that is written */
    struct phrases starts, values[MOST_DIMENSIONS], measure_leads;
    struct buffer ids; /* of the ad in hand */
};

/* It must be given all of a dump's parts, in order. */
bool dump_lines_write(struct dump_lines *lines, const struct dump_rows *part, struct buffer *out,
                      struct error *err);
void dump_lines_free(struct dump_lines *lines);
