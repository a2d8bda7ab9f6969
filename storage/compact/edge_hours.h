/* Retention leaves an hour of minutes in place if a zone's midnight lies in it (day_edges.h). Only
 * the sums on either side of the edge can be read from then on, so this adds the minutes up into
 * those, which takes less disk. */
#pragma once

#include "storage/compact/compaction.h"

/* Does that for one segment, if one is due and no other job has it. */
bool shrink_next_edge_hour(struct claims *claims, enum outcome *outcome, struct error *err);
