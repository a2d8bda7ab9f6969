/* What a read is about: the ad or the account in its path, and the one account that it asks about.
 * Their name and their zone come from the profiles that the caller may see. */
#pragma once

#include "query/engine.h"

#define NO_SUBJECT ID_KINDS

struct read_subject {
    enum id_kind kind; /* of the id in the path, or NO_SUBJECT */
    struct text id;
};

/* Both give text that lives as long as the session's snapshot. `filters` has the subject too. */

/* `data` is NULL if it has none. */
bool subject_find_name(const struct session *session, struct read_subject subject,
                       const struct filters *filters, struct text *name, struct error *err);
/* For tz=account. UTC if the account has none, or isn't the caller's. Fails with ERR_INVALID unless
 * the request is about one account, which is judged without looking at stored data. */
bool subject_find_zone(const struct session *session, struct read_subject subject,
                       const struct filters *filters, struct text *zone, struct error *err);
