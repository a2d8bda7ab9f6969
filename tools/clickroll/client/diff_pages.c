#include "tools/clickroll/client/diff_pages.h"

#include "storage/base/text/escape.h"
#include "tools/clickroll/print/complain.h"

enum { PAGE_ACCOUNTS = 10000 };

/* `token` is NULL for the first page. The caller frees the reply. */
static json_t *ask_page(struct client *client, const char *path, json_t *token, struct error *err) {
    struct buffer url = {0};
    buffer_printf(&url, "%s&limit=%d%s", path, PAGE_ACCOUNTS, token ? "&page=" : "");
    escape_for_url(&url, json_text(token));
    const char *whole = buffer_string(&url);
    json_t *reply = buffer_check(&url, err) ? client_ask(client, "GET", whole, NULL, err) : NULL;
    buffer_free(&url);
    json_t *next = json_object_get(reply, "next");
    if (!reply || json_is_string(next) || json_is_null(next)) return reply;
    json_decref(reply);
    client_not_clickroll(client, err);
    return NULL;
}

bool diff_pages_read(struct client *client, const char *path, diff_page_reader *read, void *context,
                     struct error *err) {
    struct diff_page page = {0};
    json_t *token = NULL;
    bool ok = true, stream_moved = false;
    while (ok && !page.is_last) {
        json_t *reply = ask_page(client, path, token, err);
        json_decref(token);
        token = json_incref(json_object_get(reply, "next"));
        page.is_first = !page.first;
        if (page.is_first) page.first = json_incref(reply);
        page.is_last = json_is_null(token);
        page.text = buffer_text(&client->reply);
        page.accounts = json_object_get(reply, "accounts");
        stream_moved |=
            !json_equal(json_object_get(reply, "totals"), json_object_get(page.first, "totals"));
        ok = reply && read(context, &page, err);
        json_decref(reply);
    }
    if (ok && stream_moved)
        complain("warning: the stream of %s changed while the diff was read, so its accounts may "
                 "not add up to its totals",
                 client->server);
    json_decref(token);
    json_decref(page.first);
    return ok;
}
