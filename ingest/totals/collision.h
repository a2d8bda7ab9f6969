/* Finds rows of one body that share a key, and differ in a field that is ignored or unknown. Only
 * the largest of them is kept, which is right for a replay, and too little for two keywords of one
 * ad. Rows keep just a hash of what they ignore; two of them are read again to name the field. */
#pragma once

#include "ingest/parse/record.h"

/* A hash of the other fields of the record in hand, whatever their order; 0 if it has none. */
uint64_t ignored_fingerprint(const struct recorder *recorder);

struct collision {
    bool is_found;
    uint32_t lines[2];
    char field[LONGEST_VALUE + 1];
    unsigned measure;  /* the first that would be larger if such rows were added up */
    uint64_t at_stake; /* by how much, over the whole body */
};

bool collision_find(const struct recorder *recorder, struct collision *out, struct error *err);
