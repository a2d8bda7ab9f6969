/* Validates a parsed record as a total: the counts so far for one ad, time window and set of
 * dimension values. A valid one is added to the batch, and an invalid one is listed there with the
 * reason. A record with only a `watermark` field says how far the producer has counted. */
#pragma once

#include "ingest/parse/record.h"

/* Adds to the recorder's batch. Fails only with ERR_NOMEM. */
record_handler total_read;

/* Whether total_read would accept `text` as a row's start, and the instant that it stands for. */
bool total_start_is_sound(const struct recorder *recorder, struct text text, int64_t *start);

/* Makes a recorder that adds totals to the batch. */
void total_recorder_init(struct recorder *recorder, const struct input_rules *rules,
                         struct batch *batch, int64_t now);
