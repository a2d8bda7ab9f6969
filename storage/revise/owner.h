/* Moves an ad's stream figures, all of them, to another owner, in one step. Runs stay as they
 * are. */
#pragma once

#include "storage/store.h"

struct owner_move {
    struct id ids[ID_KINDS];
    bool keeps[ID_AD]; /* the present account or campaign, which is then put in `ids` */
};

/* Rewrites every segment that holds the ad; writes wait only at the end. ERR_NOT_FOUND if the
 * stream has sent no row of it. Safe from any thread. */
bool owner_move(struct store *store, struct owner_move *move, struct error *err);
