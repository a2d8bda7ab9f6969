#include "tools/clickroll/client/upload/upload_route.h"

#include "ingest/read/partitions.h"

static void add_constant(struct buffer *url, struct text field, struct text value) {
    struct buffer name = {0};
    buffer_add_string(&name, "set.");
    buffer_add_text(&name, field);
    url_add_pair(url, buffer_text(&name), value);
    url->failed |= name.failed;
    buffer_free(&name);
}

/* A file is turned into UTF-8 before it is cut into parts, so the server gets no encoding. */
static bool add_setting(void *url, struct text name, struct text value, struct error *err) {
    (void)err;
    if (!text_is(name, "encoding")) url_add_pair(url, name, value);
    return true;
}

static bool add_mapping(void *url, struct text name, struct text value, struct error *err) {
    return !text_starts_with(name, "field.") || add_setting(url, name, value, err);
}

/* The server refuses to set what is no field, even in a body of no rows. */
static bool ask_if_field(struct upload_route *route, struct text name, bool *is_field,
                         struct error *err) {
    struct buffer url = {0};
    buffer_add_string(&url, route->path);
    url_add_parameter(&url, "check", "true");
    input_flags_each(route->input, add_mapping, &url, err);
    add_constant(&url, name, TEXT("0"));
    const bool ok = buffer_check(&url, err) &&
                    client_call(route->client, "POST", buffer_string(&url), &TEXT(""), 1, err);
    *is_field = route->client->status != 400;
    buffer_free(&url);
    return ok;
}

bool upload_route_judge_field(void *context, struct text name, bool *is_field, struct error *err) {
    struct upload_route *route = context;
    uint32_t number;
    if (!interner_add(&route->judged_names, name, &number, err)) return false;
    if (number == route->are_fields.count && !(ask_if_field(route, name, is_field, err) &&
                                               list_push(&route->are_fields, *is_field, err)))
        return false;
    *is_field = route->are_fields.items[number];
    return true;
}

/* A name's first value counts, and the flags come first. */
static bool add_folders(struct upload_route *route, const char *file, struct error *err) {
    struct interner taken = {0};
    struct partition_walk walk = {.rest = text_of(file)};
    uint32_t number;
    bool ok = true;
    for (const char *const *set = route->input->sets; ok && *set; set++)
        ok = interner_add(&taken, (struct text){*set, strcspn(*set, "=")}, &number, err);
    while (ok && partition_next(&walk)) {
        bool is_field = false;
        if (interner_find(&taken, walk.name, &number)) continue;
        ok = interner_add(&taken, walk.name, &number, err) &&
             upload_route_judge_field(route, walk.name, &is_field, err);
        if (is_field) add_constant(&route->url, walk.name, walk.value);
    }
    buffer_free(&walk.room);
    interner_free(&taken);
    return ok;
}

bool upload_route_for(struct upload_route *route, const char *file, struct error *err) {
    route->url.size = 0;
    buffer_add_string(&route->url, route->path);
    url_add_parameter(&route->url, "check", route->only_checks ? "true" : NULL);
    return input_flags_each(route->input, add_setting, &route->url, err) &&
           (!route->input->partitions || add_folders(route, file, err)) &&
           buffer_check(&route->url, err);
}

void upload_route_free(struct upload_route *route) {
    buffer_free(&route->url);
    interner_free(&route->judged_names);
    free(route->are_fields.items);
}
