/* The source lists its profiles a page at a time, and the target stores those that it has
 * otherwise. A profile that only the target has stays. */
#include "tools/clickroll/client/sync/sync.h"
#include "tools/clickroll/print/complain.h"

#include <inttypes.h>

static struct text line_at(struct text lines, json_int_t number) {
    while (--number > 0 && lines.data) text_split(&lines, '\n');
    return lines.data ? text_split(&lines, '\n') : TEXT("");
}

/* The reply lists only the first rejects, but its counts are of all of them. */
static void report_rejects(const struct sync *sync, json_t *errors) {
    for (size_t i = 0; i < json_array_size(errors); i++) {
        json_int_t line = 0;
        const char *code = "", *message = "";
        json_unpack(json_array_get(errors, i), "{s:I, s:s, s:s}", "line", &line, "code", &code,
                    "message", &message);
        const struct text row = line_at(buffer_text(&sync->source.reply), line);
        if (strcmp(code, "erased") != 0)
            complain("the target rejects the profile %.*s: %s", (int)row.size, row.data, message);
    }
}

/* What the target has erased is meant to stay away, so those rejects are no fault. */
static bool read_outcome(struct sync *sync, void *context, struct error *err) {
    uint64_t *changed = context;
    struct client *target = &sync->target.client;
    sync->has_profiles = true;
    sync->target_predates_profiles = target->status == 404;
    if (sync->target_predates_profiles) return true;
    if (target->status != 422 && !client_check(target, err)) return false;
    json_t *reply = client_json(target, err), *errors;
    json_int_t raised, rejected, erased = 0;
    const bool ok = json_unpack(reply, "{s:I, s:I, s:o, s?{s:I}}", "raised", &raised, "rejected",
                                &rejected, "errors", &errors, "erased", "rows", &erased) == 0;
    if (ok) {
        *changed += (uint64_t)raised;
        sync->refused_profiles += (uint64_t)(rejected - erased);
        report_rejects(sync, errors);
    }
    json_decref(reply);
    return ok || client_not_clickroll(target, err);
}

bool sync_profiles(struct sync *sync, struct error *err) {
    uint64_t changed = 0;
    const struct sync_listing listing = {.source_path = "/v1/profiles/stored",
                                         .target_path = sync->only_checks
                                                            ? "/v1/profiles?copy=true&check=true"
                                                            : "/v1/profiles?copy=true",
                                         .may_be_missing = true,
                                         .take_reply = read_outcome,
                                         .context = &changed};
    progress_begin(sync->progress, "comparing profiles", 0, true);
    const bool ok = sync_pages(sync, &listing, err);
    if (changed)
        sync_note_change(sync, "copied", "copy", "%" PRIu64 " profile%s", changed,
                         changed == 1 ? "" : "s");
    return ok;
}
