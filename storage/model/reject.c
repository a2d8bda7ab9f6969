#include "storage/model/reject.h"

const char *reject_code_name(enum reject_code code) {
    static const char *const names[] = {
        [REJECT_MALFORMED] = "malformed",
        [REJECT_MISSING_FIELD] = "missing_field",
        [REJECT_BAD_VALUE] = "bad_value",
        [REJECT_UNALIGNED] = "unaligned",
        [REJECT_FUTURE] = "future",
        [REJECT_OWNER_CONFLICT] = "owner_conflict",
        [REJECT_EXPIRED] = "expired",
        [REJECT_OUT_OF_RANGE] = "out_of_range",
        [REJECT_UNKNOWN_FIELD] = "unknown_field",
        [REJECT_CORRUPT] = "corrupt",
        [REJECT_TOO_EARLY] = "too_early",
        [REJECT_ERASED] = "erased",
    };
    return names[code];
}

void logged_rejects_free(struct logged_rejects *rejects) {
    free(rejects->list.items);
    arena_free(&rejects->texts);
    *rejects = (struct logged_rejects){0};
}
