#include "storage/model/profile.h"

const char *profile_field_name(enum profile_field field) {
    static const char *const names[] = {"name", "tz", "currency", "daily_budget", "total_budget"};
    return names[field];
}

bool profile_kind_has(enum id_kind kind, enum profile_field field) {
    return field == PROFILE_NAME ||
           kind == (profile_field_is_budget(field) ? ID_CAMPAIGN : ID_ACCOUNT);
}

enum id_kind profile_kind_of(const struct row_ids *row) {
    if (!id_is_null(row->ids[ID_AD])) return ID_AD;
    return id_is_null(row->ids[ID_CAMPAIGN]) ? ID_ACCOUNT : ID_CAMPAIGN;
}

void profile_apply(struct profile *profile, const struct profile_update *update) {
    profile->present = (profile->present & ~update->cleared) | update->given.present;
    for (enum profile_field field = 0; field < PROFILE_FIELDS; field++)
        if (profile_has(&update->given, field))
            profile->values[field] = update->given.values[field];
}

static void encode_amount(struct amount amount, struct buffer *out) {
    for (; amount.decimals && amount.units % 10 == 0; amount.decimals--) amount.units /= 10;
    buffer_add_varint(out, amount.units);
    buffer_add_varint(out, amount.decimals);
}

void profile_encode(const struct profile *profile, struct buffer *out) {
    buffer_add_u8(out, (uint8_t)profile->present);
    for (enum profile_field field = 0; field < PROFILE_FIELDS; field++) {
        if (!profile_has(profile, field)) continue;
        if (profile_field_is_budget(field))
            encode_amount(profile->values[field].amount, out);
        else
            buffer_add_sized(out, profile->values[field].text);
    }
}

bool profile_decode(struct text bytes, struct profile *out) {
    struct cursor in = cursor_over(bytes);
    out->present = cursor_u8(&in);
    for (enum profile_field field = 0; field < PROFILE_FIELDS; field++) {
        if (!profile_has(out, field)) continue;
        union profile_value *value = &out->values[field];
        if (profile_field_is_budget(field)) {
            value->amount.units = cursor_varint(&in);
            value->amount.decimals = cursor_bounded(&in, MOST_DECIMALS);
        } else {
            value->text = cursor_text(&in, cursor_bounded(&in, LONGEST_PROFILE_NAME));
        }
    }
    return !in.failed && !cursor_left(&in) && out->present >> PROFILE_FIELDS == 0;
}
