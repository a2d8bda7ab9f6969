/* Copies one snapshot of an open store to a new data directory, while all else goes on. */
#pragma once

#include "storage/compact/flush.h"
#include "storage/model/backup_extra.h"

/* See store_back_up. */
bool backup_make(struct flusher *flusher, const char *parent, struct text name,
                 const struct backup_extra *extra, uint64_t *bytes, struct error *err);
