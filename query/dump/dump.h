/* Reads the stored totals of a range, with every key as it was sent. Unlike a query, it has no
 * limit on its rows: it goes through the range one stretch of time after another, and streams each
 * in order of ad. Its memory doesn't grow with the range. For one thread at a time. */
#pragma once

#include "query/engine.h"

/* Besides the tiers: each window as fine as it is stored, be that a minute of the stream, an hour
 * that has outlived its minutes, or a run's local day. */
#define GRAIN_STORED TIER_COUNT

struct dump_spec {
    struct span range;       /* it is widened to whole windows */
    unsigned grain;          /* a tier, or GRAIN_STORED */
    const struct zone *zone; /* in which days are cut */
    struct filters filters;
    struct source source;
    unsigned measures; /* a bit for each that is wanted; a row that has none of them is left out */
};

/* Some rows of one stretch, borrowed until the next call. Ids are ordinals of the catalog, where an
 * erasure may have put a pseudonym since the dump began. */
struct dump_rows {
    struct rows rows;
    const struct text_list *values; /* by dimension, what the codes stand for */
    const int64_t *starts;          /* by slot */
    bool starts_stretch;            /* `values` and `starts` are other than in the last call */
};

/* What is known before any row is read. */
struct dump_outlook {
    uint64_t rows;     /* about how many will be read, before any are filtered or added up */
    int64_t coarse_at; /* with GRAIN_STORED, the first window that is longer than a minute, or 0 */
    struct warnings warnings;
};

struct dump;

/* Fails as a query would if the source can't answer for all of the range. The spec, and what the
 * session points at, must outlive the dump. The caller calls dump_close even after a failure. */
bool dump_open(const struct session *session, const struct dump_spec *spec, struct dump **out,
               struct error *err);
/* Accepts NULL. */
void dump_close(struct dump *dump);

const struct dump_outlook *dump_outlook(const struct dump *dump);

/* Does a millisecond or so of work, which may give no rows. */
bool dump_next(struct dump *dump, struct dump_rows *out, struct error *err);
bool dump_is_done(const struct dump *dump);
