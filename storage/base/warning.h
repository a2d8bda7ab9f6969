/* Warnings that go with a successful reply when its figures may be incomplete or wrong, for
 * example because rows in its range were lost. A reply carries at most one of each code. */
#pragma once

#include "storage/base/error.h"

enum warning_code {
    WARN_COARSE_RUN,
    WARN_LOST,
    WARN_ZEROED,
    WARN_DRIFT,
    WARN_REINSTATED,
    WARN_REREAD,
    WARN_UNDATED_WITHDRAWAL,
    WARN_COARSE_CARRY,
    WARN_SET_ASIDE,
    WARN_EVENTS,
    WARN_UNREADABLE_SHOWN,
    WARN_SLOW_PATTERN,
    WARN_INVALID_AMOUNTS,
    WARN_BELOW_FLOOR,
    WARN_INCOMPLETE_ARCHIVE,
    WARN_NOT_FINALIZED,
    WARN_BACKLOG,
    WARN_NO_CAMPAIGN,
    WARN_NO_BUDGET_MEASURE,
    WARN_PARTIAL_SPEND,
    WARN_MISSPELT_FIELD,
    WARN_COLLISION,
    WARN_LONG_WINDOW,
    WARN_PLACEHOLDER,
    WARNING_CODES,
};

/* The code as the API spells it. */
const char *warning_code_name(enum warning_code code);

/* Starts as {0}. */
struct warnings {
    char *messages[WARNING_CODES]; /* NULL for a code that doesn't apply */
};

/* The message says what may be wrong with the figures, and what to do. The first message of each
 * code is the one that is kept. Fails only with ERR_NOMEM. */
bool warnings_add(struct warnings *warnings, enum warning_code code, struct error *err,
                  const char *format, ...) PRINTF_LIKE(4);
/* Adds copies of those in `more`. */
bool warnings_add_all(struct warnings *warnings, const struct warnings *more, struct error *err);
void warnings_free(struct warnings *warnings);
