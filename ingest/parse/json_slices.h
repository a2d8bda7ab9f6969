/* Parses a large body of JSON Lines on several cores: cuts it between rows into slices of about 1
 * MiB, reads each into a batch of its own, and joins the batches in order (bench: ingest). */
#pragma once

#include "ingest/parse/record.h"
#include "storage/base/threads/pool.h"

/* As json_read_lines, with the help of `helpers`, which may be NULL. */
bool json_read_sliced(struct recorder *recorder, struct text body, struct pool *helpers,
                      struct error *err);
