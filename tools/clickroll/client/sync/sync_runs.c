#include "http/api/request/exact_json.h"
#include "storage/base/fs/fs.h"
#include "tools/clickroll/client/run_records.h"
#include "tools/clickroll/client/sync/sync.h"
#include "tools/clickroll/print/complain.h"

#include <stdarg.h>

/* Both nodes' runs, as they were when the sync began. */
struct comparison {
    struct sync *sync;
    struct run_records source, target;
};

static void PRINTF_LIKE(3)
    leave_alone(struct sync *sync, const struct run_record *run, const char *format, ...) {
    char why[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(why, sizeof why, format, args);
    va_end(args);
    complain("run %s is left alone: %s", run->id, why);
    sync->conflicts++;
}

static bool is_settled_final(const struct run_record *run) {
    return run && run->is_final && run->state != RUN_STAGED;
}

static bool overlap(const struct run_record *a, const struct run_record *b) {
    return a->range.from < b->range.to && b->range.from < a->range.to;
}

/* The same run in `records`, or NULL. A run that lost its rows before it had a digest is taken at
 * its id. */
static const struct run_record *twin_of(const struct run_record *run,
                                        const struct run_records *records) {
    const struct run_record *twin = run_records_find(records, run->id);
    return is_settled_final(run) && is_settled_final(twin) &&
                   (!run->digest.size || !twin->digest.size ||
                    text_equal(run->digest, twin->digest))
               ? twin
               : NULL;
}

/* Takes over `body`. A refusal by the target is no failure. */
static bool ask_target(struct sync *sync, const struct run_record *run, const char *method,
                       const char *suffix, json_t *body, bool *is_done, struct error *err) {
    if (!body) return error_nomem(err);
    sync->target.run = run->id;
    json_t *reply = replica_ask(&sync->target, method, suffix, body, err);
    *is_done = reply != NULL;
    json_decref(reply);
    if (*is_done || sync->target.client.status != 409) return *is_done;
    leave_alone(sync, run, "%s", err->message);
    return true;
}

static json_t *members_of(const struct run_record *run, const char *const *keys) {
    json_t *body = json_object();
    for (; *keys; keys++) json_object_set(body, *keys, json_object_get(run->json, *keys));
    return body;
}

static json_t *history_of(const struct run_record *run) {
    return members_of(
        run, (const char *[]){"digest", "committed", "withdrawn", "withdrawn_by", "erased", NULL});
}

/* The target's past changes, as `at` sees it. */
static void note_backdated(struct sync *sync, int64_t instant) {
    if (!sync->only_checks && (!sync->backdated_to || instant < sync->backdated_to))
        sync->backdated_to = instant;
}

/* The last to be committed goes first, since a run can't be withdrawn from under another. */
static bool copy_withdrawals(struct comparison *both, struct error *err) {
    struct sync *sync = both->sync;
    for (size_t i = both->target.list.count; i-- > 0;) {
        struct run_record *ours = &both->target.list.items[i];
        const struct run_record *theirs = twin_of(ours, &both->source);
        if (!theirs || theirs->state != RUN_WITHDRAWN || ours->state == RUN_WITHDRAWN) continue;
        bool is_done = true;
        const bool has_digests = ours->digest.size && theirs->digest.size;
        if (!sync->only_checks &&
            !ask_target(sync, theirs, "POST", has_digests ? "/sync" : "/withdraw",
                        has_digests ? history_of(theirs) : json_object(), &is_done, err))
            return false;
        if (!is_done) continue;
        ours->state = RUN_WITHDRAWN;
        note_backdated(sync, theirs->committed_at);
        sync_note_change(sync, "withdrew", "withdraw", "run %s", ours->id);
    }
    return true;
}

/* A copy goes on top of all that the target has, which would be wrong for a run that came before.
 */
static const struct run_record *find_later_overlap(const struct comparison *both,
                                                   const struct run_record *run) {
    for (size_t i = 0; i < both->target.list.count; i++) {
        const struct run_record *other = &both->target.list.items[i];
        if (!is_settled_final(other) || !overlap(run, other)) continue;
        const struct run_record *twin = twin_of(other, &both->source);
        if (twin ? twin->commit_order > run->commit_order
                 : other->committed_at >= run->committed_at)
            return other;
    }
    return NULL;
}

/* Whether any of its totals is above the other's. */
static bool has_more_than(const struct run_record *run, const struct run_record *other) {
    const char *name;
    json_t *total;
    json_object_foreach(json_object_get(run->json, "totals"), name, total) {
        if (exact_json_double(total) >
            exact_json_double(json_object_get(json_object_get(other->json, "totals"), name)))
            return true;
    }
    return false;
}

static bool copy_run(struct sync *sync, const struct run_record *run, bool was_staged,
                     bool *is_done, struct error *err) {
    struct replica *target = &sync->target;
    if (!ask_target(sync, run, "PUT", "",
                    members_of(run, (const char *[]){"from", "to", "grain", "tz", "rules", NULL}),
                    is_done, err))
        return false;
    if (!*is_done) return true;
    target->erased_rows = 0;
    if (!replica_copy(target, &sync->source, NULL, sync->progress, err)) return false;
    json_t *carried = json_object_get(run->json, "carried");
    if (json_array_size(carried) &&
        !ask_target(sync, run, "POST", "/carry",
                    json_pack("{s:O, s:s}", "measures", carried, "source", "copy"), is_done, err))
        return false;
    if (!*is_done) return true;
    json_t *history = history_of(run);
    if (target->erased_rows) json_object_set_new(history, "erased", json_true());
    progress_begin(sync->progress, "committing", 0, false);
    if (!ask_target(sync, run, "POST", "/sync", history, is_done, err)) return false;
    if (*is_done || was_staged) return true;
    return client_call(&target->client, "DELETE", path_format("/v1/runs/%s", run->id).text, NULL, 0,
                       err) &&
           client_check(&target->client, err);
}

static bool covers_any(const struct run_record *run, const struct run_records *records) {
    for (size_t i = 0; i < records->list.count; i++)
        if (is_settled_final(&records->list.items[i]) && overlap(run, &records->list.items[i]))
            return true;
    return false;
}

static bool copy_if_lacking(const struct comparison *both, const struct run_record *run,
                            struct error *err) {
    struct sync *sync = both->sync;
    const struct run_record *ours = run_records_find(&both->target, run->id), *later;
    bool is_done = sync->only_checks;
    if (ours && ours->state != RUN_STAGED)
        leave_alone(sync, run,
                    "the target has another run with that id, whose digest is %s, not %s",
                    ours->digest.size ? ours->digest.data : "none", run->digest.data);
    else if (run->rows_gone)
        complain("note: run %s can't be copied, since the source no longer has its rows", run->id);
    else if (!run->digest.size)
        leave_alone(sync, run, "it has no digest, since the source's files of it are damaged");
    else if ((later = find_later_overlap(both, run)))
        leave_alone(
            sync, run,
            "it was committed before run %s, which overlaps it and which the target already has",
            later->id);
    else if (ours && has_more_than(ours, run)) /* a failed recount or sync leaves only fewer */
        leave_alone(
            sync, run,
            "the target has staged other rows under that id; drop that run, and sync again");
    else if (!sync->only_checks && !copy_run(sync, run, ours != NULL, &is_done, err))
        return false;
    else if (is_done)
        sync_note_change(sync, "copied", "copy", "run %s%s", run->id,
                         run->state == RUN_WITHDRAWN ? ", which is withdrawn" : "");
    if (is_done && covers_any(run, &both->target)) note_backdated(sync, run->committed_at);
    return true;
}

/* Whether a run that both have, and that is later than `after` on both, covers all of `span`. */
static bool is_covered(const struct comparison *both, const struct run_record *after,
                       int64_t after_on_target, struct span span) {
    for (const struct run_record *run = after + 1;
         run < both->source.list.items + both->source.list.count; run++) {
        const struct run_record *twin = twin_of(run, &both->target);
        if (twin && run->state == RUN_COMMITTED && twin->commit_order > after_on_target &&
            run->range.from <= span.from && run->range.to >= span.to)
            return true;
    }
    return false;
}

/* Two nodes may have the same runs, and yet another one on top. */
static void check_order(const struct comparison *both, const struct run_record *run,
                        const struct run_record *ours) {
    for (const struct run_record *later = run + 1;
         later < both->source.list.items + both->source.list.count; later++) {
        if (later->state != RUN_COMMITTED || !overlap(run, later)) continue;
        const struct run_record *twin = twin_of(later, &both->target);
        const struct span shared = {max_i64(run->range.from, later->range.from),
                                    min_i64(run->range.to, later->range.to)};
        if (twin && twin->state == RUN_COMMITTED && twin->commit_order < ours->commit_order &&
            !is_covered(both, later, ours->commit_order, shared))
            leave_alone(
                both->sync, run,
                "it lies over run %s on the target, but under it on the source; recount that range on both",
                later->id);
    }
}

static void compare_twins(const struct comparison *both, const struct run_record *run,
                          const struct run_record *ours) {
    if (ours->rows_gone && !run->rows_gone)
        complain(
            "warning: the target no longer has the rows of run %s; unless its retention.final dropped them, recount that range",
            run->id);
    if (run->state != RUN_COMMITTED || ours->state != RUN_COMMITTED) return;
    if (!run->rows_gone && !ours->rows_gone &&
        (has_more_than(run, ours) || has_more_than(ours, run)))
        leave_alone(
            both->sync, run,
            "one node has erased rows of it that the other has; run clickroll erase on both");
    check_order(both, run, ours);
}

static void note_extras(const struct comparison *both) {
    size_t count = 0;
    for (size_t i = 0; i < both->target.list.count; i++) {
        const struct run_record *ours = &both->target.list.items[i],
                                *theirs = run_records_find(&both->source, ours->id);
        count +=
            is_settled_final(ours) && !ours->rows_gone && (!theirs || theirs->state < ours->state);
    }
    if (count)
        complain(
            "note: the source lacks %zu of the target's runs or withdrawals; sync the other way too",
            count);
}

bool sync_runs(struct sync *sync, struct error *err) {
    struct comparison both = {.sync = sync};
    bool ok = run_records_read(&both.source, &sync->source, err) &&
              run_records_read(&both.target, &sync->target.client, err) &&
              copy_withdrawals(&both, err);
    for (size_t i = 0; ok && i < both.source.list.count; i++) {
        const struct run_record *run = &both.source.list.items[i],
                                *ours = twin_of(run, &both.target);
        if (ours)
            compare_twins(&both, run, ours);
        else if (is_settled_final(run))
            ok = copy_if_lacking(&both, run, err);
    }
    if (ok) note_extras(&both);
    sync->target.run = NULL;
    run_records_free(&both.source);
    run_records_free(&both.target);
    return ok;
}
