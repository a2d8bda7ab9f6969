/* A stretch of the catalog as bytes, for the log and for the catalog's own file. Millions of ads
 * make it a tenth of a young store, so it is kept in columns (column.h) of up to 256 values
 * (bench: bytes on disk).
 *
 *   varint   0; format 1 never starts with that
 *   varint   the size of the rest
 *   for accounts, campaigns and ads: the first ordinal, a count, and the size of the ids, as
 *   varints. Then, for each 256 ids:
 *     a column of the sizes of their texts, with 0 for a number
 *     a column of each number's step, as 2n if it is n above its origin, or 2n − 1 if n below
 *     the texts
 *   the first placement's number and a count, as varints. For each 256 placements:
 *     columns of ads and of campaigns
 *     a column of the account + 1, or 0 if it is that of the campaign's placement before
 *     a column with 1 for each that owns
 *
 * A number's origin is the number before it in the list, or 0. But a campaign's ads tend to be
 * numbered together. So if a placement names an ad that is above all those named before it, and its
 * campaign isn't null, and that campaign's first ad is an earlier one with a number, then that
 * number is the origin.
 *
 * Format 1 has only varints:
 *
 *   for accounts, campaigns and ads: the first ordinal, a count, and the ids (storage/model/id.h)
 *   the first placement's number, a count, and for each:
 *     campaign × 8, + 4 if the ad is the previous placement's + 1, + 2 if it owns, + 1 if the
 *       account is that of the campaign's placement before
 *     the account, unless it is that one
 *     the ad, unless it is that one */
#pragma once

#include "storage/catalog/catalog.h"

/* What was added between two marks. Safe beside the writer. */
void catalog_encode(const struct catalog *catalog, struct catalog_mark from, struct catalog_mark to,
                    struct buffer *out);
/* The whole catalog, as it will be after catalog_erase. For the writer. */
void catalog_encode_erased(const struct catalog *catalog, const struct renamings *renamings,
                           struct buffer *out);
/* Adds such a stretch. The log and the catalog's file may overlap, so what is known is passed
 * over. */
bool catalog_decode(struct catalog *catalog, struct cursor *in, struct error *err);
