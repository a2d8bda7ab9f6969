#include "ingest/clicks/click_counts.h"

#include "storage/base/log.h"

void click_counts_note_warnings(struct click_counts *counts, const struct warnings *warnings) {
    for (enum warning_code code = 0; code < WARNING_CODES; code++)
        if (warnings->messages[code] && !counts->warnings[code]++)
            log_event(LOG_WARNING, "clicks: %s (%s)", warnings->messages[code],
                      warning_code_name(code));
}

bool warn_of_floor(int64_t floor, struct warnings *warnings, struct error *err) {
    return warnings_add(
        warnings, WARN_BELOW_FLOOR, err,
        "some clicks are from before %s, whose minutes retention has dropped; they are archived, and count once their day is recounted",
        instant_utc(floor).text);
}
