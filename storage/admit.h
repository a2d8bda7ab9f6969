/* The writer's first step: a batch's ids become ordinals, and each ad gets its owner. */
#pragma once

#include "storage/batch.h"
#include "storage/catalog.h"

/* Fills in the rows' ad keys, and rejects and drops those that name another owner than their ad's.
 * The catalog gains the new ads even on failure. */
bool admit_rows(struct catalog *catalog, struct batch *batch, struct error *err);
