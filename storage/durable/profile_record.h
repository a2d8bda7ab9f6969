/* Profiles as bytes. They follow a stretch of the catalog (catalog_record.h), in a record of the
 * log or of the catalog's file, and run to that record's end. In order of key, each is:
 *
 *   varint   its key (profiles.h), less the key before it
 *   the profile (profile.h), after its varint size
 *   its folded name, after its varint size; folding every name again would slow the start
 *
 * Each takes the place of any earlier one with its key. None is removed, except when the catalog's
 * file is written anew. */
#pragma once

#include "storage/base/fs/journal.h"
#include "storage/catalog/catalog.h"
#include "storage/catalog/profiles.h"

/* The edits must be sorted, and remove nothing. */
void profile_edits_encode(const struct profile_edits *edits, struct buffer *out);
/* Adds the rest of the record to `edits`. */
bool profile_edits_decode(struct profile_edits *edits, const struct catalog *catalog,
                          struct cursor *in, struct error *err);

/* Appends to the catalog's file the profiles that `before` lacks, in records of bounded size, and
 * adds their size to `bytes`. The file must have their ids already. */
bool profiles_save(struct journal *file, const struct catalog *catalog,
                   const struct profiles *before, const struct profiles *profiles, uint64_t *bytes,
                   struct error *err);
