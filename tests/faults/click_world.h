/* A store with its pipeline of clicks, steps of every kind that change the two, and a naive model:
 * the list of what was sent. The wall clock is the model's, and the kernel's random bytes are
 * seeded. */
#pragma once

#include "tests/faults/disk.h"

enum {
    CLICK_ADS = 4,  /* two to an account */
    LASTING_AD = 3, /* it is never erased */
    CLICK_IDS = 32,
    CLICK_VIEWERS = 3,
    CLICK_MINUTES = 5,
    PER_MINUTE = 2,
    MOST_CLICKS = 512,
    MOST_SAVINGS = 64,
    DEDUP_SECONDS = 2 * 86400,
    SHORTEN_SECONDS = 3 * 3600,
};

/* What a call that failed, or was cut short, has done is in doubt until a check has seen it. */
enum outcome { NOT_DONE, IN_DOUBT, DONE };

enum erasure { OF_FIRST_ACCOUNT, OF_THIRD_AD, ERASURES };

/* All zeros is an empty store. */
struct click_model {
    int64_t elapsed; /* seconds */
    uint8_t era;     /* rises with each wait that is long enough for all ids to be forgotten */
    unsigned click_count, saving_count;
    struct sent_click {
        uint8_t saving, id, ad, viewer, minute;
    } clicks[MOST_CLICKS];
    /* Each has a click of LASTING_AD, so the archive shows whether it was kept. */
    struct sent_saving {
        enum outcome outcome;
        int64_t arrival;
        uint8_t era;
        bool has_trailer; /* whose checkpoints are the saving's number */
    } savings[MOST_SAVINGS];
    enum outcome erasures[ERASURES];
};

enum click_step {
    SAVE,
    SAVE_WITH_TRAILER,
    SAVE_OWN_RECORD, /* over 64 KiB */
    SAVE_OWN_FILE,   /* over 4 MiB */
    SAVE_EVERY_ID,
    COUNT,
    ROLL,
    ARCHIVE,
    FLUSH_CLICKS,
    KEEP_UP,
    ERASE_ACCOUNT,
    ERASE_AD,
    BACK_UP_CLICKS,
    FLUSH_STORE,
    COMPACT_STORE,
    WAIT_AN_HOUR,
    WAIT_FOR_DAYS,
    RESTART, /* not for click_node_take */
    CLICK_STEPS
};

#define CLICK_BACKUPS "/backups"
#define CLICK_BACKUP_NAME "a"

struct click_node;

/* NULL if it fails. `directory` is borrowed. */
struct click_node *click_node_open(struct disk *disk, const char *directory,
                                   const struct click_model *model, struct error *err);
/* Accepts NULL. */
void click_node_close(struct click_node *node);
bool click_node_is_halted(struct click_node *node);

/* The model has the step as in doubt before the first file call, and as done after the last. */
bool click_node_take(struct click_node *node, enum click_step step, struct click_model *model,
                     uint64_t seed, struct error *err);

/* Lets the node finish its work, and holds the counts, the archive and the log against the model,
 * in which it settles what was in doubt. It then sends every id again, and checks once more. */
bool click_node_check(struct click_node *node, struct click_model *model, struct error *err);

/* As `clickroll verify`, for the clicks' files. Fails with the first damage that it reports. */
bool click_files_verify(struct disk *disk, const char *directory, bool repairs, struct error *err);

/* Sets the wall clock to the model's, and seeds the random bytes. */
void click_world_set_clock(const struct click_model *model);
void click_world_seed(uint64_t seed);
