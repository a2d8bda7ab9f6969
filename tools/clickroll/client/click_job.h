/* The part that the `rollup` and `recount` commands share: their flags for reading raw clicks,
 * finding the input files, running the rollup (ingest/clicks/rollup.h), and its summary. */
#pragma once

#include "ingest/clicks/rollup.h"
#include "tools/clickroll/client/upload.h"
#include "tools/clickroll/node/config.h"

/* Starts as {0}, and must not move. */
struct click_job {
    const char *config_path, *verdicts, *memory, *temporary_directory;
    struct input_flags input;

    struct config config;
    struct rollup_options options;
    LIST(char *) files;
    struct interner identities; /* of those */
    struct rollup *rollup;
};

#define CLICK_JOB_FLAGS(job)                                                                       \
    {"--config", &(job).config_path, NULL}, {"--verdicts", &(job).verdicts, NULL},                 \
        {"--memory", &(job).memory, NULL}, {"--temp-dir", &(job).temporary_directory, NULL},       \
        INPUT_FLAGS((job).input)
#define CLICK_JOB_FLAGS_HELP                                                                       \
    "  --config FILE         the server's config, for its dimensions, measures and fields\n"       \
    "  --verdicts FILE       the ids of clicks found to be invalid, one on each line\n"            \
    "  --memory SIZE         spill to disk past this (default 256M)\n"                             \
    "  --temp-dir DIR        where to (default $TMPDIR, or /tmp)\n" INPUT_FLAGS_HELP

/* Reads the config, and finds the files; a directory stands for those under it. The caller may then
 * change the config's schema and the options, and calls click_job_free even after a failure. */
bool click_job_prepare(struct click_job *job, char **paths, struct error *err);
/* Opens `rollup`. */
bool click_job_read(struct click_job *job, struct error *err);
/* Says on standard error what became of the clicks. */
void click_job_report(const struct click_job *job);
void click_job_free(struct click_job *job);
