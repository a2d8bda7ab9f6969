#include "storage/revise/owner.h"

#include "storage/segment/lookup.h"
#include "storage/segment/merge.h"

struct mover {
    struct versions *versions;
    const struct jobs *jobs;
    struct key_change keys;
};

static bool find_keys(struct catalog *catalog, struct owner_move *move, struct key_change *keys,
                      struct error *err) {
    uint32_t ad;
    if (!catalog_find(catalog, ID_AD, move->ids[ID_AD], &ad) ||
        !catalog_owner(catalog, ad, &keys->from))
        return error_set(err, ERR_NOT_FOUND, "the stream has no rows of ad %s",
                         id_string(move->ids[ID_AD]).text);
    if (move->keeps[ID_ACCOUNT])
        move->ids[ID_ACCOUNT] = catalog_id(catalog, ID_ACCOUNT, keys->from.account);
    if (move->keeps[ID_CAMPAIGN])
        move->ids[ID_CAMPAIGN] = catalog_id(catalog, ID_CAMPAIGN, keys->from.campaign);
    char digits[U64_DIGITS];
    if (id_is_erased(move->ids[ID_ACCOUNT]) || id_is_erased(move->ids[ID_CAMPAIGN]) ||
        catalog_find_erased(catalog, ID_ACCOUNT, id_text(move->ids[ID_ACCOUNT], digits),
                            &(uint32_t){0}))
        return error_set(err, ERR_CONFLICT,
                         "that owner has been erased; give the ad another account and campaign");
    keys->to.ad = ad;
    return catalog_intern(catalog, ID_ACCOUNT, move->ids[ID_ACCOUNT], &keys->to.account, err) &&
           catalog_intern(catalog, ID_CAMPAIGN, move->ids[ID_CAMPAIGN], &keys->to.campaign, err);
}

static bool holds_ad(void *context, struct segment *segment, bool *is_needed, struct error *err) {
    const struct mover *mover = context;
    return lookup_has_ad(segment, mover->keys.from, is_needed, err);
}

static bool change_key(void *context, struct level_entry *entry, struct error *err) {
    const struct mover *mover = context;
    struct segment *input = entry->segment;
    const struct merge_options options = {.files = mover->versions->files,
                                          .inputs = &input,
                                          .count = 1,
                                          .jobs = mover->jobs,
                                          .key_change = &mover->keys};
    return segments_merge(&options, &entry->segment, err);
}

static bool set_owner(void *context, struct change *change, struct error *err) {
    (void)change;
    const struct mover *mover = context;
    return catalog_place(mover->versions->catalog, mover->keys.to, true, err);
}

static bool move_claimed(struct flusher *flusher, struct owner_move *move, struct job *job,
                         struct error *err) {
    struct mover mover = {.versions = flusher->versions, .jobs = job->jobs};
    writer_take_turn(flusher->writer);
    const bool found = find_keys(flusher->versions->catalog, move, &mover.keys, err);
    writer_end_turn(flusher->writer);
    const struct rewrite rewrite = {
        .needs = holds_ad, .replace = change_key, .finish = set_owner, .context = &mover};
    return found && (ad_key_compare(mover.keys.from, mover.keys.to) == 0 ||
                     rewrite_stream(flusher, &rewrite, job, err));
}

/* Rows that an erasure has yet to remove would come back under the new owner. */
static bool check_not_erasing(struct versions *versions, struct error *err) {
    struct snapshot *snapshot = versions_snapshot(versions);
    const bool is_erasing = snapshot->erasing.ordinal;
    snapshot_release(snapshot);
    return !is_erasing ||
           error_set(err, ERR_CONFLICT, "an erasure has failed part of the way; finish it first");
}

bool owner_move(struct flusher *flusher, struct owner_move *move, struct error *err) {
    struct job job;
    job_begin(&job, flusher->claims->jobs, "move");
    bool ok = claim_wait(flusher->claims, CLAIM_REVISION, err);
    if (ok) {
        ok = check_not_erasing(flusher->versions, err) && move_claimed(flusher, move, &job, err);
        claim_release(flusher->claims, CLAIM_REVISION);
    }
    job_end(&job);
    return ok;
}
