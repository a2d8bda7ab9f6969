#include "tools/clickroll/client/run_records.h"

#include "http/auth/json_text.h"
#include "storage/base/time/instant.h"

static struct text member(json_t *run, const char *key) {
    return json_text(json_object_get(run, key));
}

/* 0 if it is null. */
static int64_t instant_of(json_t *run, const char *key) {
    struct instant instant;
    struct error ignored;
    return instant_parse(member(run, key), (struct time_style){.zone = zone_utc()}, &instant,
                         &ignored)
               ? instant.seconds
               : 0;
}

static struct run_record record_of(json_t *run) {
    struct run_record record = {.id = member(run, "id").data,
                                .json = run,
                                .range = {instant_of(run, "from"), instant_of(run, "to")},
                                .commit_order =
                                    json_integer_value(json_object_get(run, "commit_order")),
                                .committed_at = instant_of(run, "committed"),
                                .digest = member(run, "digest"),
                                .is_final = text_is(member(run, "kind"), run_kind_name(RUN_FINAL)),
                                .rows_gone = json_is_true(json_object_get(run, "rows_gone"))};
    for (enum run_state state = 0; state < RUN_STATES; state++)
        if (text_is(member(run, "state"), run_state_name(state))) record.state = state;
    return record;
}

static int compare_commits(const void *a, const void *b) {
    return compare_u64((uint64_t)((const struct run_record *)a)->commit_order,
                       (uint64_t)((const struct run_record *)b)->commit_order);
}

bool run_records_read(struct run_records *records, struct client *client, struct error *err) {
    records->reply = client_ask(client, "GET", "/v1/runs", NULL, err);
    if (!records->reply) return client_name_server(client, err);
    json_t *runs = json_object_get(records->reply, "runs");
    if (!json_is_array(runs)) return client_not_clickroll(client, err);
    for (size_t i = 0; i < json_array_size(runs); i++) {
        json_t *run = json_array_get(runs, i);
        if (!is_run_id(member(run, "id"))) return client_not_clickroll(client, err);
        if (!json_object_get(run, "digest"))
            return error_set(err, ERR_IO,
                             "%s runs an earlier release, which has no digests; upgrade it first",
                             client->server);
        if (!list_push(&records->list, record_of(run), err)) return false;
    }
    list_sort(&records->list, compare_commits);
    for (size_t i = 0; i < records->list.count; i++)
        if (!interner_add(&records->ids, text_of(records->list.items[i].id), &(uint32_t){0}, err))
            return false;
    return true;
}

void run_records_free(struct run_records *records) {
    free(records->list.items);
    interner_free(&records->ids);
    json_decref(records->reply);
}

struct run_record *run_records_find(const struct run_records *records, const char *id) {
    uint32_t number;
    return interner_find(&records->ids, text_of(id), &number) ? &records->list.items[number] : NULL;
}
