/* Finds the files that a command reads. A directory stands for all the files under it. */
#pragma once

#include "storage/base/interner.h"

/* Starts as {0}. */
struct file_list {
    LIST(char *) paths; /* it ends in NULL, unless it is empty */
    struct interner identities;
    const char *repeated; /* the first file that was added twice, by any name; or NULL */
};

/* "-" is standard input. As in Flink and Spark, a name in a directory that starts with . or _ is
 * unfinished, or no data. Fails with ERR_CORRUPT for a file of an archive that has no bytes. */
bool file_list_add(struct file_list *files, const char *path, struct error *err);
/* The same for each of `paths`, which ends in NULL. Fails if a directory has no file. */
bool file_list_add_all(struct file_list *files, char **paths, struct error *err);
void file_list_free(struct file_list *files);
