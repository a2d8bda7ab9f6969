/* The source lists its owners a page at a time, and the target says which of them it has otherwise.
 */
#include "http/api/request/exact_json.h"
#include "storage/base/text/escape.h"
#include "tools/clickroll/client/sync/sync.h"

static const char *id_of(json_t *owner, const char *key, char room[AMOUNT_BYTES]) {
    json_t *id = json_object_get(owner, key);
    return json_is_string(id)    ? json_string_value(id)
           : json_is_integer(id) ? exact_json_digits(id, room).data
                                 : "null";
}

static bool move_ad(struct sync *sync, json_t *owner, struct error *err) {
    char rooms[3][AMOUNT_BYTES];
    const char *ad = id_of(owner, "ad", rooms[0]);
    struct buffer path = {0};
    buffer_add_string(&path, "/v1/ads/");
    escape_for_url(&path, text_of(ad));
    buffer_add_string(&path, "/owner");
    json_t *body = json_pack("{s:O, s:O}", "account", json_object_get(owner, "account"), "campaign",
                             json_object_get(owner, "campaign"));
    json_t *reply = sync->only_checks
                        ? NULL
                        : client_ask(&sync->target.client, "PUT", buffer_string(&path), body, err);
    const bool ok = sync->only_checks || reply || client_name_server(&sync->target.client, err);
    if (ok)
        sync_note_change(sync, "moved", "move", "ad %s to account %s and campaign %s", ad,
                         id_of(owner, "account", rooms[1]), id_of(owner, "campaign", rooms[2]));
    json_decref(reply);
    json_decref(body);
    buffer_free(&path);
    return ok;
}

static bool move_listed(struct sync *sync, void *context, struct error *err) {
    (void)context;
    struct client *target = &sync->target.client;
    json_t *reply = client_check(target, err) ? client_json(target, err) : NULL,
           *owners = json_object_get(reply, "owners");
    bool ok = reply;
    sync->unknown_ads += (uint64_t)json_integer_value(json_object_get(reply, "unknown"));
    for (size_t i = 0; ok && i < json_array_size(owners); i++)
        ok = move_ad(sync, json_array_get(owners, i), err);
    json_decref(reply);
    return ok;
}

bool sync_owners(struct sync *sync, struct error *err) {
    const struct sync_listing listing = {
        .source_path = "/v1/owners", .target_path = "/v1/owners/diff", .take_reply = move_listed};
    progress_begin(sync->progress, "comparing owners", 0, true);
    return sync_pages(sync, &listing, err);
}
