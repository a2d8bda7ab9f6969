#include "tools/clickroll/client/recount/archive_recount.h"

#include "http/auth/json_text.h"
#include "storage/base/time/instant.h"
#include "tools/clickroll/client/client.h"
#include "tools/clickroll/print/complain.h"

#include <stdio.h>

static json_int_t total_of(json_t *run, const char *measure) {
    return json_integer_value(json_object_get(json_object_get(run, "totals"), measure));
}

/* The caller frees the run's record. */
static json_t *ask_node(const char *server, const json_t *request, struct error *err) {
    struct client client = {0};
    json_t *run = client_open(&client, server, err)
                      ? client_ask(&client, "POST", "/v1/admin/recount", request, err)
                      : NULL;
    if (run)
        printf("%s: run %s is committed, with %lld valid and %lld invalid clicks\n", client.server,
               json_text(json_object_get(run, "id")).data, total_of(run, "valid"),
               total_of(run, "invalid"));
    else if (client.server)
        client_name_server(&client, err);
    fflush(stdout);
    const char *reason;
    json_t *clicks;
    json_object_foreach(json_object_get(run, "reasons"), reason, clicks)
        complain("  %s: %lld", reason, json_integer_value(clicks));
    client_close(&client);
    return run;
}

bool recount_archives(const struct archive_recount *recount, const char *const *servers,
                      size_t count, struct error *err) {
    json_t *request =
        json_pack("{s:s, s:s, s:f, s:b, s:s?}", "from", instant_utc(recount->range.from).text, "to",
                  instant_utc(recount->range.to).text, "tolerance", recount->tolerance, "force",
                  recount->force, "rules", recount->rules);
    if (!request) return error_set(err, ERR_INVALID, "--rules is not UTF-8");
    json_t *first = ask_node(servers[0], request, err);
    bool ok = first != NULL;
    for (size_t i = 1; ok && i < count; i++) {
        json_t *run = ask_node(servers[i], request, err);
        ok =
            run &&
            (json_equal(json_object_get(run, "digest"), json_object_get(first, "digest")) ||
             error_set(
                 err, ERR_MISMATCH,
                 "%s has other figures than %s, so their archives, rules or owners differ; recount both from the files of one archive",
                 servers[i], servers[0]));
        json_decref(run);
    }
    json_decref(first);
    json_decref(request);
    return ok;
}
