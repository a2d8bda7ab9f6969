/* Turns the clicks of some records of the log into one batch of increments: it parses each click
 * that is no repeat, applies the rules, and adds what the click adds. For one thread at a time. */
#pragma once

#include "ingest/clicks/click_counts.h"
#include "ingest/parse/json/json_object.h"

/* It points into itself and into the records that it is given, so neither may move. */
struct increments {
    struct batch batch;
    int64_t last_arrival;

    struct judge *judge;
    int64_t floor; /* of the minute tier */
    struct click_reader clicks;
    struct recorder recorder;
    struct object_reader objects;
    bool is_over_rate; /* the click in hand */

    uint64_t valid, invalid[REASONS], repeats, below_floor;
    uint64_t from_invalid[MOST_MEASURES];
    struct rule_doubts doubts;
};

/* `format` must have the standard names. */
void increments_init(struct increments *increments, const struct click_format *format,
                     struct judge *judge, int64_t floor);
void increments_free(struct increments *increments);

/* Takes a byte off `decisions` for each click (history.h). */
bool increments_add(struct increments *increments, struct text record, struct text *decisions,
                    struct error *err);
/* Moves what `more` has to the end. */
bool increments_append(struct increments *increments, struct increments *more, struct error *err);
/* Adds what became of the clicks to the metrics, once the batch is stored. */
void increments_report(const struct increments *increments, struct click_counts *counts);
