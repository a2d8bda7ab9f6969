/* Parses a large body on several cores: cuts it into slices, reads each into a batch of its own,
 * and joins the batches in order (bench: ingest).
 *
 * A cut is a guess that a row starts there. If a slice doesn't end as guessed, it and all after it
 * are thrown away, and left for the caller to read in one piece. */
#pragma once

#include "ingest/parse/record.h"
#include "storage/base/threads/pool.h"

struct slicing {
    /* Where a row probably starts, after `from` and up to `end`. Two bytes precede `from`. */
    const char *(*find_cut)(const char *from, const char *end);
    /* Reads a slice, with its lines numbered from 1, and counts its line ends. False if it fails,
     * or if the next slice can't be read without knowing this one. */
    bool (*read)(const void *context, struct recorder *recorder, struct text slice,
                 uint32_t *line_ends);
    const void *context;
};

/* Takes the rows that it has read off `rest`, and moves `line` to the first of those that remain.
 * It reads none if there are few, or if `helpers` is NULL. Fails only with ERR_NOMEM. */
bool slices_read(const struct slicing *slicing, struct recorder *recorder, struct pool *helpers,
                 struct text *rest, uint32_t *line, struct error *err);
