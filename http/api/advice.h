/* When a query needs data that retention has dropped, finds the parameters of a similar query that
 * works, such as the same range in whole UTC days. */
#pragma once

#include "query/engine.h"

/* `err` is the ERR_EXPIRED that planning `spec` gave. This adds to its message the nearest query
 * that can be planned, or that there is none. */
void advise_on_expired(const struct session *session, const struct query_spec *spec,
                       struct error *err);
