/* Aggregates files of raw clicks into totals, for `clickroll rollup`, `recount` and `audit`. It is
 * an external hash aggregation, on every core and in bounded memory, in these steps:
 *
 *   read       parses and judges the clicks, and partitions them by click id (reading.h)
 *   dedup      keeps one copy of each id (dedup.h)
 *   rate       applies the rate rule, if it is on, to partitions by viewer (rate.h)
 *   aggregate  sums each partition of ads by key, and finds its ads' owners (aggregate.h); an audit
 *              sums one account instead (tally.c)
 *
 * For `clickroll import`, the input is reports, whose rows carry counts. Those go straight from the
 * first step to the last (report_rows.h). */
#pragma once

#include "ingest/clicks/rollup/reason_counts.h"
#include "ingest/clicks/rules/rules.h"
#include "storage/base/interner.h"
#include "storage/base/threads/progress.h"
#include "storage/model/tier.h"

enum { MOST_EXAMPLES = 5 };

struct report_options {
    const struct zone *zone; /* in which a bare date is a day */
    int64_t now;
    /* For each file, the rollup sets the bit of each field that it has a column for. They start at
     * 0, and stay so for a file with no rows. */
    atomic_uint *found;
};

/* What the times of a report's rows are like. */
struct report_times {
    int64_t first, last;                                  /* 0 if there is no row */
    bool has_dates, has_times_of_day, has_parts_of_hours; /* a midnight is no time of day */
    int64_t longest;    /* in seconds, of the rows that have a time of day and an end */
    bool has_long_rows; /* that end after the day on which they start */
};

/* All of it is borrowed. */
struct rollup_options {
    const struct click_format *format;
    struct rules *rules;
    char **files;      /* ends in NULL; "-" is standard input */
    char **verdicts;   /* files of the ids of invalid clicks; NULL, or it ends in NULL */
    struct span range; /* clicks outside it only serve de-duplication */
    enum tier grain;
    bool reads_partitions; /* a folder such as country=US sets that field for its files */
    bool is_final;         /* for a final run, which may have a dimension before its `since` */
    bool is_audit;         /* rollup_tally takes the place of rollup_write */
    size_t memory_bytes;
    const char *temporary_directory;
    struct progress *progress;
    struct report_options *reports; /* set exactly if the format has counts */
    unsigned most_workers;          /* 0 for one on each core */
    const atomic_bool *cancelled; /* may be NULL; once it is set, a step fails with ERR_CANCELLED */
};

/* How often something happened, and the first few times in words. */
struct remarks {
    uint64_t count;
    unsigned example_count;
    struct example {
        uint64_t order;
        char message[640];
    } examples[MOST_EXAMPLES];
};

struct rollup_summary {
    uint64_t read, without_id, without_account, outside;
    uint64_t inside;       /* the records in the range, of every kind, once each */
    uint64_t verdict_hash; /* of all that the files of verdicts say */
    struct reason_counts reasons;
    struct rule_doubts doubts;
    unsigned varying_signs;               /* see events.h */
    unsigned given_measures;              /* a bit for each that any click in the range gives */
    unsigned lacked_measures;             /* a bit for each that some valid click does not have */
    uint64_t totals[MOST_MEASURES];       /* of the clicks that count */
    uint64_t from_invalid[MOST_MEASURES]; /* the part of those that invalid clicks added */
    uint64_t digest;                      /* of those clicks, whatever their order */
    uint64_t verdicts;                    /* that named a click */
    uint64_t subtotals;                   /* rows of reports that name no ad */
    uint64_t likely_subtotals;            /* those that name an ad, and were counted */
    uint64_t marked_ads;                  /* raw clicks whose ad is a mark such as -- */
    bool has_repeated_header;
    struct report_times times;
    struct remarks unknown_fields; /* only the examples, which are their names */
    struct remarks skipped, duplicates, idle_verdicts;
    struct remarks other_owners; /* known once the totals are written */
};

struct rollup;

/* Runs all but the last step. The caller calls rollup_close even after a failure. */
bool rollup_open(const struct rollup_options *options, struct rollup **out, struct error *err);
const struct rollup_summary *rollup_summary(const struct rollup *rollup);

/* Adds the warnings that the summary calls for. */
bool rollup_warn(const struct rollup *rollup, struct warnings *warnings, struct error *err);
/* The configured measures that nothing in the input gives, with a bit for each. */
unsigned rollup_lacking_measures(const struct rollup *rollup);

/* An id for the final run of these clicks, such as 2026-10-27.3fa91c07b2de. The same clicks and
 * settings always give the same one. `carrying` stands for all that decides what is carried over.
 */
struct rollup_name {
    char text[32];
};
struct rollup_name rollup_name_run(const struct rollup *rollup, const char *rules,
                                   uint64_t carrying);

/* Gets whole JSON lines, from one thread at a time. */
typedef bool rollup_sink(void *context, struct text lines, struct error *err);
/* It may be called again. Fails with ERR_CONFLICT if two reports have one key. */
bool rollup_write(struct rollup *rollup, rollup_sink *sink, void *context, struct error *err);
/* What became of one account's clicks. Set the first two; the rest starts zeroed. */
struct tally {
    struct text account;
    const struct interner *ads; /* its own, for the ads that no click names an account for */
    uint64_t totals[MOST_MEASURES], duplicates;
    struct reason_counts reasons; /* which the caller frees */
};

bool rollup_tally(struct rollup *rollup, struct tally *tally, struct error *err);

/* Accepts NULL. */
void rollup_close(struct rollup *rollup);
