/* Escapes a user's text for JSON, CSV, a terminal or a URL, so that it can't be taken for syntax
 * there. */
#pragma once

#include "storage/base/buffer.h"

/* A CSV cell, quoted if need be, with a leading ' where a spreadsheet would see a formula. */
void escape_for_csv(struct buffer *out, struct text text);
/* Control characters, overrides of direction and broken UTF-8 become \xNN. */
void escape_for_terminal(struct buffer *out, struct text text);
/* Percent-encodes all but letters, digits and -_.~ */
void escape_for_url(struct buffer *out, struct text text);
/* Decodes %NN, and + as a space if `plus_is_space`. False for a broken escape or a NUL. */
bool unescape_url(struct buffer *out, struct text text, bool plus_is_space);
