/* What can be filtered and grouped by: the three kinds of id, numbered as in enum id_kind, and then
 * the dimensions. */
#pragma once

#include "storage/model/id.h"

enum { MOST_FIELDS = ID_KINDS + MOST_DIMENSIONS };

static inline unsigned field_count(const struct schema *schema) {
    return ID_KINDS + schema->dimensions.count;
}
static inline bool field_is_id(unsigned field) { return field < ID_KINDS; }

const char *field_name(const struct schema *schema, unsigned field);
/* Fails with ERR_INVALID, listing the fields. `parameter` is where `name` was found. */
bool field_find(const struct schema *schema, const char *parameter, struct text name,
                unsigned *field, struct error *err);
/* "account, campaign, ad, country, device" */
void field_list_names(const struct schema *schema, struct buffer *out);

static inline enum letter_case field_case(const struct schema *schema, unsigned field) {
    return field_is_id(field) ? CASE_KEPT : schema->dimensions.items[field - ID_KINDS].letter_case;
}
