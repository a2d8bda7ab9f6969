/* A rollup's last step. Workers add up a bin each, and write them in order. */
#pragma once

#include "ingest/clicks/workers.h"

bool aggregate_clicks(struct rollup *rollup, rollup_sink *sink, void *context, struct error *err);
