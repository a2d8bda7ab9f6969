/* Carries measures over into a staged run. Raw clicks say nothing of impressions, so a recount
 * takes those from the figures that it will cover, where they would otherwise become 0. */
#pragma once

#include "query/engine.h"

/* Copies the `measures`, a bit for each, from `source` over the run's range, as
 * store_carry_to_run has it. Adds the warnings `lost` and `coarse_carry` if they apply. The session
 * needs no snapshot. */
bool carry_measures(const struct session *session, struct text run_id, unsigned measures,
                    enum source_kind source, struct run **out, struct warnings *warnings,
                    struct error *err);
