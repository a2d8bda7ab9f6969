/* Writes a click in its standard form: one line of JSON with the standard field names, an id and a
 * UTC time, followed by its other fields. The click log, the topic and the archive all hold these.
 *
 *   {"id":"c-7f3a91","time":"2026-10-14T10:00:07.25Z","ad":7,"account":42,"ip":"198.51.100.1","page":"/shoes"}
 */
#pragma once

#include "ingest/clicks/click.h"

/* Goes before the name of an ignored field that would otherwise be read as a click's own. */
#define IGNORED_PREFIX "ignored_"

/* The click must have an id, and be the recorder's record in hand. The line has no line end. With
 * `is_marked`, it starts with STANDARD_NAMES_MARK. */
void click_line_write(struct buffer *out, const struct click *click,
                      const struct click_format *format, const struct recorder *recorder,
                      bool is_marked);
