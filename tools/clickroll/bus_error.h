/* The handler of SIGBUS, which is how a mapped file reports a disk's read error, or that it was cut
 * short while open. */
#pragma once

/* From now on, a fault in a segment fails only the work that reads it (mapping_guard.h). A fault in
 * any other file names it on standard error, and ends the process with exit code 1. */
void bus_error_explain(void);
