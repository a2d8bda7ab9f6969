#include "tools/clickroll/upload.h"

#include "storage/base/interner.h"
#include "tools/clickroll/input.h"

#include <inttypes.h>
#include <pthread.h>

enum { PART_BYTES = 16 << 20, SMALLEST_PART_BYTES = 256 };

struct upload {
    struct client *client;
    const char *route, *name;
    uint64_t accepted, raised, rejected;
    size_t part_bytes; /* lowered if the server's limit is */
    struct interner reported_fields;
    struct splitter splitter;
    struct part part;
    struct buffer next; /* what follows the part that is being sent */
};

static void report_rejects(const struct upload *upload, json_t *errors, uint64_t rejected) {
    uint64_t file_line = 0;
    for (size_t i = 0; i < json_array_size(errors); i++) {
        json_int_t line = 0;
        const char *code = "", *message = "";
        json_unpack(json_array_get(errors, i), "{s:I, s:s, s:s}", "line", &line, "code", &code,
                    "message", &message);
        file_line = splitter_file_line(&upload->splitter, &upload->part, (uint64_t)line);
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
        complain("%s: warning: the field \"%s\" is unknown, and ignored; if it tells keys apart, "
                 "it must be a dimension",
                 upload->name, name);
    }
    return true;
}

static bool read_outcome(struct upload *upload, struct error *err) {
    json_t *reply = client_json(upload->client, err), *ignored, *errors;
    json_int_t accepted, raised, rejected;
    bool ok =
        json_unpack(reply, "{s:I, s:I, s:I, s:o, s:o}", "accepted", &accepted, "raised", &raised,
                    "rejected", &rejected, "ignored", &ignored, "errors", &errors) == 0;
    if (ok) {
        if (upload->part.opens_with_reject && json_array_remove(errors, 0) == 0) rejected--;
        upload->accepted += (uint64_t)accepted;
        upload->raised += (uint64_t)raised;
        upload->rejected += (uint64_t)rejected;
        report_rejects(upload, errors, (uint64_t)rejected);
        ok = report_ignored(upload, ignored, err);
    } else if (client_check(upload->client, err)) {
        error_set(err, ERR_IO, "%s answered, but not as clickroll does", upload->client->server);
    }
    json_decref(reply);
    return ok;
}

/* The next stretch of the file, read and gunzipped while the server works (bench: ingest). Parts
 * still go one at a time, since an ad's first row fixes its owner. */
struct read_ahead {
    struct input *input;
    struct buffer *bytes;
    size_t enough;
    bool ok;
    struct error err;
};

static void *read_ahead(void *context) {
    struct read_ahead *ahead = context;
    ahead->ok = input_read(ahead->input, ahead->bytes, ahead->enough, &(enum cut){0}, &ahead->err);
    return NULL;
}

static bool call_server(struct upload *upload, struct read_ahead *ahead, struct error *err) {
    const struct part *part = &upload->part;
    const struct text body[] = {part->opening, part->rows, part->closing};
    pthread_t thread;
    const bool reads = ahead->enough && pthread_create(&thread, NULL, read_ahead, ahead) == 0;
    const bool ok = client_call(upload->client, "POST", upload->route, body, COUNT_OF(body), err);
    if (reads) pthread_join(thread, NULL);
    return ok;
}

static bool send_part(struct upload *upload, struct input *input, enum cut cut, struct error *err) {
    struct splitter *splitter = &upload->splitter;
    const size_t taken = upload->part.taken;
    const bool runs_ahead = cut == CUT_FULL && splitter->pending.size - taken < upload->part_bytes;
    struct read_ahead ahead = {
        input, &upload->next, runs_ahead ? upload->part_bytes : 0, true, {0}};
    const size_t left = runs_ahead ? splitter->pending.size - taken : 0;
    upload->next.size = 0;
    buffer_add(&upload->next, splitter->pending.data + taken, left);
    if (!call_server(upload, &ahead, err)) return false;
    if (upload->client->status == 413) {
        buffer_add_text(&splitter->pending, text_after(buffer_text(&upload->next), left));
        upload->part_bytes = taken / 2;
        if (upload->part_bytes < SMALLEST_PART_BYTES)
            return error_set(
                err, ERR_IO,
                "the server's limits.body_bytes is too small for the header and a row");
    } else {
        if (!read_outcome(upload, err)) return false;
        splitter->pending.size -= left;
        splitter_drop(splitter, &upload->part);
        if (runs_ahead) buffer_swap(&splitter->pending, &upload->next);
    }
    if (!ahead.ok) *err = ahead.err;
    return ahead.ok;
}

static bool reject_long_row(struct upload *upload, struct error *err) {
    const uint64_t line = upload->splitter.lines_before + 1;
    const char *limit =
        upload->part_bytes < PART_BYTES ? "the server's limits.body_bytes allows" : "16 MiB";
    if (!splitter_skip_line(&upload->splitter))
        return error_set(err, ERR_BAD_BODY, "the element after line %" PRIu64 " is longer than %s",
                         line, limit);
    complain("%s:%" PRIu64 ": malformed: the line is longer than %s", upload->name, line, limit);
    upload->rejected++;
    return true;
}

static bool send_file(struct upload *upload, struct input *input, struct error *err) {
    struct splitter *splitter = &upload->splitter;
    for (;;) {
        enum cut cut;
        if (!input_read(input, &splitter->pending, upload->part_bytes, &cut, err) ||
            !splitter_cut(splitter, upload->part_bytes, cut, &upload->part, err))
            return false;
        if (upload->part.taken) {
            if (!send_part(upload, input, cut, err)) return false;
        } else if (splitter->pending.size >= upload->part_bytes) {
            if (!reject_long_row(upload, err)) return false;
        } else if (cut == CUT_AT_END) {
            return splitter_check_end(splitter, err);
        }
    }
}

bool upload_files(struct client *client, const char *route, char **files, enum exit_code *code,
                  struct error *err) {
    if (!*files) return error_set(err, ERR_INVALID, "name a file to load, or - for standard input");
    struct upload upload = {.client = client, .route = route, .part_bytes = PART_BYTES};
    bool ok = true;
    for (; ok && *files; files++) {
        struct input input;
        upload.name = strcmp(*files, "-") == 0 ? "(standard input)" : *files;
        upload.splitter = (struct splitter){0};
        ok = (input_open(&input, *files, err) && send_file(&upload, &input, err)) ||
             error_wrap(err, "%s", upload.name);
        splitter_free(&upload.splitter);
        input_close(&input);
    }
    if (ok || upload.accepted || upload.rejected)
        printf("accepted %" PRIu64 ", raised %" PRIu64 ", rejected %" PRIu64 "\n", upload.accepted,
               upload.raised, upload.rejected);
    if (upload.rejected) *code = EXIT_REJECTED;
    buffer_free(&upload.next);
    free(upload.part.element_lines.items);
    interner_free(&upload.reported_fields);
    return ok;
}
