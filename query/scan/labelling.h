/* The last step of a scan. Its groups are keyed by catalog ordinals and by numbers that it gave to
 * dimension values, which mean nothing outside it; this replaces them by labels. */
#pragma once

#include "query/result/sums.h"
#include "query/scan/scanner.h"

/* `sums->rows` has the scan's groups. Those that the spec's top hint rules out are dropped first.
 * The sums take over the text of the scan's values. */
bool label_groups(struct sums *sums, struct scan *scan, const struct catalog *catalog,
                  struct error *err);
