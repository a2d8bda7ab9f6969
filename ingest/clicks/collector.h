/* The collector takes clicks in. It checks each, gives it a time and an id if it has none, writes
 * it in the standard form (line.h), and hands it to an outlet: the click log, or a topic. It does
 * nothing else, so that it stays up when the rest doesn't. Safe from any thread. */
#pragma once

#include "ingest/clicks/click_counts.h"
#include "ingest/clicks/log/click_log.h"
#include "storage/base/secrets.h"
#include "storage/store.h"

/* Where clicks are saved. The first two are as click_log_save and click_log_submit. */
struct outlet {
    bool (*save)(void *context, struct saving *saving, struct error *err);
    void (*submit)(void *context, struct saving *saving);
    void *context;
    const struct hmac_key
        *viewer_key; /* if not NULL, a click with an address and no viewer is given one */
};

/* Set the first two, and call collector_init. */
struct collector {
    const struct click_format *format;
    /* It knows what is erased, and keeps the rejects. A collector alone has none. */
    struct store *store;

    struct click_counts counts;
    bool marks_names; /* the config would misread a line that lacked STANDARD_NAMES_MARK */
    struct event_signs signs;
    atomic_uint epoch, in_flight[2];
};

void collector_init(struct collector *collector);

/* A caller enters before it reads clicks, and leaves with what that returned once they are saved.
 */
unsigned collector_enter(struct collector *collector);
void collector_leave(struct collector *collector, unsigned epoch);
/* Waits for all who have entered so far. After an erasure, none of them can still save a click that
 * it bars. One call at a time. */
void collector_await_in_flight(struct collector *collector);

/* The clicks of one request, or of some messages. It points into itself, so it must not move. */
struct collection {
    struct recorder recorder; /* give it to a parser */
    struct batch rejects;
    struct saving *saving;
    struct click_reader reader; /* its `arrival_ms` may be changed between records */
    /* A click with no id gets this and a count. If it is left 0, it is drawn at random. */
    uint64_t id_prefix, ids_given;
    size_t most_bytes; /* of the saving's entries; past it, reading fails with ERR_BODY_TOO_LARGE */
    int64_t now;
    int64_t earliest; /* among the clicks' own times */

    struct collector *collector;
    const struct hmac_key *viewer_key;
    const struct redirect_facts *redirect;
};

/* `rules` are the format's, or differ from them as a request asks. The clicks are added to
 * `saving`. */
void collection_init(struct collection *collection, struct collector *collector,
                     const struct input_rules *rules, const struct outlet *outlet,
                     struct saving *saving);
void collection_free(struct collection *collection);

/* What the server itself knows of a click that came through a link. */
struct redirect_facts {
    struct text ip, agent;
    struct instant shown;
    bool is_expired;
};

/* Reads the claims of a link's token, a JSON object, as one click, and adds that to `saving` unless
 * its account or ad is erased. The facts take the place of any claims of the same names. Fails with
 * ERR_INVALID for a bad claim. */
bool collector_read_link(struct collector *collector, const struct outlet *outlet,
                         struct text claims, const struct redirect_facts *facts,
                         struct saving *saving, struct error *err);

/* Adds the warnings that the clicks call for. */
bool collection_warn(const struct collection *collection, struct warnings *warnings,
                     struct error *err);
/* Puts the rejects in the store's reject log. */
bool collection_log_rejects(struct collection *collection, struct error *err);
/* Adds to the metrics, once the clicks are saved. */
void collection_report(const struct collection *collection, const struct warnings *warnings);
