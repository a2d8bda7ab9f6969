#include "tools/clickroll/upload.h"

#include "storage/base/interner.h"
#include "tools/clickroll/courier.h"
#include "tools/clickroll/input.h"

#include <inttypes.h>

enum { PART_BYTES = 16 << 20, SMALLEST_PART_BYTES = 256 };

struct upload {
    const char *name;
    uint64_t accepted, raised, rejected;
    size_t part_bytes; /* lowered if the server's limit is */
    struct interner reported_fields;
    struct splitter splitter;
    struct courier couriers[2], *ahead; /* whose part the server is working on, if any */
};

static void report_rejects(const struct upload *upload, const struct part *part, json_t *errors,
                           uint64_t rejected) {
    uint64_t file_line = 0;
    for (size_t i = 0; i < json_array_size(errors); i++) {
        json_int_t line = 0;
        const char *code = "", *message = "";
        json_unpack(json_array_get(errors, i), "{s:I, s:s, s:s}", "line", &line, "code", &code,
                    "message", &message);
        file_line = part_file_line(part, (uint64_t)line);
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

static bool read_outcome(struct upload *upload, const struct courier *courier, struct error *err) {
    const struct client *client = &courier->client;
    json_t *reply = client_json(client, err), *ignored, *errors;
    json_int_t accepted, raised, rejected;
    bool ok =
        json_unpack(reply, "{s:I, s:I, s:I, s:o, s:o}", "accepted", &accepted, "raised", &raised,
                    "rejected", &rejected, "ignored", &ignored, "errors", &errors) == 0;
    if (ok) {
        if (courier->part.opens_with_reject && json_array_remove(errors, 0) == 0) rejected--;
        upload->accepted += (uint64_t)accepted;
        upload->raised += (uint64_t)raised;
        upload->rejected += (uint64_t)rejected;
        report_rejects(upload, &courier->part, errors, (uint64_t)rejected);
        ok = report_ignored(upload, ignored, err);
    } else if (client_check(client, err)) {
        error_set(err, ERR_IO, "%s answered, but not as clickroll does", client->server);
    }
    json_decref(reply);
    return ok;
}

/* Takes back a part that was too large for the server, and the one behind it. */
static bool halve_parts(struct upload *upload, struct courier *refused, struct courier *behind,
                        struct error *err) {
    upload->part_bytes = refused->part.bytes.size / 2;
    if (upload->part_bytes < SMALLEST_PART_BYTES)
        return error_set(err, ERR_IO,
                         "the server's limits.body_bytes is too small for the header and a row");
    return (!behind || splitter_put_back(&upload->splitter, &behind->part, err)) &&
           splitter_put_back(&upload->splitter, &refused->part, err);
}

/* Sees the part ahead through, and then lets `next`, which has set out, take its place. */
static bool move_up(struct upload *upload, struct courier *next, struct error *err) {
    struct courier *ahead = upload->ahead;
    bool ok = !ahead || courier_wait(ahead, err);
    const bool too_large = ok && ahead && ahead->client.status == 413;
    ok = ok && (!ahead || too_large || read_outcome(upload, ahead, err));
    upload->ahead = ok && !too_large ? next : NULL;
    if (upload->ahead)
        courier_deliver(next);
    else if (next)
        courier_recall(next);
    return too_large ? halve_parts(upload, ahead, next, err) : ok;
}

static bool reject_long_row(struct upload *upload, struct error *err) {
    const uint64_t line = upload->splitter.place.lines_before + 1;
    const char *limit =
        upload->part_bytes < PART_BYTES ? "the server's limits.body_bytes allows" : "16 MiB";
    if (!splitter_skip_line(&upload->splitter))
        return error_set(err, ERR_BAD_BODY, "the element after line %" PRIu64 " is longer than %s",
                         line, limit);
    complain("%s:%" PRIu64 ": malformed: the line is longer than %s", upload->name, line, limit);
    upload->rejected++;
    return true;
}

static bool send_parts(struct upload *upload, struct input *input, struct error *err) {
    struct splitter *splitter = &upload->splitter;
    for (;;) {
        struct courier *next = &upload->couriers[upload->ahead == upload->couriers];
        enum cut cut;
        if (!input_read(input, &splitter->pending, upload->part_bytes, &cut, err) ||
            !splitter_take(splitter, upload->part_bytes, cut, &next->part, err))
            return false;
        if (next->part.bytes.size) {
            if (!courier_set_out(next, err) || !move_up(upload, next, err)) return false;
        } else if (upload->ahead) {
            if (!move_up(upload, NULL, err)) return false;
        } else if (splitter->pending.size >= upload->part_bytes) {
            if (!reject_long_row(upload, err)) return false;
        } else if (cut == CUT_AT_END) {
            return splitter_check_end(splitter, err);
        }
    }
}

/* A fault in the file is met again, and reported, once all that precedes it is stored. */
static bool send_file(struct upload *upload, struct input *input, struct error *err) {
    while (!send_parts(upload, input, err)) {
        const size_t part_bytes = upload->part_bytes;
        struct error earlier;
        if (!move_up(upload, NULL, &earlier))
            *err = earlier;
        else if (upload->part_bytes != part_bytes)
            continue;
        return false;
    }
    return true;
}

bool upload_files(const char *server, const char *route, char **files, enum exit_code *code,
                  struct error *err) {
    if (!*files) return error_set(err, ERR_INVALID, "name a file to load, or - for standard input");
    struct upload upload = {.part_bytes = PART_BYTES};
    bool ok = courier_open(&upload.couriers[0], server, route, err) &&
              courier_open(&upload.couriers[1], server, route, err);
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
    for (size_t i = 0; i < COUNT_OF(upload.couriers); i++) courier_close(&upload.couriers[i]);
    interner_free(&upload.reported_fields);
    return ok;
}
