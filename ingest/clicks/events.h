/* The kinds of record in a feed of clicks, such as clicks and impressions, and what each adds to
 * the totals. The config's `events` names them; without it, every record is a click. */
#pragma once

#include "ingest/parse/record.h"
#include "storage/base/warning.h"

#include <stdatomic.h>

enum { MOST_EVENT_KINDS = 64, ADDS_CLICK = 1 << MEASURE_VALID };

/* One member of the config's `events`. All of it is borrowed. */
struct event_setting {
    struct text name;
    unsigned target_count;
    struct text targets[MOST_MEASURES]; /* `click`, or measures */
};

struct event_kind {
    struct text name;
    unsigned adds; /* a bit for each measure to which it adds 1; ADDS_CLICK is among them */
};

struct events {
    bool is_configured;
    unsigned count, of_redirect;
    struct event_kind kinds[MOST_EVENT_KINDS + 1];
};

/* Fails with ERR_INVALID if a setting names something that isn't a measure. */
bool events_init(struct events *events, const struct event_setting *settings, size_t count,
                 const struct schema *schema, struct error *err);
/* The number of the kind, or -1. */
int events_find(const struct events *events, struct text name);

/* Turns a record's own measures into all that it adds to each measure. This is the one place that
 * says so. Returns false if it adds nothing. */
bool event_amounts(const struct event_kind *kind, bool is_valid, const struct schema *schema,
                   uint64_t amounts[MOST_MEASURES]);
/* `from_invalid` is what invalid clicks have added to each measure. Warns if the config leaves open
 * whether one of those is money. */
bool warn_of_invalid_amounts(const struct schema *schema, const uint64_t *from_invalid,
                             struct warnings *warnings, struct error *err);

/* Watches a feed that has no `events` for a field that seems to tell clicks from other records.
 * Starts as {0}. Safe from any thread. */
enum { EVENT_SIGNS = 8 };
struct event_signs {
    _Atomic uint64_t first_values[EVENT_SIGNS]; /* hashes, or 0 */
    atomic_uint varying;                        /* a bit for each */
};

/* Looks at the record in hand, and returns a bit for each of its fields that has had several
 * values. */
unsigned event_signs_note(struct event_signs *signs, const struct recorder *recorder,
                          const struct record *record);
/* Adds the warning `events` unless `varying` is 0. */
bool warn_of_event_signs(unsigned varying, struct warnings *warnings, struct error *err);
