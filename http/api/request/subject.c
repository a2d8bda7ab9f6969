#include "http/api/request/subject.h"

#include "query/profile_view.h"

static bool is_allowed_by_all(const struct filters *filters, struct text account) {
    for (const struct filter *filter = filters->items; filter < filters->items + filters->count;
         filter++)
        if (filter->field == ID_ACCOUNT &&
            interner_find(&filter->values, account, &(uint32_t){0}) == filter->negated)
            return false;
    return true;
}

/* Whether the filters leave just one account, whatever accounts there are. */
static bool find_asked_account(const struct filters *filters, struct text *account) {
    if (!filters->count) return false;
    const struct filter *filter = filters->items, *const end = filter + filters->count;
    while (filter < end && (filter->field != ID_ACCOUNT || filter->negated)) filter++;
    size_t left = 0;
    for (size_t i = 0; filter < end && i < filter->values.texts.count; i++) {
        if (!is_allowed_by_all(filters, filter->values.texts.items[i])) continue;
        *account = filter->values.texts.items[i];
        left++;
    }
    return left == 1;
}

/* 0 if the catalog lacks it. */
static uint32_t ordinal_of(const struct profile_view *view, enum id_kind kind, struct text id) {
    _Alignas(2) uint8_t room[1 + LONGEST_VALUE];
    uint32_t ordinal;
    return catalog_find(view->catalog, kind, id_in_room(id, room), &ordinal) ? ordinal : 0;
}

/* Finds the profile of the one account, or of the ad in the path under that account. */
static bool find_profile(const struct session *session, struct read_subject subject,
                         const struct filters *filters, enum id_kind kind, struct profile *out,
                         struct error *err) {
    struct profile_view view;
    const bool ok = profile_view_open(&view, session, &(struct filters){0}, err);
    if (ok) {
        struct text asked;
        const uint32_t ad = subject.kind == ID_AD ? ordinal_of(&view, ID_AD, subject.id) : 0,
                       account = find_asked_account(filters, &asked)
                                     ? ordinal_of(&view, ID_ACCOUNT, asked)
                                 : subject.kind == ID_ACCOUNT
                                     ? ordinal_of(&view, ID_ACCOUNT, subject.id)
                                     : profile_view_account_of(&view, ad);
        *out = profile_view_get(&view, kind, account, kind == ID_AD ? ad : account);
    }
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
    if (subject.kind == NO_SUBJECT && !find_asked_account(filters, &(struct text){0}))
        return error_set(err, ERR_INVALID,
                         "tz=account needs one account: name it in the path, or in a filter such "
                         "as account=42");
    struct profile profile;
    if (!find_profile(session, subject, filters, ID_ACCOUNT, &profile, err)) return false;
    *zone =
        profile_has(&profile, PROFILE_ZONE) ? profile_text(&profile, PROFILE_ZONE) : TEXT("UTC");
    return true;
}
