/* Reads a large body of JSON Lines on several cores (bench: ingest). */
#pragma once

#include "ingest/parse/record.h"
#include "storage/base/threads/pool.h"

/* As json_read_lines, with the help of `helpers`, which may be NULL. */
bool json_read_sliced(struct recorder *recorder, struct text body, struct pool *helpers,
                      struct error *err);
