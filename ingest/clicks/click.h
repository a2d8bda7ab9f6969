/* Validates a parsed record as a raw click: one event with an ad, a time and usually an id. It is
 * the counterpart of ingest/totals/total.h, for input that hasn't been aggregated yet. The rollup,
 * the collector and the counter all read clicks through it.
 *
 * Under READS_REPORTS, a record is a row of another system's report. It is read as a click with no
 * id and no traits, whose `valid` and `invalid` are counts. */
#pragma once

#include "ingest/clicks/events.h"

/* Its texts are borrowed from the record. Those that are absent or unknown are empty. */
struct click {
    struct text id, ids[ID_KINDS], values[MOST_DIMENSIONS];
    struct instant time;
    unsigned kind;                    /* its number in the events */
    bool is_invalid;                  /* in its sender's view */
    uint64_t measures[MOST_MEASURES]; /* its own; a click sets only the configured ones */
    unsigned given_measures;          /* a bit for each that it has a value for */

    struct text traits[TRAITS];
    struct instant shown;
    bool has_shown; /* the trait is there, and is a time */

    const struct record *record;
    struct row_source source;
};

static inline struct text click_trait(const struct click *click, unsigned field) {
    return click->traits[field - FIRST_TRAIT];
}

/* How clicks are spelled and what kinds there are. It never changes, and its texts are borrowed. */
struct click_format {
    struct input_rules rules;
    struct events events;
    /* A server reads with it, so any click in the standard form is one that it has accepted. */
    bool is_for_server;
    /* A dimension or a measure wins the name of a trait. Such a dimension also stands in for the
     * trait. */
    struct trait_place {
        const char *free_name; /* a spelling that no column has, or NULL */
        unsigned dimension;    /* its field, or INPUT_UNKNOWN */
    } traits[TRAITS];
};

static inline bool click_format_has_counts(const struct click_format *format) {
    return format->rules.kind == READS_REPORTS;
}

/* The format is for clicks, unless the rules are for reports. Fails as events_init does. */
bool click_format_init(struct click_format *format, const struct input_rules *rules,
                       const struct event_setting *events, size_t event_count, struct error *err);

/* Set the first three, and the next two if they apply. */
struct click_reader {
    const struct click_format *format;
    bool (*take)(void *context, struct click *click, struct error *err);
    void *context;
    struct event_signs *signs; /* may be NULL */
    int64_t arrival_ms;        /* for a click with no time, if the rules allow that */

    unsigned varying_signs;    /* see event_signs_note */
    uint64_t subtotals;        /* that were passed over */
    uint64_t likely_subtotals; /* that name an ad, and were counted */
};

/* Makes a recorder that passes clicks to the reader, and gives `rejects` the records that are no
 * clicks. Reading fails as `take` does. */
void click_recorder_init(struct recorder *recorder, struct click_reader *reader,
                         const struct input_rules *rules, struct batch *rejects);
