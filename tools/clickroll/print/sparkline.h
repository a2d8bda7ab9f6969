/* Draws a time series as one line of block characters, for `clickroll query` on a terminal. */
#pragma once

#include <jansson.h>

/* Prints a line of small bars for the rows' values under `key`, if there are several rows. */
void sparkline_print(json_t *rows, const char *key);
