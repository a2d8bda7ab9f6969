/* Messages for the user of the command line: errors, warnings and summaries. */
#pragma once

#include "storage/base/error.h"

/* Prints a line on standard error, with control characters escaped. */
void complain(const char *format, ...) PRINTF_LIKE(1);
