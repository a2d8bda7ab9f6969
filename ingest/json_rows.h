/* Rows in JSON. */
#pragma once

#include "ingest/record.h"

/* Objects that each start a line, and may run over several. One that can't be read is rejected, and
 * reading goes on from the line after its first. */
bool json_read_lines(struct recorder *recorder, struct text body, uint32_t *line_ends,
                     struct error *err);
/* One array of objects. ERR_BAD_BODY if it is broken anywhere. */
bool json_read_array(struct recorder *recorder, struct text body, struct error *err);
