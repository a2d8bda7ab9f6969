/* Reads totals that have a known shape (ingest/parse/shape.h) straight into the batch's columns. It
 * rejects nothing: it stops before the first row that total_read might treat otherwise. */
#pragma once

#include "ingest/parse/record.h"

/* Fails only with ERR_NOMEM. */
shaped_handler totals_read_shaped;
