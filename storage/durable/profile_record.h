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

#include "storage/catalog/catalog.h"
#include "storage/catalog/profiles.h"

/* `previous_key` starts at 0 in each record. */
void profile_entry_encode(const struct profile_entry *entry, uint64_t *previous_key,
                          struct buffer *out);
/* The edits must be sorted, and remove nothing. */
void profile_edits_encode(const struct profile_edits *edits, struct buffer *out);
/* Adds the rest of the record to `edits`. */
bool profile_edits_decode(struct profile_edits *edits, const struct catalog *catalog,
                          struct cursor *in, struct error *err);
