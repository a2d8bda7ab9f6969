#include "tools/clickroll/client/upload/upload.h"

#include "ingest/read/file_list.h"
#include "ingest/read/input.h"
#include "storage/base/interner.h"
#include "storage/base/text/escape.h"
#include "tools/clickroll/client/upload/upload_pipeline.h"
#include "tools/clickroll/client/upload/upload_route.h"
#include "tools/clickroll/print/progress_bar.h"

#include <inttypes.h>

enum { PART_BYTES = 16 << 20, SMALLEST_PART_BYTES = 256 };

struct upload {
    const struct upload_options *options;
    struct client client; /* for finding a header */
    struct upload_route route;
    const char *name;
    uint64_t accepted, raised, rejected;
    size_t part_bytes;         /* halved whenever the server refuses a part as too large */
    size_t largest_part_bytes; /* lowered too if that was for its bytes, rather than its hours */
    struct interner reported_fields;
    struct interner reported_warnings; /* their codes, for the file in hand */
    struct input input;
    struct splitter splitter;
    struct unseen_lines unseen;
    struct upload_slot slots[2], *ahead; /* whose part the server is working on, if any */
};

static void report_rejects(const struct upload *upload, const struct part *part, json_t *errors,
                           uint64_t rejected) {
    uint64_t file_line = 0;
    for (size_t i = 0; i < json_array_size(errors); i++) {
        json_int_t line = 0;
        const char *code = "", *message = "";
        json_unpack(json_array_get(errors, i), "{s:I, s:s, s:s}", "line", &line, "code", &code,
                    "message", &message);
        file_line = upload->unseen.counted + part_file_line(part, (uint64_t)line);
        complain("%s:%" PRIu64 ": %s: %s", upload->name, file_line, code, message);
    }
    if (rejected > json_array_size(errors))
        complain("%s: %" PRIu64 " more rows after line %" PRIu64 " were rejected", upload->name,
                 rejected - json_array_size(errors), file_line);
}

static bool report_ignored(struct upload *upload, json_t *names, struct error *err) {
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        uint32_t number;
        if (!name || interner_find(&upload->reported_fields, text_of(name), &number)) continue;
        if (!interner_add(&upload->reported_fields, text_of(name), &number, err)) return false;
        complain("%s: warning: the field \"%s\" is unknown, and ignored; %s", upload->name, name,
                 upload->options->are_profiles
                     ? "a profile has name, tz, currency, daily_budget and total_budget"
                     : "if it tells keys apart, it must be a dimension");
    }
    return true;
}

/* A warning starts with its lines, as in "lines 3 and 4" (ingest/totals/doubts.h). The server
 * counts them within the part, and the user needs them counted within the file. */
static void add_with_file_lines(const struct upload *upload, const struct part *part,
                                struct text message, struct buffer *out) {
    static const char *const leads[] = {"line ", "lines ", " and "};
    for (size_t i = 0; i < COUNT_OF(leads); i++) {
        if (!text_skip(&message, leads[i])) continue;
        char *end;
        const uint64_t line = strtoull(message.data, &end, 10);
        message = text_of(end);
        buffer_add_string(out, leads[i]);
        buffer_add_decimal(out, upload->unseen.counted + part_file_line(part, line));
    }
    buffer_add_text(out, message);
}

/* Prints each kind of warning once for each file. */
static bool report_warnings(struct upload *upload, const struct part *part, json_t *warnings,
                            struct error *err) {
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const char *code = "", *message = "";
        uint32_t number;
        json_unpack(json_array_get(warnings, i), "{s:s, s:s}", "code", &code, "message", &message);
        if (interner_find(&upload->reported_warnings, text_of(code), &number)) continue;
        if (!interner_add(&upload->reported_warnings, text_of(code), &number, err) ||
            !unseen_lines_count(&upload->unseen, err))
            return false;
        struct buffer shown = {0};
        add_with_file_lines(upload, part, text_of(message), &shown);
        complain("%s: warning: %s", upload->name, buffer_string(&shown));
        buffer_free(&shown);
    }
    return true;
}

static bool read_outcome(struct upload *upload, const struct upload_slot *slot, struct error *err) {
    const struct client *client = &slot->client;
    json_t *reply = client_json(client, err), *ignored, *errors;
    json_int_t accepted, raised, rejected;
    bool ok =
        json_unpack(reply, "{s:I, s:I, s:I, s:o, s:o}", "accepted", &accepted, "raised", &raised,
                    "rejected", &rejected, "ignored", &ignored, "errors", &errors) == 0;
    if (ok) {
        upload->accepted += (uint64_t)accepted;
        upload->raised += (uint64_t)raised;
        upload->rejected += (uint64_t)rejected;
        ok = !rejected || unseen_lines_count(&upload->unseen, err);
        if (ok) report_rejects(upload, &slot->part, errors, (uint64_t)rejected);
        ok = ok && report_ignored(upload, ignored, err) &&
             report_warnings(upload, &slot->part, json_object_get(reply, "warnings"), err) &&
             unseen_lines_add(&upload->unseen, slot->stretch, err);
    } else if (client_check(client, err)) {
        client_not_clickroll(client, err);
    }
    json_decref(reply);
    return ok;
}

