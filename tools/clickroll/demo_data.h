/* Made-up totals: a few hundred ads of very unequal popularity, busier by day than by night. */
#pragma once

#include "query/buckets.h"
#include "storage/store.h"

/* Writes each minute of `range`, to a store that has the default dimensions. */
bool demo_data_write(struct store *store, struct span range, struct error *err);
