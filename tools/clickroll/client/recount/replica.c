#include "tools/clickroll/client/recount/replica.h"

#include "http/api/request/exact_json.h"
#include "storage/base/fs/fs.h"
#include "storage/base/numbers.h"
#include "storage/base/time/instant.h"
#include "tools/clickroll/client/dump_reader.h"

enum { LARGEST_PART_BYTES = 32 << 20, COPIED_PART_BYTES = 16 << 20 };

json_t *replica_ask(struct replica *replica, const char *method, const char *suffix, json_t *body,
                    struct error *err) {
    json_t *reply = client_ask(&replica->client, method,
                               path_format("/v1/runs/%s%s", replica->run, suffix).text, body, err);
    json_decref(body);
    if (!reply) client_name_server(&replica->client, err);
    return reply;
}

bool replica_open(struct replica *replica, const char *server, const char *run, struct error *err) {
    *replica = (struct replica){.run = run, .part_bytes = LARGEST_PART_BYTES};
    if (!client_open(&replica->client, server, err)) return false;
    replica->client.names_server = true;
    return true;
}

/* Instants in UTC sort as their text does. */
static int compare_times(json_t *run, const char *key, json_t *other, const char *other_key) {
    return text_compare(json_text(json_object_get(run, key)),
                        json_text(json_object_get(other, other_key)));
}

/* An earlier release has no commit_order. */
static bool lies_over(json_t *run, json_t *ours, bool was_staged_later) {
    json_int_t order = json_integer_value(json_object_get(run, "commit_order")) -
                       json_integer_value(json_object_get(ours, "commit_order"));
    if (!order) order = compare_times(run, "committed", ours, "committed");
    return text_is(json_text(json_object_get(run, "kind")), "final") &&
           text_is(json_text(json_object_get(run, "state")), "committed") &&
           (order ? order > 0 : was_staged_later) && compare_times(run, "from", ours, "to") < 0 &&
           compare_times(run, "to", ours, "from") > 0;
}

static bool refuse(const struct replica *replica, const char *what, const char *other,
                   const char *remedy, struct error *err) {
    return error_set(
        err, ERR_CONFLICT,
        "%s: run %s has these very counts, but %s%s; to commit them again, %sgive other --rules",
        replica->client.server, replica->run, what, other, remedy);
}

static bool check_on_top(struct replica *replica, json_t *ours, struct error *err) {
    json_t *reply = client_ask(&replica->client, "GET", "/v1/runs", NULL, err),
           *runs = json_object_get(reply, "runs");
    bool ok = reply || client_name_server(&replica->client, err), is_later = false;
    for (size_t i = 0; ok && i < json_array_size(runs); i++) {
        const struct text id = json_text(json_object_get(json_array_get(runs, i), "id"));
        ok = !lies_over(json_array_get(runs, i), ours, is_later) ||
             refuse(replica, "now lies under run ", id.data, "withdraw that, or ", err);
        is_later |= text_is(id, replica->run);
    }
    json_decref(reply);
    return ok;
}

static void note_digest(struct replica *replica, json_t *run) {
    snprintf(replica->digest, sizeof replica->digest, "%s",
             json_text(json_object_get(run, "digest")).data);
}

bool replica_stage(struct replica *replica, const struct run_plan *plan, struct error *err) {
    json_t *spec =
        json_pack("{s:s, s:s, s:s, s:s*, s:s?}", "from", instant_utc(plan->range.from).text, "to",
                  instant_utc(plan->range.to).text, "grain", tier_name(plan->grain), "tz", plan->tz,
                  "rules", plan->rules);
    if (!spec) return error_set(err, ERR_INVALID, "--rules is not UTF-8");
    json_t *run = replica_ask(replica, "PUT", "", spec, err);
    const struct text state = json_text(json_object_get(run, "state"));
    replica->is_staged = text_is(state, "staged");
    replica->is_committed = text_is(state, "committed");
    note_digest(replica, run);
    replica->has_carried = json_array_size(json_object_get(run, "carried")) > 0;
    const bool ok =
        run && (!text_is(state, "withdrawn") || refuse(replica, "was withdrawn", "", "", err)) &&
        (!replica->is_committed || check_on_top(replica, run, err));
    json_decref(run);
    return ok;
}

bool replica_drop(struct replica *replica, struct error *err) {
    struct client *client = &replica->client;
    replica->is_staged = false;
    return (client_call(client, "DELETE", path_format("/v1/runs/%s", replica->run).text, NULL, 0,
                        err) &&
            client_check(client, err)) ||
           client_name_server(client, err);
}

