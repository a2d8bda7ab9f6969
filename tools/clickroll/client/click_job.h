/* The part that the `rollup`, `recount` and `audit` commands share: their flags for reading raw
 * clicks, finding the input files, running the rollup (ingest/clicks/rollup/rollup.h), and its
 * summary. */
#pragma once

#include "ingest/clicks/rollup/rollup.h"
#include "ingest/parse/settings.h"
#include "ingest/read/file_list.h"
#include "tools/clickroll/client/upload/upload.h"
#include "tools/clickroll/node/config/config.h"

enum { MOST_VERDICT_FLAGS = 256 };

/* Starts as {0}, and must not move. */
struct click_job {
    const char *verdict_paths[MOST_VERDICT_FLAGS + 1];
    const char *config_path, *memory, *temporary_directory;
    struct input_flags input;

    struct config config;
    struct rollup_options options;
    struct file_list files, verdict_files;
    struct click_format format;
    struct input_settings settings; /* the flags', on the format's rules */
    struct rules_label label;
    struct rollup *rollup;
};

#define CLICK_JOB_FLAGS(job)                                                                       \
    {"--config", &(job).config_path, NULL}, {"--memory", &(job).memory, NULL},                     \
        {"--temp-dir", &(job).temporary_directory, NULL}, INPUT_FLAGS((job).input)
#define CLICK_JOB_FLAGS_HELP                                                                          \
    "  --config FILE         the server's config, for its columns, fields, events and rules\n"        \
    "  --verdicts PATH       a file, or a directory of files, of the ids of invalid clicks, one on\n" \
    "                        each line, with an optional tab and reason; it may be repeated\n"        \
    "  --memory SIZE         spill to disk past this (default 256M)\n"                                \
    "  --temp-dir DIR        where to (default $TMPDIR, or /tmp)\n" INPUT_FLAGS_HELP

/* As flags_take, for flags that include CLICK_JOB_FLAGS. It takes --verdicts too. */
bool click_job_take_flags(struct click_job *job, char **args, const struct flag *flags,
                          struct error *err);
/* Reads the config, and finds the files; a directory stands for those under it. The caller may then
 * change the config's schema and the options, and calls click_job_free even after a failure. */
bool click_job_prepare(struct click_job *job, char **paths, struct error *err);
/* Opens `rollup`. */
bool click_job_read(struct click_job *job, struct error *err);
/* As rollup_write. */
bool click_job_write(struct click_job *job, rollup_sink *sink, void *context, struct error *err);
/* What a run of these clicks records as its rules: `given`, unless that is NULL, or else the label
 * of the config's. NULL if there is neither. */
const char *click_job_rules(const struct click_job *job, const char *given);
/* Says on standard error what became of the clicks. */
void click_job_report(const struct click_job *job);
/* Prints their count and examples, if there are any. */
void report_remarks(const char *what, const struct remarks *remarks);
void click_job_free(struct click_job *job);
