/* Writes compact JSON straight into a buffer; a tree of values would take longer to build than most
 * queries take to answer. It keeps no state: the buffer's last byte says whether a comma is due.
 *
 *   json_open_object(out, NULL);
 *   json_add_number(out, "rows", 3);
 *   json_open_array(out, "runs");
 *   json_add_text(out, NULL, TEXT("a"));
 *   json_close_array(out);
 *   json_end_line(out);                      gives {"rows":3,"runs":["a"]} and a newline
 *
 * A `name` must need no escaping, and is NULL for a value that isn't a member of an object. A
 * failure shows in the buffer. */
#pragma once

#include "storage/base/buffer.h"

void json_open_object(struct buffer *out, const char *name);
void json_close_object(struct buffer *out);
/* Closes the outermost object, and its line. */
void json_end_line(struct buffer *out);
void json_open_array(struct buffer *out, const char *name);
void json_close_array(struct buffer *out);

void json_add_null(struct buffer *out, const char *name);
void json_add_number(struct buffer *out, const char *name, uint64_t value);
/* `value` ÷ 10^`decimals`, exactly and with no exponent. */
void json_add_amount(struct buffer *out, const char *name, uint64_t value, unsigned decimals);
void json_add_truth(struct buffer *out, const char *name, bool value);
/* With the fewest digits that read back as the same double. */
void json_add_fraction(struct buffer *out, const char *name, double value);
/* Null if `text.data` is NULL. Broken UTF-8 becomes U+FFFD. */
void json_add_text(struct buffer *out, const char *name, struct text text);
void json_add_texts(struct buffer *out, const char *name, const struct text *texts, size_t count);

/* Writes what goes before a value: a comma if one is due, and the name. The caller then writes the
 * value, as bytes of its own or with one of the functions below. */
void json_key(struct buffer *out, const char *name);
void json_write_text(struct buffer *out, struct text text);
/* An id: a number if it is spelled as one that any JSON reader holds exactly, and null if it is
 * empty. */
void json_write_id_text(struct buffer *out, struct text id);
/* A number if any JSON reader holds it exactly, and otherwise a string of its digits. */
void json_write_exact(struct buffer *out, uint64_t value);
