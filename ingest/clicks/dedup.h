/* A rollup's second step: one copy of each click, under its verdict, and only if it is in range. */
#pragma once

#include "ingest/clicks/workers.h"

/* Files those clicks' bodies under their ads, in the workers' `by_ad`, and seals those. */
bool dedup_clicks(struct rollup *rollup, struct error *err);
