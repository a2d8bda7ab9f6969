/* A progress bar on standard error, for work that takes more than a moment. */
#pragma once

#include "storage/base/threads/progress.h"

#include <stdio.h>

/* Draws what the progress meter shows until progress_bar_stop. NULL unless standard error is a
 * terminal. */
struct progress *progress_bar_start(void);
void progress_bar_stop(void);

/* Prints a line, above the bar if there is one. */
void progress_bar_print(FILE *to, const char *line);