static bool judge_header(void *context, struct text lines, struct error *err) {
    struct upload *upload = context;
    if (!client_call(&upload->client, "POST", buffer_string(&upload->route.url), &lines, 1, err))
        return false;
    return upload->client.status == 422 || client_check(&upload->client, err);
}

/* The server has one error code for too many bytes and for rows in too many different hours. */
static bool refused_for_hours(const struct upload_slot *refused) {
    const struct text reply = buffer_text(&refused->client.reply), word = TEXT("hours");
    return memmem(reply.data, reply.size, word.data, word.size) != NULL;
}

static size_t part_size(const struct upload_slot *slot) {
    return slot->stretch.size ? slot->stretch.size : slot->part.bytes.size;
}

static bool put_back(struct upload *upload, struct upload_slot *slot, struct error *err) {
    if (slot->stretch.size) file_stretch_put_back(slot->stretch, &upload->input, &upload->splitter);
    return splitter_put_back(&upload->splitter, &slot->part, err);
}

/* Takes back a part that was too large for the server, and the one behind it. */
static bool halve_parts(struct upload *upload, struct upload_slot *refused,
                        struct upload_slot *behind, struct error *err) {
    upload->part_bytes = part_size(refused) / 2;
    if (!refused_for_hours(refused)) upload->largest_part_bytes = upload->part_bytes;
    if (upload->part_bytes < SMALLEST_PART_BYTES)
        return error_set(err, ERR_IO,
                         "the server's limits.body_bytes is too small for the header and a row");
    return (!behind || put_back(upload, behind, err)) && put_back(upload, refused, err);
}

/* Waits for the reply to the part ahead. If that was stored, lets the request for `next` complete;
 * otherwise cancels it. `next` may be NULL. */
static bool advance(struct upload *upload, struct upload_slot *next, struct error *err) {
    struct upload_slot *ahead = upload->ahead;
    bool ok = !ahead || upload_slot_wait(ahead, err);
    const bool too_large = ok && ahead && ahead->client.status == 413;
    ok = ok && (!ahead || too_large || read_outcome(upload, ahead, err));
    upload->ahead = ok && !too_large ? next : NULL;
    if (upload->ahead)
        upload_slot_deliver(next);
    else if (next)
        upload_slot_cancel(next);
    return too_large ? halve_parts(upload, ahead, next, err) : ok;
}

/* The next row doesn't fit in a part. Parts grow if they may, and otherwise the row is rejected. */
static bool handle_long_row(struct upload *upload, struct error *err) {
    /* Too little for the rows that then follow it in its part to be refused for their hours. */
    enum { GROWTH_BYTES = 256 << 10 };
    if (upload->part_bytes < upload->largest_part_bytes) {
        upload->part_bytes = min_u64(upload->part_bytes + GROWTH_BYTES, upload->largest_part_bytes);
        return true;
    }
    if (!unseen_lines_count(&upload->unseen, err)) return false;
    const uint64_t line = upload->unseen.counted + upload->splitter.place.lines_before + 1;
    const char *limit =
        upload->part_bytes < PART_BYTES ? "the server's limits.body_bytes allows" : "16 MiB";
    if (!splitter_skip_line(&upload->splitter))
        return error_set(err, ERR_BAD_BODY, "the element after line %" PRIu64 " is longer than %s",
                         line, limit);
    complain("%s:%" PRIu64 ": malformed: the line is longer than %s", upload->name, line, limit);
    upload->rejected++;
    return true;
}

static bool take_part(struct upload *upload, struct upload_slot *slot, enum cut *cut,
                      struct error *err) {
    struct splitter *splitter = &upload->splitter;
    slot->stretch = file_stretch_take(&upload->input, splitter, upload->part_bytes);
    *cut = CUT_FULL;
    if (slot->stretch.size) {
        part_clear(&slot->part, splitter->place);
        return true;
    }
    return input_read(&upload->input, &splitter->pending, upload->part_bytes, cut, err) &&
           splitter_take(splitter, upload->part_bytes, *cut, &slot->part, err);
}

static bool send_parts(struct upload *upload, struct error *err) {
    struct splitter *splitter = &upload->splitter;
    for (;;) {
        struct upload_slot *next = &upload->slots[upload->ahead == upload->slots];
        enum cut cut;
        if (!take_part(upload, next, &cut, err)) return false;
        if (part_size(next)) {
            if (!upload_slot_send(next, err) || !advance(upload, next, err)) return false;
        } else if (upload->ahead) {
            if (!advance(upload, NULL, err)) return false;
        } else if (splitter->pending.size >= upload->part_bytes) {
            if (!handle_long_row(upload, err)) return false;
        } else if (cut == CUT_AT_END) {
            return splitter_check_end(splitter, err);
        }
    }
}

