/* POST /v1/admin/erase */
#include "http/api/reply.h"
#include "http/api/request/control.h"
#include "storage/base/log.h"

static bool read_subject(json_t *body, struct arena *texts, struct subject *subject,
                         struct error *err) {
    struct id account, ad;
    if (!control_id(body, ID_ACCOUNT, texts, &account, err) ||
        !control_id(body, ID_AD, texts, &ad, err))
        return false;
    *subject = id_is_null(ad) ? (struct subject){ID_ACCOUNT, account} : (struct subject){ID_AD, ad};
    return id_is_null(account) != id_is_null(ad) ||
           error_set(err, ERR_INVALID, "give either the account or the ad to erase");
}

static bool write_outcome(const struct call *call, struct subject subject, bool was_known,
                          struct error *err) {
    struct buffer *out = &call->exchange->reply;
    struct warnings warnings = {0};
    const bool ok = !store_has_segments_aside(call->store) ||
                    warnings_add(&warnings, WARN_SET_ASIDE, err,
                                 "the data directory's folder damaged has segments that were set "
                                 "aside. They hold no ids, but may hold erased rows; delete them "
                                 "once they are not needed");
    json_open_object(out, NULL);
    json_key(out, id_kind_name(subject.kind));
    json_write_id(out, subject.id, false);
    json_add_truth(out, "erased", true);
    json_add_truth(out, "known", was_known);
    json_add_warnings(out, &warnings);
    json_end_line(out);
    warnings_free(&warnings);
    return ok && buffer_check(out, err);
}

bool route_erase(struct call *call, struct error *err) {
    static const char *const keys[] = {"account", "ad", "force", NULL};
    json_t *body = control_read(call, keys, err);
    struct arena texts = {0};
    struct subject subject;
    bool force;
    bool ok = body && read_subject(body, &texts, &subject, err) &&
              control_switch(body, "force", &force, err);
    const bool was_known =
        ok && catalog_find_subject(store_catalog(call->store), subject, &(uint32_t){0});
    ok = ok && pipeline_erase(call->api->options.clicks.pipeline, subject, force, err);
    if (ok) log_event(LOG_INFO, "erased an %s", id_kind_name(subject.kind)); /* but not which */
    ok = ok && write_outcome(call, subject, was_known, err);
    arena_free(&texts);
    json_decref(body);
    return ok;
}
