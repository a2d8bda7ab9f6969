/* A fraud review's list of invalid clicks: one id on each line, under an optional header. */
#pragma once

#include "ingest/clicks/spill.h"

/* Files each id where the clicks that have it will go. A line that isn't one id is an error. */
bool verdicts_read(const char *path, struct spill *by_id, struct error *err);
