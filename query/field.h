/* A field is a column that a query can filter or group by. Fields are numbered: the account, the
 * campaign and the ad as in enum id_kind, and then dimension d of the schema as ID_KINDS + d. */
#pragma once

#include "storage/model/id.h"

enum { MOST_FIELDS = ID_KINDS + MOST_DIMENSIONS };

static inline unsigned field_count(const struct schema *schema) {
    return ID_KINDS + schema->dimensions.count;
}
static inline bool field_is_id(unsigned field) { return field < ID_KINDS; }

static inline const char *field_name(const struct schema *schema, unsigned field) {
    return field_is_id(field) ? id_kind_name(field)
                              : schema->dimensions.items[field - ID_KINDS].name;
}

static inline enum letter_case field_case(const struct schema *schema, unsigned field) {
    return field_is_id(field) ? CASE_KEPT : schema->dimensions.items[field - ID_KINDS].letter_case;
}
