/* Reads the rows in one Kafka message, whose key may hold some of their fields. */
#pragma once

#include "ingest/parse/json/json_rows.h"

/* It keeps pointers into all the messages that it has read. */
struct message_reader {
    struct json_rows rows;
    struct object_reader key;
};

void message_reader_init(struct message_reader *reader, struct recorder *recorder);
/* Puts the rows of `value` in the recorder's batch, each with `number` for its line. If `key` is a
 * JSON object, it supplies the fields that they lack. Fails only with ERR_NOMEM. */
bool message_read(struct message_reader *reader, uint32_t number, struct text key,
                  struct text value, struct error *err);
