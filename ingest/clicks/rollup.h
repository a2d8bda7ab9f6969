/* Aggregates files of raw clicks into totals, for `clickroll rollup`, `recount` and `audit`. It is
 * an external hash aggregation, on every core and in bounded memory, in three steps:
 *
 *   read       parses the clicks, and partitions them by click id (reading.h)
 *   dedup      keeps one copy of each id, and partitions those by ad (dedup.h)
 *   aggregate  sums each partition by key, and finds its ads' owners (aggregate.h); an audit sums
 *              one account instead (tally.c) */
#pragma once

#include "ingest/parse/spelling.h"
#include "storage/base/interner.h"
#include "storage/base/threads/progress.h"
#include "storage/model/tier.h"

enum { MOST_EXAMPLES = 5 };

/* All of it is borrowed. */
struct rollup_options {
    const struct input_rules *rules;
    char **files;      /* ends in NULL; "-" is standard input */
    char **verdicts;   /* files of the ids of invalid clicks; NULL, or it ends in NULL */
    struct span range; /* clicks outside it only serve de-duplication */
    enum tier grain;
    bool is_final; /* for a final run, which may have a dimension before its `since` */
    bool is_audit; /* rollup_tally takes the place of rollup_write */
    size_t memory_bytes;
    const char *temporary_directory;
    struct progress *progress;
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
    unsigned given_measures;              /* a bit for each that any click has a value for */
    unsigned lacked_measures;             /* a bit for each that some valid click does not have */
    uint64_t totals[MOST_MEASURES];       /* of the clicks that count */
    uint64_t from_invalid[MOST_MEASURES]; /* the part of those that invalid clicks added */
    uint64_t digest;                      /* of those clicks, whatever their order */
    uint64_t verdicts;                    /* that named a click */
    struct remarks unknown_fields;        /* only the examples, which are their names */
    struct remarks skipped, duplicates, idle_verdicts;
    struct remarks other_owners; /* known once the totals are written */
};

struct rollup;

/* Runs the first two steps. The caller calls rollup_close even after a failure. */
bool rollup_open(const struct rollup_options *options, struct rollup **out, struct error *err);
const struct rollup_summary *rollup_summary(const struct rollup *rollup);

/* Gets whole JSON lines, from one thread at a time. */
typedef bool rollup_sink(void *context, struct text lines, struct error *err);
bool rollup_write(struct rollup *rollup, rollup_sink *sink, void *context, struct error *err);
/* What became of one account's clicks. Set the first two; the rest starts zeroed. */
struct tally {
    struct text account;
    const struct interner *ads; /* its own, for the ads that no click names an account for */
    uint64_t totals[MOST_MEASURES], duplicates;
    struct interner reasons; /* why clicks were invalid */
    LIST(uint64_t) by_reason;
};

bool rollup_tally(struct rollup *rollup, struct tally *tally, struct error *err);
void tally_free(struct tally *tally);

/* Accepts NULL. */
void rollup_close(struct rollup *rollup);
