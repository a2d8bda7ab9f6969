#include "tools/clickroll/client/client.h"

#include "http/api/request/exact_json.h"
#include "storage/base/numbers.h"
#include "storage/base/text/escape.h"
#include "storage/base/warning.h"
#include "tools/clickroll/print/complain.h"
#include "tools/clickroll/print/warnings.h"

#include <errno.h>
#include <strings.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 120, BUFFER_BYTES = 256 << 10 };

static size_t receive(char *bytes, size_t size, size_t count, void *context) {
    struct buffer *reply = context;
    buffer_add(reply, bytes, size * count);
    return reply->failed ? 0 : size * count;
}

static size_t receive_body(char *bytes, size_t size, size_t count, void *context) {
    struct client *client = context;
    curl_easy_getinfo(client->transport.curl, CURLINFO_RESPONSE_CODE, &client->status);
    if (!client->take_piece || client->status != 200)
        return receive(bytes, size, count, &client->reply);
    const bool ok = client->take_piece(client->context, (struct text){bytes, size * count});
    transport_restart_clock(&client->transport);
    return ok ? size * count : 0;
}

struct upload {
    struct client *client;
    const struct text *pieces;
    size_t piece_count, size, offset;
};

static size_t supply(char *room, size_t size, size_t count, void *context) {
    struct upload *upload = context;
    struct client *client = upload->client;
    const size_t left = upload->size - upload->offset;
    if (left == 1 && client->may_finish) {
        if (!client->may_finish(client->context)) return CURL_READFUNC_ABORT;
        transport_restart_clock(&client->transport);
    }
    const size_t most = min_u64(size * count, left > 1 && client->may_finish ? left - 1 : left);
    size_t skipped = upload->offset;
    for (const struct text *piece = upload->pieces; piece < upload->pieces + upload->piece_count;
         piece++) {
        if (skipped < piece->size) {
            const size_t given = min_u64(piece->size - skipped, most);
            if (piece->data)
                memcpy(room, piece->data + skipped, given);
            else if (!client->read_piece(client->context, skipped, room, given))
                return CURL_READFUNC_ABORT;
            upload->offset += given;
            return given;
        }
        skipped -= piece->size;
    }
    return 0;
}

/* libcurl starts over when it finds that a kept-alive connection has been closed. */
static int seek(void *context, curl_off_t offset, int origin) {
    (void)origin;
    ((struct upload *)context)->offset = (size_t)offset;
    return CURL_SEEKFUNC_OK;
}

static struct buffer authorization;

/* With stdio, since it may be a pipe. */
static bool read_token_file(const char *path, char *room, size_t size, struct error *err) {
    FILE *file = fopen(path, "re");
    if (!file) return error_set(err, ERR_INVALID, "--token-file %s: %s", path, strerror(errno));
    room[fread(room, 1, size - 1, file)] = '\0';
    fclose(file);
    return true;
}

bool clients_take_token(const char *file, struct error *err) {
    static char from_file[64 << 10];
    const char *given = file ? from_file : getenv("CLICKROLL_TOKEN");
    if (file && !read_token_file(file, from_file, sizeof from_file, err)) return false;
    struct text token = text_of(given ? given : "");
    text_skip(&token, UTF8_BOM);
    token = text_trim(token);
    if (!token.size && !file) return true;
    if (!token.size || strcspn(token.data, " \t\r\n") < token.size)
        return error_set(err, ERR_INVALID, "%s must hold one token and nothing else",
                         file ? file : "CLICKROLL_TOKEN");
    buffer_add_string(&authorization, "Authorization: Bearer ");
    buffer_add_text(&authorization, token);
    buffer_add_char(&authorization, '\0');
    return buffer_check(&authorization, err);
}

