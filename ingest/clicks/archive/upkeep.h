/* What becomes of archived clicks later: their addresses are shortened, erased accounts are taken
 * out, and old days are removed. A file is replaced in one step under its own name, and each of
 * these can be repeated safely. One call at a time.
 *
 * A damaged file doesn't stop the work on the others, but the call then fails with its name. */
#pragma once

#include "ingest/clicks/archive/archive.h"
#include "ingest/clicks/erased.h"
#include "ingest/clicks/rules/rules.h"

/* Cuts the addresses in the files whose first click arrived by then. Each click keeps the verdict
 * of the networks rule, if that is on. It has had its `viewer` since it was collected. */
bool archive_shorten(struct archive *archive, int64_t arrived_by, const struct click_format *format,
                     const struct rules *rules, struct error *err);

/* Takes out the clicks of all that the catalog has erased. The log must have none of them left. A
 * click that names an erased account but counts under another only loses its account and campaign.
 */
bool archive_erase(struct archive *archive, const struct catalog *catalog,
                   const struct click_format *format, struct error *err);

/* Removes the days that had ended by then. */
bool archive_drop_days(struct archive *archive, int64_t ended_by, struct error *err);
