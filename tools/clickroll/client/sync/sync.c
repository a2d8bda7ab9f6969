#include "tools/clickroll/client/sync/sync.h"

#include "storage/base/fs/fs.h"
#include "tools/clickroll/print/complain.h"

#include <stdarg.h>

enum { PAGE_ROWS = 10000 };

static bool post_page(struct sync *sync, const struct sync_listing *listing, bool may_halve,
                      bool *too_large, struct error *err) {
    struct client *target = &sync->target.client;
    const struct text rows = buffer_text(&sync->source.reply);
    if (!rows.size) return true;
    if (!client_call(target, "POST", listing->target_path, &rows, 1, err)) return false;
    *too_large = may_halve && target->status == 413;
    if (*too_large) return true;
    progress_add(sync->progress, rows.size);
    return listing->take_reply(sync, listing->context, err) || client_name_server(target, err);
}

bool sync_pages(struct sync *sync, const struct sync_listing *listing, struct error *err) {
    struct client *source = &sync->source;
    unsigned limit = PAGE_ROWS;
    for (uint64_t page = 0;;) { /* the first page has no token */
        const struct path path =
            path_format("%s?limit=%u%s%s", listing->source_path, limit, page ? "&page=" : "",
                        page ? count_text(page).text : "");
        if (!client_call(source, "GET", path.text, NULL, 0, err))
            return client_name_server(source, err);
        if (source->status == 404 && listing->may_be_missing && !page) return true;
        if (!client_check(source, err)) return client_name_server(source, err);
        const struct text next = client_header(source, "Clickroll-Next-Page");
        bool too_large = false;
        if (!post_page(sync, listing, limit > 1, &too_large, err)) return false;
        if (too_large)
            limit /= 2;
        else if (text_is(next, "none"))
            return true;
        else if (!text_to_u64(next, &page) || !page)
            return client_not_clickroll(source, err);
    }
}

void sync_note_change(struct sync *sync, const char *done, const char *wanted, const char *format,
                      ...) {
    char what[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    say("%s%s %s", sync->only_checks ? "would " : "", sync->only_checks ? wanted : done, what);
    sync->changes++;
}