bool client_open(struct client *client, const char *server, struct error *err) {
    if (!server) server = getenv("CLICKROLL_SERVER");
    *client = (struct client){.server = server && *server ? server : DEFAULT_SERVER};
    if (!transport_open(&client->transport, client->server, err)) return false;
    client->headers = curl_slist_append(NULL, "Expect:");
    if (!client->headers ||
        (authorization.size && !curl_slist_append(client->headers, authorization.data)))
        return error_nomem(err);
    CURL *curl = client->transport.curl;
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, client->headers);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, client);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, receive);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &client->reply_headers);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, supply);
    curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, seek);
    return true;
}

void client_close(struct client *client) {
    transport_close(&client->transport);
    curl_slist_free_all(client->headers);
    buffer_free(&client->reply);
    buffer_free(&client->reply_headers);
}

static void set_request(CURL *curl, const char *method, struct upload *upload) {
    for (size_t i = 0; i < upload->piece_count; i++) upload->size += upload->pieces[i].size;
    curl_easy_setopt(curl, CURLOPT_POST, (long)(strcmp(method, "GET") != 0));
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)upload->size);
    curl_easy_setopt(curl, CURLOPT_READDATA, upload);
    curl_easy_setopt(curl, CURLOPT_SEEKDATA, upload);
}

bool client_call(struct client *client, const char *method, const char *path,
                 const struct text *pieces, size_t piece_count, struct error *err) {
    CURL *curl = client->transport.curl;
    struct upload upload = {client, pieces, piece_count, 0, 0};
    set_request(curl, method, &upload);
    struct error refusal = {0};
    for (int64_t waited_seconds = 0;;) {
        client->reply.size = client->reply_headers.size = upload.offset = 0;
        const bool has_reply = transport_perform(&client->transport, path, err);
        curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &client->status);
        if (!has_reply)
            return refusal.code != ERR_NONE &&
                   error_wrap(err, "%.200s; on trying again", refusal.message);
        curl_off_t pause_seconds = 0;
        curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &pause_seconds);
        waited_seconds += pause_seconds;
        if (client->status != 503 || pause_seconds <= 0 || waited_seconds > PATIENCE_SECONDS) break;
        client_check(client, &refusal);
        sleep((unsigned)pause_seconds);
    }
    if (client->leaves_warnings) return true;
    client->warning_count =
        warnings_print(buffer_text(&client->reply), client->names_server ? client->server : NULL);
    return true;
}

struct text client_header(const struct client *client, const char *name) {
    for (struct text rest = buffer_text(&client->reply_headers); rest.data;) {
        struct text value = text_split(&rest, '\n');
        const struct text key = text_split(&value, ':');
        if (value.data && key.size == strlen(name) && strncasecmp(key.data, name, key.size) == 0)
            return text_trim(value);
    }
    return TEXT("");
}

void client_print_warning_codes(const struct client *client) {
    static const char *const meanings[WARNING_CODES] = {
        [WARN_COARSE_RUN] =
            "a final run has coarser windows than were asked for, so the stream was read in its place",
        [WARN_LOST] = "damage has lost rows of this range, so the figures may be too low",
        [WARN_UNDATED_WITHDRAWAL] =
            "a run that was withdrawn under an earlier release was left out, but may still have been in force then"};
    for (struct text rest = client_header(client, "Clickroll-Warnings"); rest.size;) {
        const struct text name = text_trim(text_split(&rest, ','));
        const char *meaning = "these figures are in doubt";
        for (enum warning_code code = 0; code < WARNING_CODES; code++)
            if (meanings[code] && text_is(name, warning_code_name(code))) meaning = meanings[code];
        complain("warning: %s (%.*s)", meaning, TEXT_SHOWN(name));
    }
}

bool client_name_server(const struct client *client, struct error *err) {
    return strstr(err->message, client->server) ? false : error_wrap(err, "%s", client->server);
}

bool client_not_clickroll(const struct client *client, struct error *err) {
    return error_set(err, ERR_IO, "%s answered %ld, but not as clickroll does", client->server,
                     client->status);
}

