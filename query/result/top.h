/* ORDER BY measure DESC LIMIT n, as a step after the engine. */
#pragma once

#include "query/result/sums.h"

/* For sums with one bucket and one group. Keeps the top rows, largest first and ties in order of
 * label, but none that has 0 of the measure. Fails with ERR_OVERFLOW if a sum that is kept is past
 * 2^63 − 1. */
bool sums_keep_top(struct sums *sums, struct top top, struct error *err);
