/* The rules that make a record a raw click, or a reject. */
#pragma once

#include "ingest/parse/record.h"

/* Its texts are borrowed from the record. Those that are absent or unknown are empty. */
struct click {
    struct text id, ids[ID_KINDS], values[MOST_DIMENSIONS];
    struct instant time;
    bool is_invalid;
    uint64_t measures[MOST_MEASURES]; /* only the configured ones are set */
};

/* Passes the click to the recorder's `take_click`, or rejects it in the recorder's batch. */
bool click_read(struct recorder *recorder, const struct record *record, struct row_source source,
                struct error *err);
