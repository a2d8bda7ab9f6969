/* Takes the place of storage/base/wall_clock.c: the time is what the file $CLOCK_FILE says. */
#include "storage/base/clock.h"

#include <stdio.h>
#include <stdlib.h>

int64_t clock_now(void) {
    const char *path = getenv("CLOCK_FILE");
    FILE *file = path ? fopen(path, "r") : NULL;
    char digits[32];
    if (!file || !fgets(digits, sizeof digits, file)) abort();
    fclose(file);
    return strtoll(digits, NULL, 10);
}
