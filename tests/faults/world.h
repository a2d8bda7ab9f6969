/* Random steps of every kind that changes a store, and a naive model of what each leaves. */
#pragma once

#include "storage/store.h"
#include "tests/faults/disk.h"
#include "tests/faults/world_profiles.h"

enum { TIMES = 12, RUNS = 3, BACKUPS = 2 };

/* What an ad may have in one minute: valid clicks under three keys, and another measure. */
enum figure { IN_DE, IN_US, IN_US_WITH_OS, IMPRESSIONS, FIGURES };

struct totals {
    uint32_t of[ADS][TIMES][FIGURES];
};

struct reject_counts {
    uint32_t of[ADS];
};

/* All zeros is an empty store. */
struct model {
    struct totals stream;
    uint8_t accounts[ADS]; /* 0 until the ad has an owner */
    struct run_model {
        bool exists, is_correction, has_carried;
        bool is_spoiled; /* a correction that an erasure has left unfit to commit */
        uint8_t state, day, commit_order, accounts[ADS];
        uint64_t digest;                    /* of a final run, once it has been committed */
        int64_t committed_at, withdrawn_at; /* 0 unless they came from another node */
        struct totals rows;
    } runs[RUNS];
    struct profiles_model profiles;
    uint8_t commits;
    uint32_t offsets;
    int64_t floor;                /* the store's may be higher, if it has been compacted since */
    struct reject_counts rejects; /* the log may have more, of writes that didn't happen */
    int64_t newest_minute;        /* that the stream or a correction has ever had */
    int64_t os_since;             /* 0 until that dimension is added */

    /* A bit for each account or ad. */
    uint8_t erased_accounts, erased_ads;
    uint8_t gone_ads;   /* erased, or gone along with their only account */
    uint8_t barred_ads; /* it or its owner is erased, so it takes no more rows */
    uint8_t moved_ads;  /* a move was tried, so it may outlive its account */
};

enum step_kind {
    WRITE,
    FLUSH,
    COMPACT,
    STAGE,
    ADD,
    COMMIT,
    WITHDRAW,
    SYNC,
    CARRY,
    DROP,
    MOVE,
    ERASE,
    ADD_DIMENSION, /* not for world_take: the caller opens the store again, with `os_since` */
    BACK_UP,
    EDIT_PROFILES,
    RENAME_ALL,
    STEP_KINDS
};

struct step {
    enum step_kind kind;
    unsigned subject; /* a run, an ad or a backup */
    unsigned account; /* a MOVE goes to it; an ERASE is of it, or with 0 of the ad */
    struct totals rows;
    struct profile_rows profiles;
    bool has_reject;  /* of the ad `subject` */
    bool is_invoiced; /* a committed final run has rows that the ERASE takes */
    struct model after;
};

struct world_options {
    struct step_hook hook;
    size_t many_tiny_files; /* as in store_options */
    int64_t os_since;       /* with 0, the config doesn't name the dimensions */
};

/* NULL if it fails. */
struct store *world_open(struct fs *fs, const char *directory, struct world_options world,
                         struct error *err);

/* A step that can be taken now. `backups` is how many names are used up. */
struct step world_plan(const struct model *model, unsigned backups, uint64_t *seed);
/* The same, of a kind that can always be taken. */
struct step world_plan_kind(const struct model *model, enum step_kind kind, uint64_t *seed);
/* Whether other steps can be taken while this one is under way. */
bool world_is_long(const struct step *step);
/* Makes the change of a long step, to a model that other steps have changed since it was planned.
 */
void world_apply_long_step(struct model *model, const struct step *step);
/* Whether a COMMIT is of a correction whose minutes are gone. */
bool world_is_expired(const struct model *model, const struct step *step);
/* Whether an ERASE has taken effect, which is well before it ends. */
bool world_has_erased(struct store *store, const struct step *step);
bool world_take(struct store *store, struct step *step, struct error *err);

/* Whether every tier and run of the store shows just what the model has. If not, `err` says why. */
bool world_matches(struct store *store, const struct model *model, struct error *err);
/* Whether the model's erasures are finished, and their ids in no file under `directory`. */
bool world_has_forgotten(struct store *store, const struct disk *disk, const char *directory,
                         const struct model *model, struct error *err);
