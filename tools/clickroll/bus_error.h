/* Segments are mapped, so a disk's read error, or a file that is cut short while it is open, comes
 * as SIGBUS in the middle of a scan. There is no going on from there, but the file can be named. */
#pragma once

/* From now on SIGBUS names the file on standard error, and ends the process with exit code 1. */
void bus_error_explain(void);
