/* Lets the process survive a mapped file that can't be read.
 *
 * Touching a mapped page raises SIGBUS if the disk fails to read it, or if the file has been cut
 * short. For a guarded mapping, the program's signal handler calls mapping_guard_recover, which
 * marks the guard as failed and maps zeros over the whole file, so the interrupted code goes on.
 * Whoever reads guarded bytes must therefore test `failed` afterwards, before using what it read.
 *
 * Safe from any thread. */
#pragma once

#include "storage/base/text/text.h"

#include <stdatomic.h>

struct mapping_guard {
    struct text bytes;
    atomic_bool failed; /* never cleared */
    struct mapping_guard *previous, *next;
};

/* `bytes` is a whole mapping. The guard must not move, and must be stopped before the unmapping. */
void mapping_guard_start(struct mapping_guard *guard, struct text bytes);
void mapping_guard_stop(struct mapping_guard *guard);

/* For the handler of a SIGBUS that an access to `address` raised. False if no guard covers it, or
 * if the zeros can't be mapped; the handler must then not return. */
bool mapping_guard_recover(const void *address);
