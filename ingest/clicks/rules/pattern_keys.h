/* Finds text that must be in whatever a regular expression matches, so that most patterns need not
 * be tried on most agents. `Googlebot/\d` can only match where `googlebot/` is. */
#pragma once

#include "storage/base/text/text.h"

enum { SHORTEST_KEY = 3, LONGEST_KEY = 31, MOST_KEYS = 64 };

/* ASCII, in lower case. */
struct pattern_key {
    uint8_t size;
    char bytes[LONGEST_KEY];
};

/* Gives a key for each alternative of a sound pattern, and returns their number: every match holds
 * at least one, in some letter case. Returns 0 if it can't be sure of that. */
unsigned pattern_keys(struct text pattern, struct pattern_key keys[MOST_KEYS]);
