/* Messages for the user of the command line: errors, warnings and summaries. */
#pragma once

#include "storage/base/error.h"

/* Prints a line on standard error, with control characters escaped. */
void complain(const char *format, ...) PRINTF_LIKE(1);
/* Prints a line on standard output in the same way, and clear of a progress bar. */
void say(const char *format, ...) PRINTF_LIKE(1);