/* False unless those were the only rows that were rejected. */
static bool note_erased(struct replica *replica, json_t *reply) {
    json_t *erased = json_object_get(reply, "erased"), *rows = json_object_get(erased, "rows");
    if (!json_equal(rows, json_object_get(reply, "rejected"))) return false;
    replica->erased_rows += (uint64_t)json_integer_value(rows);
    for (unsigned m = 0; replica->schema && m < replica->schema->measures.count; m++) {
        const struct column_def *def = &replica->schema->measures.items[m];
        uint64_t sum;
        if (exact_json_amount(json_object_get(json_object_get(erased, "totals"), def->name),
                              def->decimals, &sum))
            replica->erased[m] += sum;
    }
    return true;
}

static bool check_accepted(struct replica *replica, struct error *err) {
    if (client_check(&replica->client, err)) return true;
    struct error ignored;
    json_t *reply = client_json(&replica->client, &ignored),
           *errors = json_object_get(reply, "errors");
    const bool ok = note_erased(replica, reply);
    for (size_t i = 0; !ok && i < json_array_size(errors); i++) {
        json_t *error = json_array_get(errors, i);
        if (text_is(json_text(json_object_get(error, "code")), "erased")) continue;
        error_set(err, ERR_IO, "a total was rejected: %s",
                  json_text(json_object_get(error, "message")).data);
        break;
    }
    json_decref(reply);
    return ok;
}

static bool add(struct replica *replica, const char *parameters, struct text lines,
                struct error *err) {
    const struct path path = path_format("/v1/runs/%s/totals%s", replica->run, parameters);
    while (lines.size) {
        const char *last = memrchr(lines.data, '\n', min_u64(lines.size, replica->part_bytes));
        if (!last)
            return error_set(err, ERR_IO, "%s: its limits.body_bytes is too small for a row",
                             replica->client.server);
        const struct text part = text_between(lines.data, last + 1);
        if (!client_call(&replica->client, "POST", path.text, &part, 1, err)) return false;
        if (replica->client.status == 413)
            replica->part_bytes = part.size / 2;
        else if (check_accepted(replica, err))
            lines = text_after(lines, part.size);
        else
            return client_name_server(&replica->client, err);
    }
    return true;
}

bool replica_add(struct replica *replica, struct text lines, struct error *err) {
    return add(replica, "", lines, err);
}

static bool add_copied(void *replica, struct text lines, struct error *err) {
    return add(replica, "?copy=true", lines, err);
}

bool replica_copy(struct replica *replica, struct client *source, const char *measures,
                  struct progress *progress, struct error *err) {
    const struct path path =
        path_format("/v1/dump?source=run:%s&query.grain=stored%s%s", replica->run,
                    measures ? "&query.measures=" : "", measures ? measures : "");
    const struct dump_sink sink = {.take = add_copied,
                                   .context = replica,
                                   .part_bytes = COPIED_PART_BYTES,
                                   .progress = progress,
                                   .stage = "copying"};
    return dump_read(source, path.text, &sink, err) ||
           (!strstr(err->message, replica->client.server) && client_name_server(source, err));
}

bool replica_diff(struct replica *replica, diff_page_reader *read, void *context,
                  struct error *err) {
    const struct path path = path_format("/v1/runs/%s/diff?against=stream", replica->run);
    return diff_pages_read(&replica->client, path.text, read, context, err) ||
           client_name_server(&replica->client, err);
}

bool replica_commit(struct replica *replica, const uint64_t *totals, bool force,
                    struct error *err) {
    json_t *sums = json_object();
    for (unsigned m = 0; m < replica->schema->measures.count; m++) {
        const struct column_def *def = &replica->schema->measures.items[m];
        json_object_set_new(sums, def->name,
                            exact_json_of_amount(totals[m] - replica->erased[m], def->decimals));
    }
    json_t *guards = json_pack("{s:o, s:i, s:b}", "totals", sums, "tolerance", 1, "force", force);
    if (!guards) return error_nomem(err);
    json_t *run = replica_ask(replica, "POST", "/commit", json_incref(guards), err);
    /* Any tolerance makes the node read its stream, which may have dropped an old range. */
    if (!run && force && replica->client.status == STATUS_EXPIRED) {
        json_object_del(guards, "tolerance");
        run = replica_ask(replica, "POST", "/commit", json_incref(guards), err);
    }
    json_decref(guards);
    replica->is_committed = run != NULL;
    replica->is_staged = !run;
    note_digest(replica, run);
    json_decref(run);
    return replica->is_committed;
}
