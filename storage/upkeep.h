/* Looks after the segment files. For one thread at a time, which is therefore the only one to
 * remove files from the store: the inputs of its work can't change under it. */
#pragma once

#include "storage/ledger.h"

struct upkeep {
    struct ledger *ledger;
    const atomic_bool *cancelled;
    atomic_bool is_behind; /* so far that writes must wait */
};

/* Does the next thing that is due, if any. */
bool upkeep_step(struct upkeep *upkeep, bool *worked, struct error *err);
/* Does all that could ever be due for the files there are now. */
bool upkeep_finish(struct upkeep *upkeep, struct error *err);
