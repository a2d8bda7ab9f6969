/* The rules that make a record a total, a watermark or a reject. */
#pragma once

#include "ingest/parse/record.h"

/* Adds to the recorder's batch. Fails only with ERR_NOMEM. */
record_handler total_read;
