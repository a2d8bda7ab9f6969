/* A consistent copy of an open store, which is a data directory itself. */
#pragma once

#include "storage/store.h"

/* Makes `parent`/`name`, with all that was acknowledged before the call, and says how many bytes it
 * has. It appears whole or not at all. ERR_CONFLICT if it is there already; ERR_CORRUPT rather than
 * copy damage. The reject log is left out. One call at a time. */
bool backup_make(struct store *store, const char *parent, struct text name, uint64_t *bytes,
                 struct error *err);