/* A fault in the file is met again, and reported, once all that precedes it is stored. */
static bool send_file(struct upload *upload, struct error *err) {
    while (!send_parts(upload, err)) {
        const size_t part_bytes = upload->part_bytes;
        struct error earlier;
        if (!advance(upload, NULL, &earlier))
            *err = earlier;
        else if (upload->part_bytes != part_bytes)
            continue;
        return false;
    }
    return true;
}

static bool upload_file(struct upload *upload, const char *path, struct progress *progress,
                        struct error *err) {
    const struct input_flags *flags = &upload->options->input;
    if (!upload_route_for(&upload->route, path, err)) return false;
    upload->slots[0].route = upload->slots[1].route = buffer_string(&upload->route.url);
    upload->unseen = (struct unseen_lines){0};
    if (upload->name && strcmp(upload->name, input_name(path)) != 0)
        interner_free(&upload->reported_warnings);
    upload->name = input_name(path);
    upload->splitter = (struct splitter){
        .judge = judge_header, .context = upload, .has_no_header = flags->columns != NULL};
    bool ok = input_open(&upload->input, path, progress, err);
    upload->input.decoder.encoding = flags->encoding;
    ok = (ok && send_file(upload, err)) || error_wrap(err, "%s", upload->name);
    splitter_free(&upload->splitter);
    input_close(&upload->input);
    return ok;
}

static bool upload_each(struct upload *upload, char **files, struct error *err) {
    const struct upload_options *options = upload->options;
    if ((options->input.encoding && !encoding_check(options->input.encoding, err)) ||
        !client_open(&upload->client, options->server, err) ||
        !upload_slot_open(&upload->slots[0], options->server, err) ||
        !upload_slot_open(&upload->slots[1], options->server, err) ||
        !warn_of_folders(&options->input, files, upload_route_judge_field, &upload->route, err))
        return false;
    /* What writes to a pipe, such as a rollup, may have a bar of its own on the same line. */
    const uint64_t total_bytes = input_total_bytes(files);
    struct progress *progress = total_bytes ? progress_bar_start() : NULL;
    progress_begin(progress, "loading", total_bytes, true);
    bool ok = true;
    for (; ok && *files; files++) ok = upload_file(upload, *files, progress, err);
    progress_bar_stop();
    return ok;
}

static void print_outcome(const struct upload *upload) {
    const bool only_checked = upload->options->only_checks;
    if (upload->options->are_profiles)
        printf(only_checked ? "profiles: would accept %" PRIu64 ", would change %" PRIu64
                              ", would reject %" PRIu64 "; nothing was stored\n"
                            : "profiles: accepted %" PRIu64 ", changed %" PRIu64
                              ", rejected %" PRIu64 "\n",
               upload->accepted, upload->raised, upload->rejected);
    else if (only_checked)
        printf("would accept %" PRIu64 ", would reject %" PRIu64 "; nothing was stored\n",
               upload->accepted, upload->rejected);
    else
        printf("accepted %" PRIu64 ", raised %" PRIu64 ", rejected %" PRIu64 "\n", upload->accepted,
               upload->raised, upload->rejected);
}

bool upload_files(const struct upload_options *options, const char *route, char **paths,
                  enum exit_code *code, struct error *err) {
    if (!*paths) return error_set(err, ERR_INVALID, "name a file to load, or - for standard input");
    struct upload upload = {.options = options,
                            .route = {.path = route,
                                      .input = &options->input,
                                      .only_checks = options->only_checks,
                                      .client = &upload.client},
                            .part_bytes = PART_BYTES,
                            .largest_part_bytes = PART_BYTES};
    struct file_list files = {0};
    const bool ok =
        file_list_add_all(&files, paths, err) && upload_each(&upload, files.paths.items, err);
    if (ok || upload.accepted || upload.rejected) print_outcome(&upload);
    if (upload.rejected) *code = EXIT_REJECTED;
    for (size_t i = 0; i < COUNT_OF(upload.slots); i++) upload_slot_close(&upload.slots[i]);
    client_close(&upload.client);
    upload_route_free(&upload.route);
    file_list_free(&files);
    interner_free(&upload.reported_fields);
    interner_free(&upload.reported_warnings);
    return ok;
}

enum exit_code upload_as_command(struct upload_options options, const char *route, char **args) {
    const struct flag flags[] = {{"--server", &options.server, NULL},
                                 {"--check", NULL, &options.only_checks},
                                 INPUT_FLAGS(options.input),
                                 {0}};
    struct error err;
    enum exit_code code = EXIT_DONE;
    const bool ok = input_flags_take(&options.input, args, flags, &err) &&
                    upload_files(&options, route, args, &code, &err);
    return ok ? code : fail(&err);
}
