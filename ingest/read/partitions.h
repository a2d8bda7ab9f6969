/* Reads the folders of a path such as out/country=US/day=2026-10-14/part-0.csv, in which Spark and
 * Hive keep a column that they leave out of the files. */
#pragma once

#include "storage/base/buffer.h"

/* Starts as {0}, but for `rest`, which is the file's path. The caller frees `room`. */
struct partition_walk {
    struct text rest;
    struct text name, value; /* until the next step; a null is written \N */
    struct buffer room;
};

bool partition_next(struct partition_walk *walk);
