/* Puts text in a form for searching, in which letter case makes no difference in any script:
 * "Straße" and "STRASSE" both become "strasse". */
#pragma once

#include "storage/base/text/text.h"

/* Points `text` at its folded form in `arena`, which has a terminator and no control character.
 * Fails with ERR_INVALID if it isn't UTF-8. */
bool case_fold(struct arena *arena, struct text *text, struct error *err);
