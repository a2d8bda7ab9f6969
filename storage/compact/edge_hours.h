/* Retention leaves an hour of minutes in place if a zone's midnight lies in it (day_edges.h). Only
 * the sums on either side of the edge can be read from then on, so this adds the minutes up into
 * those, which takes less disk. */
#pragma once

#include "storage/compact/compaction.h"

/* Does that for one segment, if one is due. The outcome is MET_CLAIMS if other jobs got to all of
 * those first. After a failure, a segment is left alone for a while. AT_ONCE tries it again at
 * once, unless it is damaged. */
bool shrink_next_edge_hour(struct claims *claims, enum urgency urgency, enum outcome *outcome,
                           struct error *err);
