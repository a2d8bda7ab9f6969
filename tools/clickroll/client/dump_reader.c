#include "tools/clickroll/client/dump_reader.h"

#include "http/auth/json_text.h"

struct reading {
    struct client *client;
    const struct dump_sink *sink;
    struct buffer pending;
    bool has_begun, counts_rows;
    bool sink_has_failed;
    struct error *sink_error;
};

static void begin(struct reading *reading) {
    uint64_t rows = 0;
    reading->has_begun = true;
    reading->counts_rows =
        text_to_u64(client_header(reading->client, "Clickroll-Likely-Rows"), &rows);
    progress_begin(reading->sink->progress, reading->sink->stage, rows, !reading->counts_rows);
    client_print_warning_codes(reading->client);
}

static uint64_t count_lines(struct text lines) {
    uint64_t count = 0;
    for (size_t i = 0; i < lines.size; i++) count += lines.data[i] == '\n';
    return count;
}

static bool pass_on(struct reading *reading, size_t size) {
    const struct dump_sink *sink = reading->sink;
    const struct text lines = {reading->pending.data, size};
    if (!size) return true;
    reading->sink_has_failed = !sink->take(sink->context, lines, reading->sink_error);
    if (sink->progress)
        progress_add(sink->progress, reading->counts_rows ? count_lines(lines) : size);
    buffer_consume(&reading->pending, size);
    return !reading->sink_has_failed;
}

/* The last line, whole or not, is held back, since it may be the end mark or an error. */
static size_t before_last_line(struct text text) {
    const char *end = text.size ? memrchr(text.data, '\n', text.size - 1) : NULL;
    return end ? (size_t)(end + 1 - text.data) : 0;
}

static bool take_piece(void *context, struct text piece) {
    struct reading *reading = context;
    if (!reading->has_begun) begin(reading);
    buffer_add_text(&reading->pending, piece);
    return !reading->pending.failed &&
           (reading->pending.size < reading->sink->part_bytes ||
            pass_on(reading, before_last_line(buffer_text(&reading->pending))));
}

static bool cut_short(const struct reading *reading, const char *otherwise, struct error *err) {
    const struct text last = buffer_text(&reading->pending);
    json_t *line = json_loadb(last.data, last.size, 0, NULL);
    const struct text message =
        json_text(json_object_get(json_object_get(line, "error"), "message"));
    error_set(err, ERR_IO, "the dump from %s was cut short: %.300s", reading->client->server,
              message.size ? message.data : otherwise);
    json_decref(line);
    return false;
}

static bool finish(struct reading *reading, bool has_reply, const struct error *cause,
                   struct error *err) {
    if (reading->sink_has_failed || !buffer_check(&reading->pending, err)) return false;
    if (!reading->has_begun) {
        *err = *cause;
        return has_reply && client_check(reading->client, err) &&
               client_not_clickroll(reading->client, err);
    }
    if (!pass_on(reading, before_last_line(buffer_text(&reading->pending)))) return false;
    return text_is(buffer_text(&reading->pending), "\n") ||
           cut_short(reading, has_reply ? "its end is missing" : cause->message, err);
}

bool dump_read(struct client *client, const char *path, const struct dump_sink *sink,
               struct error *err) {
    struct reading reading = {.client = client, .sink = sink, .sink_error = err};
    struct error cause = {0};
    client->take_piece = take_piece;
    client->context = &reading;

    const bool has_reply = client_call(client, "GET", path, NULL, 0, &cause);
    client->take_piece = NULL;
    client->context = NULL;
    reading.has_begun |= !has_reply && client->status == 200;
    const bool ok = finish(&reading, has_reply, &cause, err);
    buffer_free(&reading.pending);
    return ok;
}
