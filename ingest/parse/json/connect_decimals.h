/* Kafka Connect's JSON converter writes a decimal as base64 unless it is told otherwise, so that 7
 * is "Bw==". Only the message's schema tells that from text:
 *
 *   {"schema": {"type": "struct", "fields": [{"field": "ad", "type": "bytes",
 *               "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "0"}}]},
 *    "payload": {"ad": "Bw=="}}
 *
 * The bytes are an integer in big-endian two's complement, to be divided by 10^scale. */
#pragma once

#include "ingest/parse/json/json.h"

/* Whether the row's text names the decimal type anywhere. */
bool connect_decimals_named(struct text row);

/* `row` is a well-formed object without its opening brace. Points it at a copy in `json->strings`
 * whose payload has JSON numbers for its decimals. One that is broken or too long becomes an array
 * that says so, which no id, time, dimension or measure accepts. A failure sets `json->fault`. */
bool connect_decimals_rewrite(struct json *json, struct text *row);
