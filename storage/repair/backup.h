/* Copies one snapshot of an open store to a new data directory, while all else goes on. */
#pragma once

#include "storage/compact/flush.h"

/* See store_back_up. */
bool backup_make(struct flusher *flusher, const char *parent, struct text name, uint64_t *bytes,
                 struct error *err);
