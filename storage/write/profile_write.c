#include "storage/write/profile_write.h"

#include "storage/model/sort.h"
#include "storage/write/admit.h"

enum { PREFETCH_ROWS = 32 };
/* The key columns of the admitted rows. */
enum { COLUMN_KIND, COLUMN_ACCOUNT, COLUMN_ID, COLUMN_ROW, COLUMNS };

struct profile_job {
    struct catalog *catalog;
    const struct catalog *stored; /* the same, unless this is a trial */
    const struct profiles *before;
    struct batch *batch;
    struct rows admitted;
    struct buffer encoded;
    struct profile_edits edits;
};

static void job_free(struct profile_job *job) {
    rows_free(&job->admitted);
    buffer_free(&job->encoded);
    profile_edits_free(&job->edits);
}

static bool admit_rows(struct profile_job *job, struct error *err) {
    struct batch *batch = job->batch;
    struct rows *admitted = &job->admitted;
    *admitted = (struct rows){.keys = COLUMNS};
    if (!rows_reserve(admitted, batch->ids.count, err)) return false;
    for (uint32_t i = 0; i < batch->ids.count; i++) {
        if (i + PREFETCH_ROWS < batch->ids.count)
            catalog_prefetch(job->catalog, &batch->ids.items[i + PREFETCH_ROWS]);
        const uint32_t placements = catalog_mark(job->catalog).placements;
        struct ad_key key;
        if (!admit_profile(job->catalog, job->stored, batch, i, &key, err)) return false;
        if (!key.account) continue;
        batch->ads_with_no_campaign +=
            !key.campaign && catalog_mark(job->catalog).placements > placements;
        const enum id_kind kind = profile_kind_of(&batch->ids.items[i]);
        admitted->key[COLUMN_KIND][admitted->count] = kind;
        admitted->key[COLUMN_ACCOUNT][admitted->count] = key.account;
        admitted->key[COLUMN_ID][admitted->count] = ad_key_ordinal(key, kind);
        admitted->key[COLUMN_ROW][admitted->count++] = i;
    }
    batch->accepted = admitted->count;
    return true;
}

static uint64_t key_at(const struct rows *admitted, size_t i) {
    return profile_key(admitted->key[COLUMN_KIND][i], admitted->key[COLUMN_ACCOUNT][i],
                       admitted->key[COLUMN_ID][i]);
}

/* A trial's ordinals are its own, so there the stored ones are looked up. */
static bool find_stored(const struct profile_job *job, size_t i, struct profile_entry *out) {
    if (job->stored == job->catalog)
        return profiles_find(job->before, key_at(&job->admitted, i), out);
    const struct id *ids = job->batch->ids.items[job->admitted.key[COLUMN_ROW][i]].ids;
    const enum id_kind kind = job->admitted.key[COLUMN_KIND][i];
    uint32_t account, ordinal;
    return catalog_find(job->stored, ID_ACCOUNT, ids[ID_ACCOUNT], &account) &&
           catalog_find(job->stored, kind, ids[kind], &ordinal) &&
           profiles_find(job->before, profile_key(kind, account, ordinal), out);
}

/* Two names for one profile mostly mean that the column of a narrower id wasn't read. `last` is the
 * admitted row that last gave it one. */
static void note_name(const struct profile_job *job, size_t i, size_t *last) {
    struct batch *batch = job->batch;
    const uint32_t *rows = job->admitted.key[COLUMN_ROW];
    if (*last != SIZE_MAX && !batch->renaming_lines[0] &&
        !text_equal(profile_text(&batch->profiles.items[rows[*last]].given, PROFILE_NAME),
                    profile_text(&batch->profiles.items[rows[i]].given, PROFILE_NAME))) {
        batch->renaming_lines[0] = batch->sources.items[rows[*last]].line;
        batch->renaming_lines[1] = batch->sources.items[rows[i]].line;
    }
    *last = i;
}

/* Applies the admitted rows [first, end), which have one key, in the order of the body. */
static bool settle_profile(struct profile_job *job, size_t first, size_t end, struct error *err) {
    struct profile_entry old = {0};
    struct profile profile = {0};
    if (find_stored(job, first, &old)) profile_decode(old.bytes, &profile);
    struct profile_entry edit = {.key = key_at(&job->admitted, first),
                                 .folded_name = old.folded_name};
    for (size_t i = first, named = SIZE_MAX; i < end; i++) {
        const struct profile_update *update =
            &job->batch->profiles.items[job->admitted.key[COLUMN_ROW][i]];
        if (profile_has(&update->given, PROFILE_NAME)) note_name(job, i, &named);
        profile_apply(&profile, update);
        if ((update->given.present | update->cleared) >> PROFILE_NAME & 1)
            edit.folded_name = update->folded_name;
    }
    job->encoded.size = 0;
    profile_encode(&profile, &job->encoded);
    edit.bytes = buffer_text(&job->encoded);
    if (!buffer_check(&job->encoded, err)) return false;
    return text_equal(edit.bytes, old.bytes) || (text_copy(&job->edits.texts, &edit.bytes, err) &&
                                                 list_push(&job->edits.list, edit, err));
}

/* Lists the profiles that the batch changes, in order of key. */
static bool settle(struct profile_job *job, struct error *err) {
    const struct rows *admitted = &job->admitted;
    struct sorter sorter = {0};
    bool ok = admit_rows(job, err) && sort_rows(&sorter, &job->admitted, COMBINE_SUM, err);
    sorter_free(&sorter);
    for (size_t first = 0, end = 0; ok && first < admitted->count; first = end) {
        while (end < admitted->count && key_at(admitted, end) == key_at(admitted, first)) end++;
        ok = settle_profile(job, first, end, err);
    }
    job->batch->raised = job->edits.list.count;
    return ok;
}

static bool commit(struct versions *versions, struct wal *wal, struct profile_job *job,
                   struct change *change, struct error *err) {
    const struct catalog_mark mark = catalog_mark(versions->catalog);
    bool ok = versions_check(versions, err) && settle(job, err) &&
              profiles_apply(&change->profiles, &job->edits, err);
    if (ok && !job->edits.list.count &&
        !catalog_mark_is_past(catalog_mark(versions->catalog), mark))
        return true;
    /* The append is the commit point. Until it succeeds, the batch's new ads have no owners. */
    if (!ok || !wal_append_profiles(wal, &job->edits, err)) {
        catalog_disown(versions->catalog, mark);
        return false;
    }
    /* If memory can't follow the log, the next flush would lose these profiles. */
    ok = versions_publish(versions, change, err);
    if (!ok) versions->halted = true;
    return ok;
}

bool profile_write(struct versions *versions, struct wal *wal, struct batch *batch,
                   struct error *err) {
    struct catalog *catalog = versions->catalog;
    struct snapshot *snapshot = versions_snapshot(versions);
    struct profile_job job = {
        .catalog = catalog, .stored = catalog, .before = snapshot->profiles, .batch = batch};
    struct change change = {.profiles = profiles_hold(snapshot->profiles)};
    const bool ok = commit(versions, wal, &job, &change, err);
    change_free(&change);
    job_free(&job);
    snapshot_release(snapshot);
    return ok;
}

bool profile_write_on_trial(const struct catalog *catalog, const struct snapshot *snapshot,
                            struct batch *batch, struct error *err) {
    struct profile_job job = {.stored = catalog, .before = snapshot->profiles, .batch = batch};
    const bool ok = admit_start_trial(catalog, batch, &job.catalog, err) && settle(&job, err);
    catalog_free(job.catalog);
    job_free(&job);
    return ok;
}
