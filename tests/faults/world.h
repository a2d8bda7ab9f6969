/* Random steps of every kind that changes a store, and a naive model of what each leaves. */
#pragma once

#include "storage/store.h"

enum { ADS = 4, TIMES = 12, PLACES = 2, RUNS = 3, BACKUPS = 2 };

struct totals {
    uint32_t valid[ADS][TIMES][PLACES];
};

/* All zeros is an empty store. */
struct model {
    struct totals stream;
    uint8_t accounts[ADS]; /* 0 until the ad has an owner */
    struct run_model {
        bool exists, is_correction;
        uint8_t state, day, commit_order, accounts[ADS];
        struct totals rows;
    } runs[RUNS];
    uint8_t commits;
    uint32_t offsets;
    int64_t floor;    /* the store's may be higher, if it has been compacted since */
    uint32_t rejects; /* the log may have more, of writes that didn't happen */
};

enum step_kind {
    WRITE,
    FLUSH,
    COMPACT,
    STAGE,
    ADD,
    COMMIT,
    WITHDRAW,
    DROP,
    MOVE,
    BACK_UP,
    STEP_KINDS
};

struct step {
    enum step_kind kind;
    unsigned subject; /* a run, an ad or a backup */
    unsigned account;
    struct totals rows;
    bool has_reject;
    struct model after;
};

struct world_options {
    struct step_hook hook;
    size_t many_tiny_files; /* as in store_options */
};

/* NULL if it fails. */
struct store *world_open(struct fs *fs, const char *directory, struct world_options world,
                         struct error *err);

/* A step that can be taken now. `backups` is how many names are used up. */
struct step world_plan(const struct model *model, unsigned backups, uint64_t *seed);
/* Makes the change of a COMMIT or a MOVE, to a model that other steps have changed since it was
 * planned. */
void world_apply_long_step(struct model *model, const struct step *step);
/* Whether a COMMIT is of a correction whose minutes are gone. */
bool world_is_expired(const struct model *model, const struct step *step);
bool world_take(struct store *store, struct step *step, struct error *err);

/* Whether every tier and run of the store shows just what the model has. If not, `err` says why. */
bool world_matches(struct store *store, const struct model *model, struct error *err);
