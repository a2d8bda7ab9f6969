/* The HTTP client of the commands that call a server. On one kept-alive connection, it adds the
 * access token, retries a 503, and turns an error reply into a `struct error`. */
#pragma once

#include "http/auth/json_text.h"
#include "storage/base/buffer.h"
#include "storage/base/numbers.h"
#include "tools/clickroll/client/transport.h"

#include <jansson.h>

#define DEFAULT_SERVER "http://127.0.0.1:8080"
#define SERVER_FLAG_HELP "the server (default $CLICKROLL_SERVER, or " DEFAULT_SERVER ")"

struct client {
    const char *server;
    struct transport transport;
    struct curl_slist *headers;
    bool names_server;    /* in the warnings that it prints */
    bool leaves_warnings; /* for the caller to print */
    /* If set, it is asked before the last byte of a body goes. False gives the call up. */
    bool (*may_finish)(void *context);
    /* Supplies `size` bytes, from `skipped` on, of a piece of the body whose `data` is NULL. */
    bool (*read_piece)(void *context, size_t skipped, char *room, size_t size);
    /* If set, it gets the body of a 200 piece by piece, in place of `reply`. False gives the call
     * up. */
    bool (*take_piece)(void *context, struct text piece);
    void *context;
    /* The last reply. */
    long status;
    struct buffer reply, reply_headers;
    size_t warning_count;
};

/* Clients opened after this send the token in `file` or, if that is NULL, in the environment. */
bool clients_take_token(const char *file, struct error *err);

/* `server` may be NULL, for the default. The client must not move afterwards. The caller calls
 * client_close even after a failure. */
bool client_open(struct client *client, const char *server, struct error *err);
void client_close(struct client *client);

/* The body is `pieces` in a row. A 503 is tried again for a while. Succeeds if there is a reply,
 * whatever its status; fails with ERR_BUSY if the server can't be reached, or hangs. Prints the
 * warnings of a JSON reply. */
bool client_call(struct client *client, const char *method, const char *path,
                 const struct text *pieces, size_t piece_count, struct error *err);
/* Fails, with the server's own message, unless the status is 2xx. */
bool client_check(const struct client *client, struct error *err);
/* A header of the reply, until the next call; empty if there is none. */
struct text client_header(const struct client *client, const char *name);
/* Fails, saying that the reply is not one of ours. */
bool client_not_clickroll(const struct client *client, struct error *err);
/* For a reply that isn't JSON, and so has only the codes of its warnings. */
void client_print_warning_codes(const struct client *client);
/* Puts the server's URL before the message, unless it is there. Returns false. */
bool client_name_server(const struct client *client, struct error *err);
/* The reply as a JSON object (http/api/request/exact_json.h), which the caller frees; or NULL. */
json_t *client_json(const struct client *client, struct error *err);

/* Calls with `body`, which may be NULL, and checks the status. The caller frees the reply; NULL
 * after a failure. */
json_t *client_ask(struct client *client, const char *method, const char *path, const json_t *body,
                   struct error *err);

/* Gets `url`, and checks the status. */
bool client_get(struct client *client, struct buffer *url, struct error *err);

/* Appends `name`=`value` to a URL that may have other parameters already. Passes over NULL. */
void url_add_parameter(struct buffer *url, const char *name, const char *value);
void url_add_pair(struct buffer *url, struct text name, struct text value);
/* Appends the words of a command line, each NAME=VALUE. `words` ends in NULL. Any other word fails
 * with ERR_INVALID, and a message that gives `example`. */
bool url_add_words(struct buffer *url, char **words, const char *example, struct error *err);

/* Prints a reply for people. It may change `reply`. */
typedef bool reply_printer(json_t *reply, struct error *err);
/* Prints the reply with `print`, or as it came if that is NULL. Even then, a terminal gets control
 * characters as text. */
bool client_print(const struct client *client, reply_printer *print, struct error *err);
