/* Retention leaves an hour of minutes in place if a zone's midnight lies in it (day_edges.h). Only
 * the sums on either side of the edge can be read from then on, so this adds the minutes up into
 * those, which takes less disk. */
#pragma once

#include "storage/compact/compaction.h"

/* Does that for one segment, if one is due. The outcome is MET_CLAIMS if other jobs have, or have
 * just replaced, all that are due. A segment that it has lately failed on is passed over, unless
 * the urgency is AT_ONCE and the segment isn't damaged. */
bool shrink_next_edge_hour(struct claims *claims, enum urgency urgency, enum outcome *outcome,
                           struct error *err);
