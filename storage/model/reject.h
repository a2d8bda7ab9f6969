/* A row that wasn't stored, and why. */
#pragma once

#include "storage/base/text/text.h"
#include "storage/model/id.h"

enum reject_code {
    REJECT_MALFORMED,
    REJECT_MISSING_FIELD,
    REJECT_BAD_VALUE,
    REJECT_UNALIGNED,
    REJECT_FUTURE,
    REJECT_EXPIRED,
    REJECT_OWNER_CONFLICT,
    REJECT_OUT_OF_RANGE,
    REJECT_UNKNOWN_FIELD,
    REJECT_CORRUPT,
    REJECT_TOO_EARLY,
    REJECT_ERASED,
    REJECT_CODES,
};

/* It must not name the id. */
#define ERASED_MESSAGE "the row's account or ad has been erased"

const char *reject_code_name(enum reject_code code);

/* A row as it was sent. The text is borrowed, and must outlive the batch. */
struct row_source {
    const char *text;
    uint32_t size, line;
};

static inline struct row_source row_source(struct text text, uint32_t line) {
    return (struct row_source){text.data, (uint32_t)text.size, line};
}

struct reject {
    struct row_source source;
    enum reject_code code;
    char *message;        /* NULL if memory ran out */
    struct row_ids named; /* null where they couldn't be read */
};

/* A batch keeps its first rejects for the reply, and its last for the reject log. */
enum { MOST_LISTED_REJECTS = 100, MOST_LOGGED_REJECTS = 20000 };

/* A reject as it is read back from the reject log. */
struct logged_reject {
    int64_t time;
    struct text origin, code, message, row;
    struct text account, ad; /* empty where they aren't known */
};

/* Starts as {0}. */
struct logged_rejects {
    LIST(struct logged_reject) list; /* oldest first */
    struct arena texts;
};

void logged_rejects_free(struct logged_rejects *rejects);
