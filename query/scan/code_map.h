/* One thread's map from a dimension's codes in the segment in hand to the query's numbers for those
 * values (numbering.h). It is filled in as codes are met. Neighbouring segments mostly have the
 * same few values, and one map then serves for them all (bench: campaign_month). */
#pragma once

#include "query/scan/numbering.h"

/* Starts as {0}. */
struct code_map {
    struct numbering *numbering;
    uint32_t *numbers; /* by code: `own.items`, or the numbering's for this read */
    uint32_t code_count;
    uint32_t limit;   /* above every number, once each code has one; until then 0 */
    bool keeps_codes; /* with a limit: each code is its own number */
    LIST(uint32_t) own;
    struct buffer dictionary; /* the bytes of the one that `own` is for, if that is small */
};

/* Moves on to the segment of the plan's read with this number. */
bool code_map_enter(struct code_map *map, struct numbering *numbering,
                    const struct open_segment *opened, size_t read, struct error *err);
/* Gives each code its number now, and so sets `limit`. */
bool code_map_complete(struct code_map *map, const struct open_segment *opened, struct error *err);
/* Sets out[i] to the number of codes[i]. */
bool code_map_apply(struct code_map *map, const struct open_segment *opened, const uint32_t *codes,
                    size_t count, uint32_t *out, struct error *err);
void code_map_free(struct code_map *map);
