/* Validates a record as a profile. */
#pragma once

#include "ingest/parse/record.h"

/* The `schema` for the input rules of profiles: a profile's texts are its dimensions, and then
 * `account_name`, `campaign_name` and `ad_name`. The budgets are its measures, with that many
 * decimals. */
struct schema profile_input_schema(unsigned budget_decimals);

record_handler profile_read;
