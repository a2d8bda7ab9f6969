/* Prints JSON objects as a table for people. */
#pragma once

#include "storage/base/error.h"

#include <jansson.h>

/* One line for each object in `rows`, under the keys of the first. A missing key is left blank. */
bool table_print(json_t *rows, struct error *err);
