#include "storage/base/warning.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

const char *warning_code_name(enum warning_code code) {
    static const char *const names[WARNING_CODES] = {
        [WARN_COARSE_RUN] = "coarse_run",
        [WARN_LOST] = "lost",
        [WARN_ZEROED] = "zeroed",
        [WARN_DRIFT] = "drift",
        [WARN_REINSTATED] = "reinstated",
        [WARN_REREAD] = "reread",
        [WARN_UNDATED_WITHDRAWAL] = "undated_withdrawal",
        [WARN_COARSE_CARRY] = "coarse_carry",
        [WARN_SET_ASIDE] = "set_aside",
        [WARN_EVENTS] = "events",
        [WARN_UNREADABLE_SHOWN] = "unreadable_shown",
        [WARN_SLOW_PATTERN] = "slow_pattern",
        [WARN_INVALID_AMOUNTS] = "invalid_amounts",
        [WARN_BELOW_FLOOR] = "below_floor",
        [WARN_INCOMPLETE_ARCHIVE] = "incomplete_archive",
        [WARN_NOT_FINALIZED] = "not_finalized",
        [WARN_BACKLOG] = "backlog",
        [WARN_NO_CAMPAIGN] = "no_campaign",
        [WARN_NO_BUDGET_MEASURE] = "no_budget_measure",
        [WARN_PARTIAL_SPEND] = "partial_spend",
        [WARN_MISSPELT_FIELD] = "misspelt_field",
        [WARN_COLLISION] = "collision",
        [WARN_LONG_WINDOW] = "long_window",
        [WARN_PLACEHOLDER] = "placeholder",
    };
    return names[code];
}

bool warnings_add(struct warnings *warnings, enum warning_code code, struct error *err,
                  const char *format, ...) {
    if (warnings->messages[code]) return true;
    char *message;
    va_list args;
    va_start(args, format);
    const bool ok = vasprintf(&message, format, args) >= 0;
    va_end(args);
    if (ok) warnings->messages[code] = message;
    return ok || error_nomem(err);
}

bool warnings_add_all(struct warnings *warnings, const struct warnings *more, struct error *err) {
    for (enum warning_code code = 0; code < WARNING_CODES; code++)
        if (more->messages[code] && !warnings_add(warnings, code, err, "%s", more->messages[code]))
            return false;
    return true;
}

void warnings_free(struct warnings *warnings) {
    for (enum warning_code code = 0; code < WARNING_CODES; code++) free(warnings->messages[code]);
    *warnings = (struct warnings){0};
}
