/* The server's own recount: counts a range again from its archive, under the rules as they are now,
 * and commits that as a final run. It does what `clickroll recount` does with files. One call at a
 * time. */
#pragma once

#include "http/clicks/click_parts.h"
#include "query/engine.h"

#define DEFAULT_RECOUNT_TOLERANCE 0.005

/* The ids of the runs that the server makes by itself start with this. */
#define OWN_RUN_PREFIX "auto-"

struct recount_request {
    struct span range;
    double tolerance; /* for the drift from the stream, in valid plus invalid clicks */
    bool force;
    const char *rules; /* for the run's record; NULL for the label of the config's */
    bool is_own;       /* nobody asked for it */
};

/* The caller releases *out, which is NULL if the recount `is_own` and finds no click. After
 * ERR_DRIFT the run stays staged, so that its diff can be read. */
bool recount_archive(struct engine *engine, const struct click_parts *clicks,
                     const struct recount_request *request, struct run **out,
                     struct warnings *warnings, struct error *err);
