/* Prints the `warnings` list of a server's reply on standard error, each message only once. */
#pragma once

#include "storage/base/text/text.h"

/* Prints those messages in a JSON reply that this process hasn't printed yet, each after the name
 * of the `node` unless that is NULL. Returns how many the reply has. Safe from any thread. */
size_t warnings_print(struct text reply, const char *node);
