#include "http/api/subject.h"

#include "query/profile_view.h"

static bool is_allowed_by_all(const struct filters *filters, struct text account) {
    for (const struct filter *filter = filters->items; filter < filters->items + filters->count;
         filter++)
        if (filter->field == ID_ACCOUNT &&
            interner_find(&filter->values, account, &(uint32_t){0}) == filter->negated)
            return false;
    return true;
}

/* Whether the filters leave at most one account, whatever accounts there are. */
static bool ask_about_one_account(const struct filters *filters) {
    for (size_t i = 0; i < filters->count; i++) {
        const struct filter *filter = &filters->items[i];
        if (filter->field != ID_ACCOUNT || filter->negated) continue;
        size_t left = 0;
        for (size_t v = 0; v < filter->values.texts.count; v++)
            left += is_allowed_by_all(filters, filter->values.texts.items[v]);
        return left <= 1;
    }
    return false;
}

/* Finds the profile of the one account, or of the ad in the path under that account. */
static bool find_profile(const struct session *session, struct read_subject subject,
                         const struct filters *filters, enum id_kind kind, struct profile *out,
                         struct error *err) {
    struct profile_view view;
    const bool ok = profile_view_open(&view, session, filters, err);
    _Alignas(2) uint8_t room[1 + LONGEST_VALUE];
    uint32_t account = 0, ad = 0;
    if (ok && subject.kind == ID_AD &&
        catalog_find(view.catalog, ID_AD, id_in_room(subject.id, room), &ad))
        account = profile_view_account_of(&view, ad);
    if (ok && ask_about_one_account(filters)) profile_view_sole_account(&view, &account);
    if (ok) *out = profile_view_get(&view, kind, account, kind == ID_AD ? ad : account);
    profile_view_close(&view);
    return ok;
}

bool subject_find_name(const struct session *session, struct read_subject subject,
                       const struct filters *filters, struct text *name, struct error *err) {
    struct profile profile;
    if (!find_profile(session, subject, filters, subject.kind, &profile, err)) return false;
    *name = profile_text(&profile, PROFILE_NAME);
    return true;
}

bool subject_find_zone(const struct session *session, struct read_subject subject,
                       const struct filters *filters, struct text *zone, struct error *err) {
    if (subject.kind == NO_SUBJECT && !ask_about_one_account(filters))
        return error_set(err, ERR_INVALID,
                         "tz=account needs one account: name it in the path, or in a filter such "
                         "as account=42");
    struct profile profile;
    if (!find_profile(session, subject, filters, ID_ACCOUNT, &profile, err)) return false;
    *zone =
        profile_has(&profile, PROFILE_ZONE) ? profile_text(&profile, PROFILE_ZONE) : TEXT("UTC");
    return true;
}
