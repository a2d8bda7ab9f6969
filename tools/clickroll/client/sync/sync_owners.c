/* The source lists its owners a page at a time, and the target says which of them it has otherwise.
 */
#include "http/api/exact_json.h"
#include "storage/base/fs/fs.h"
#include "storage/base/text/escape.h"
#include "tools/clickroll/client/sync/sync.h"

enum { PAGE_OWNERS = 10000 };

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

static bool move_listed(struct sync *sync, struct error *err) {
    struct client *target = &sync->target.client;
    json_t *reply = client_check(target, err) ? client_json(target, err) : NULL,
           *owners = json_object_get(reply, "owners");
    bool ok = reply || client_name_server(target, err);
    sync->unknown_ads += (uint64_t)json_integer_value(json_object_get(reply, "unknown"));
    for (size_t i = 0; ok && i < json_array_size(owners); i++)
        ok = move_ad(sync, json_array_get(owners, i), err);
    json_decref(reply);
    return ok;
}

/* Sets `page` to the next one, or to 0 after the last. A page that is too large for the target is
 * halved, and asked for again. */
static bool sync_page(struct sync *sync, uint64_t *page, unsigned *limit, struct error *err) {
    struct client *source = &sync->source, *target = &sync->target.client;
    const struct path path =
        path_format("/v1/owners?limit=%u&page=%s", *limit, amount_text(*page, 0).text);
    if (!client_call(source, "GET", path.text, NULL, 0, err) || !client_check(source, err))
        return client_name_server(source, err);
    const struct text owners = buffer_text(&source->reply),
                      next = client_header(source, "Clickroll-Next-Page");
    if (!client_call(target, "POST", "/v1/owners/diff", &owners, 1, err)) return false;
    if (target->status == 413 && *limit > 1) {
        *limit /= 2;
        return true;
    }
    *page = 0;
    progress_add(sync->progress, owners.size);
    return (text_is(next, "none") || text_to_u64(next, page) ||
            client_not_clickroll(source, err)) &&
           move_listed(sync, err);
}

bool sync_owners(struct sync *sync, struct error *err) {
    unsigned limit = PAGE_OWNERS;
    progress_begin(sync->progress, "comparing owners", 0, true);
    for (uint64_t page = 1; page;)
        if (!sync_page(sync, &page, &limit, err)) return false;
    return true;
}
