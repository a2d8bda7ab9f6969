/* Marks the threads that must never wait for a disk, such as the HTTP server's event loop. Code
 * that might wait checks this, and fails with ERR_WOULD_BLOCK so that a worker can do the job
 * instead. */
#pragma once

#include <stdbool.h>

/* False unless the thread has set it. */
extern _Thread_local bool thread_must_not_block;
