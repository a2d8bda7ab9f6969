/* The inner loop of a scan, on one thread: decodes the blocks of its tasks, filters the rows,
 * and adds them to its own groups. Where all the rows of an ad fall in one group, it sums them
 * at once, or takes their sum from the segment's directory. */
#pragma once

#include "query/scan/ad_numbers.h"
#include "query/scan/groups.h"
#include "query/scan/numbering.h"
#include "query/scan/row_filter.h"
#include "query/scan/shortlist.h"
#include "query/scan/tasks.h"
#include "query/spec.h"

#include <pthread.h>

/* What the scanners of one query share. A group's key is its bucket and then, for each of the
 * query's groups, an ordinal or a value's number. */
struct scan {
    const struct query_spec *spec;
    const struct schema *schema;
    const struct plan *plan;
    struct id_filter ids;
    bool uses_rollups;
    const struct shortlist
        *shortlist; /* if not NULL, this pass is a round of it, and fills no groups */
    struct group_shape shape;

    struct ad_numbers ad_numbers;
    struct numbering numberings[MOST_DIMENSIONS];
};

struct scanner;

/* It pays for what it reads from `budget_ns` (effort.h), and fails once that is spent. */
bool scanner_create(struct scan *scan, uint64_t budget_ns, struct scanner **out, struct error *err);
bool scanner_run(struct scanner *scanner, const struct task *task, struct error *err);
uint64_t scanner_left_ns(const struct scanner *scanner);
struct groups *scanner_groups(struct scanner *scanner);
const struct rows *scanner_candidates(const struct scanner *scanner);
/* Accepts NULL. */
void scanner_free(struct scanner *scanner);