json_t *client_json(const struct client *client, struct error *err) {
    const struct text reply = buffer_text(&client->reply);
    json_t *json = exact_json_load(reply, JSON_ALLOW_NUL, NULL);
    if (json_is_object(json)) return json;
    json_decref(json);
    client_not_clickroll(client, err);
    return NULL;
}

bool client_check(const struct client *client, struct error *err) {
    if (client->status / 100 == 2) return true;
    json_t *reply = client_json(client, err);
    const char *code = "", *message = NULL;
    json_unpack(reply, "{s:{s:s, s:s}}", "error", "code", &code, "message", &message);
    /* The server's own 504 is a query that is too slow, which a second try won't mend. */
    const bool unavailable = client->status == 502 || client->status == 503 ||
                             (client->status == 504 && strcmp(code, "timeout") != 0);
    const enum error_code ours = unavailable                          ? ERR_BUSY
                                 : strcmp(code, "bad_parameter") == 0 ? ERR_INVALID
                                 : strcmp(code, "bad_body") == 0      ? ERR_BAD_BODY
                                 : strcmp(code, "drift") == 0         ? ERR_DRIFT
                                                                      : ERR_IO;
    if (client->status == 401 && !authorization.size)
        error_set(err, ours,
                  "the server needs a token: give --token-file FILE, or set CLICKROLL_TOKEN");
    else if (message && text_starts_with(text_of(message), "there is no route /v1/"))
        error_set(err, ours, "%s (%s); the server may run an earlier release, or only collect",
                  message, code);
    else if (message)
        error_set(err, ours, "%s (%s)", message, code);
    else
        error_set(err, ours, "%s answered %ld", client->server, client->status);
    json_decref(reply);
    return false;
}

json_t *client_ask(struct client *client, const char *method, const char *path, const json_t *body,
                   struct error *err) {
    char *json = body ? json_dumps(body, 0) : NULL;
    const struct text text = text_of(json ? json : "");
    const bool ok = (json || !body || error_nomem(err)) &&
                    client_call(client, method, path, &text, 1, err) && client_check(client, err);
    free(json);
    return ok ? client_json(client, err) : NULL;
}

bool client_get(struct client *client, struct buffer *url, struct error *err) {
    const char *path = buffer_string(url);
    return buffer_check(url, err) && client_call(client, "GET", path, NULL, 0, err) &&
           client_check(client, err);
}

void url_add_pair(struct buffer *url, struct text name, struct text value) {
    buffer_add_char(url, strchr(buffer_string(url), '?') ? '&' : '?');
    escape_for_url(url, name);
    buffer_add_char(url, '=');
    escape_for_url(url, value);
}

void url_add_parameter(struct buffer *url, const char *name, const char *value) {
    if (value) url_add_pair(url, text_of(name), text_of(value));
}

bool url_add_words(struct buffer *url, char **words, const char *example, struct error *err) {
    for (; *words; words++) {
        struct text value = text_of(*words);
        const struct text name = text_split(&value, '=');
        if (!value.data)
            return error_set(err, ERR_INVALID, "\"%s\" is not a filter such as %s", *words,
                             example);
        url_add_pair(url, name, value);
    }
    return true;
}

static bool print_escaped_lines(struct text rest, struct error *err) {
    struct buffer out = {0};
    while (rest.size) {
        struct text line = text_split(&rest, '\n');
        line.size -= line.size && line.data[line.size - 1] == '\r';
        escape_for_terminal(&out, line);
        buffer_add_char(&out, '\n');
    }
    fputs(buffer_string(&out), stdout);
    const bool ok = buffer_check(&out, err);
    buffer_free(&out);
    return ok;
}

bool client_print(const struct client *client, reply_printer *print, struct error *err) {
    if (!print && isatty(STDOUT_FILENO))
        return print_escaped_lines(buffer_text(&client->reply), err);
    if (!print) {
        fwrite(buffer_text(&client->reply).data, 1, client->reply.size, stdout);
        return true;
    }
    json_t *reply = client_json(client, err);
    const bool ok = reply && print(reply, err);
    json_decref(reply);
    return ok;
}
