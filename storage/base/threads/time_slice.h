/* Lets a thread whose work is brief and urgent run ahead of busy ones, without a larger share of
 * the cores. It needs no privilege. Before Linux 6.12 it has no effect. */
#pragma once

#include <stdbool.h>

/* For the calling thread, and those that it goes on to start. It is cheap if nothing changes. */
void time_slice_set_short(bool is_short);
