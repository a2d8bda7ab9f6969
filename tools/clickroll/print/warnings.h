/* Shows the warnings of replies on standard error. */
#pragma once

#include "storage/base/text/text.h"

/* Prints those messages in a JSON reply that this process hasn't printed yet, each after the name
 * of the `node` unless that is NULL. Returns how many the reply has. Safe from any thread. */
size_t warnings_print(struct text reply, const char *node);
