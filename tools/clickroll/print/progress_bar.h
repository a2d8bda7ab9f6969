/* A progress bar on standard error, for work that takes more than a moment. */
#pragma once

#include "storage/base/threads/progress.h"

/* Draws what the gauge shows until progress_stop. NULL unless standard error is a terminal. */
struct gauge *progress_start(void);
void progress_stop(void);

/* Prints a line on standard error, above the bar if there is one. */
void progress_print(const char *line);
