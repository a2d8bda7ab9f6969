/* The program's log of events, one line each, on standard error. Control characters and broken
 * UTF-8 are escaped, so a user's text can't forge a line. Safe from any thread. */
#pragma once

#include "storage/base/error.h"

enum log_level { LOG_INFO, LOG_WARNING, LOG_ERROR };

void log_event(enum log_level level, const char *format, ...) PRINTF_LIKE(2);
