/* "Did you mean ...?": picks the known word that is closest to a mistyped one. */
#pragma once

#include "storage/base/text/text.h"

/* `typed` must be set; the rest starts zeroed. */
struct suggestion {
    struct text typed;
    const char *best;
    size_t distance;
    char hint[80];
};

void suggestion_consider(struct suggestion *suggestion, const char *word);
/* "did you mean WORD?", or `otherwise` if no word was close. */
const char *suggestion_hint(struct suggestion *suggestion, const char *otherwise);

/* Finds `typed` among the words. Otherwise fails with ERR_INVALID, in a message that lists them
 * and suggests one. */
bool choose_word(struct text typed, const char *const *words, unsigned count, unsigned *index,
                 struct error *err);
