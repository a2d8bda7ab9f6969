/* A final run replaces all the figures in its range, those of other accounts too. This finds out
 * whether a node has any there, so that `clickroll import` can refuse to hide them. */
#pragma once

#include "tools/clickroll/client/recount/replica.h"

/* The replica's run must be staged, and needs no rows yet. Fails with ERR_DRIFT, and a message that
 * says what would be hidden, if the stream or a committed final run has figures in `range`. */
bool check_hides_nothing(struct replica *replica, struct span range, struct error *err);
