/* Moves all of an ad's stream figures to another account or campaign, in one commit. Segments are
 * sorted by owner, so this rewrites every file that holds the ad, which can take as long as a full
 * compaction. Runs stay as they are. */
#pragma once

#include "storage/revise/rewrite.h"

/* ERR_NOT_FOUND if the stream has sent no row of the ad. Safe from any thread. */
bool owner_move(struct flusher *flusher, struct owner_move *move, struct error *err);
