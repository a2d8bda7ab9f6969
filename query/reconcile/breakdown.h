/* The sums of one or two sources over a range, side by side, with a line for each account or
 * campaign. Diffs, exports and the checks of a commit are made of these.
 *
 * There may be more lines than one query can hold, so they come in pages, in order of id. A page is
 * an ordinary query with a filter on the next few ids of the catalog. */
#pragma once

#include "query/engine.h"

enum side { SIDE_RUN, SIDE_AGAINST, SIDES };
enum { LINE_IDS = ID_CAMPAIGN + 1, LONGEST_PAGE = 100000 };

struct breakdown_line {
    struct id ids[LINE_IDS]; /* by kind; the campaign is null unless the lines are by campaign */
    uint64_t sums[SIDES][MOST_MEASURES];
};

static inline bool breakdown_line_differs(const struct breakdown_line *line) {
    return memcmp(line->sums[SIDE_RUN], line->sums[SIDE_AGAINST], sizeof *line->sums) != 0;
}

/* The last account (1 id), or the last campaign of an account (2 ids), that has been dealt with.
 * {0} is the beginning. */
struct breakdown_position {
    unsigned id_count;
    struct id ids[LINE_IDS];
};

struct breakdown {
    struct session session;
    struct span range;
    struct source sources[SIDES];
    unsigned side_count;
    bool by_campaign;
    uint64_t most_lines; /* on a page; with 0, it has the lines of about LONGEST_PAGE accounts */

    struct breakdown_position position;
    bool is_finished;
};

/* Of a run, over its whole range, and another source. */
struct breakdown breakdown_of_run(const struct session *session, const struct run *run,
                                  struct source against);
/* 1 or 2: how many ids a line has. */
static inline unsigned breakdown_id_count(const struct breakdown *breakdown) {
    return breakdown->by_campaign ? 2 : 1;
}

struct breakdown_summary {
    struct breakdown_line totals;
    bool is_final[SIDES];
    /* Changes if the question does, or what the runs say in answer; but not with the stream. It is
     * equal on nodes that have the same runs. */
    uint64_t fingerprint;
};

/* Adds up all the lines, whatever the position. Adds `lost` and `undated_withdrawal` to `warnings`
 * if they apply. */
bool breakdown_summarise(const struct breakdown *breakdown, struct breakdown_summary *summary,
                         struct warnings *warnings, struct error *err);

typedef bool line_visitor(void *context, const struct breakdown_line *line, struct error *err);

/* Visits the lines of the next page, and moves past them. A page has at least one line unless it is
 * the last, so the position never names an id that the session may not read. */
bool breakdown_next_page(struct breakdown *breakdown, line_visitor *visit, void *context,
                         struct error *err);
