/* Takes the place of storage/base/time/wall_clock.c. The file $CLOCK_FILE holds two numbers: the
 * time, and how far it has leapt without any time passing. */
#include "storage/base/time/clock.h"

#include <stdio.h>
#include <stdlib.h>

static int64_t read_clock(int64_t *leapt) {
    const char *path = getenv("CLOCK_FILE");
    FILE *file = path ? fopen(path, "r") : NULL;
    char digits[64], *rest;
    if (!file || !fgets(digits, sizeof digits, file)) abort();
    fclose(file);
    const int64_t now = strtoll(digits, &rest, 10);
    *leapt = strtoll(rest, NULL, 10);
    return now;
}

int64_t clock_now(void) { return read_clock(&(int64_t){0}); }

int64_t clock_uptime(void) {
    int64_t leapt;
    const int64_t now = read_clock(&leapt);
    return now - leapt;
}
