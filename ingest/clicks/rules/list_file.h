/* Reads a rule's file: one item on each line, with blank lines and lines that start with # passed
 * over. */
#pragma once

#include "storage/base/text/text.h"

/* `item` has no spaces around it. A failure's message goes on from the file's name and the line. */
typedef bool list_visit(void *context, struct text item, struct error *err);

/* Fails with ERR_INVALID. */
bool list_file_read(const char *path, list_visit *visit, void *context, struct error *err);
