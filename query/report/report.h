/* A report: the rows that a read route shows, made from the engine's sums in steps.
 *
 *   gather.c   asks the engine, and folds its buckets into hours, weekdays and the previous range
 *   page.c     having, order and the page
 *   names.c    the names of the page's ids
 *
 * A report that needs none of those is just the engine's sums, in order. */
#pragma once

#include "query/engine.h"
#include "query/report/figure.h"

/* Groups that are no field, but a part of the local time. */
enum { GROUP_HOUR_OF_DAY = MOST_FIELDS, GROUP_WEEKDAY, GROUP_KINDS };
/* With one of those, there must be room for the group that names.c adds. */
enum { MOST_GROUPS_WITH_CLOCK = MOST_FIELDS - 1 };

static inline bool group_is_clock(unsigned group) { return group >= MOST_FIELDS; }

enum { MOST_SORT_KEYS = 1 + MOST_FIELDS + MOST_FIGURES, MOST_CONDITIONS = 16 };

struct sort_key {
    enum { SORT_BY_BUCKET, SORT_BY_GROUP, SORT_BY_FIGURE } kind;
    unsigned index; /* among the report's groups, or its figures */
    bool descends;
};

/* Such as impressions >= 100. A null ratio meets none. */
struct condition {
    unsigned figure;
    bool allows_below, allows_equal, allows_above;
    struct fraction bound;
};

/* Which rows are shown, and in what order. */
struct page_spec {
    unsigned key_count, condition_count;
    struct sort_key keys[MOST_SORT_KEYS];
    struct condition conditions[MOST_CONDITIONS];
    uint64_t offset, limit; /* a limit of 0 is none */
};

struct report_spec {
    struct query_spec query; /* with BY_TOTAL, its groups may be those of the clock too */
    bool chooses_granularity;
    bool compares; /* needs BY_TOTAL */
    int64_t previous_from;
    const struct figures *figures;
    struct page_spec page;
    bool has_names;
};

/* Starts as {0}. */
struct report {
    struct sums sums;             /* the page's rows in their order, and the totals of all */
    enum granularity granularity; /* that was used */
    uint64_t matched;             /* how many rows there are on all the pages */

    /* If it compares: the sums of the range before, for each row and in all. */
    struct rows previous;
    uint64_t previous_totals[MOST_MEASURES];
    bool previous_is_final;

    /* If it has names: for each group that is an id, each row's name, whose `data` may be NULL.
     * They live as long as the session's snapshot. */
    struct text *names[MOST_FIELDS];
};

/* The caller calls report_free whatever happens. */
bool report_make(const struct session *session, const struct report_spec *spec,
                 struct report *report, struct error *err);
void report_free(struct report *report);

/* Copies the measures of one of `rows`, as figure.h takes them. */
static inline void row_sums(const struct rows *rows, size_t row, uint64_t sums[MOST_MEASURES]) {
    for (unsigned m = 0; m < rows->measures; m++) sums[m] = rows->measure[m][row];
}
