#include "tools/clickroll/client/click_job.h"
#include "tools/clickroll/print/progress_bar.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static bool read_grain(const char *name, enum tier *grain, struct error *err) {
    for (*grain = TIER_MINUTE; *grain < TIER_COUNT; ++*grain)
        if (!name || strcmp(name, tier_name(*grain)) == 0) return true;
    return error_set(err, ERR_INVALID, "--grain \"%s\" is not minute, hour or day", name);
}

static bool print_lines(void *context, struct text lines, struct error *err) {
    (void)context;
    return fwrite(lines.data, 1, lines.size, stdout) == lines.size ||
           error_errno(err, errno, "write the output");
}

static enum exit_code rollup(char **args) {
    struct click_job job = {0};
    const char *grain = NULL;
    const struct flag flags[] = {{"--grain", &grain, NULL}, CLICK_JOB_FLAGS(job), {0}};
    struct error err;
    bool ok = click_job_take_flags(&job, args, flags, &err) &&
              click_job_prepare(&job, args, &err) && read_grain(grain, &job.options.grain, &err) &&
              click_job_read(&job, &err);
    if (isatty(STDOUT_FILENO)) progress_bar_stop();
    ok = ok && click_job_write(&job, print_lines, NULL, &err);
    fflush(stdout);
    if (ok) click_job_report(&job);
    const bool skipped = ok && rollup_summary(job.rollup)->skipped.count;
    click_job_free(&job);
    return !ok ? fail(&err) : skipped ? EXIT_REJECTED : EXIT_DONE;
}

const struct command rollup_command = {
    .name = "rollup",
    .summary = "turn files of raw clicks into totals",
    .help =
        "Usage: clickroll rollup [FLAGS] FILE...\n\n"
        "Writes the totals of raw clicks as JSON Lines, ready for 'clickroll load'. A click needs\n"
        "an ad and a time; those with one id count once. All the clicks of a minute must go\n"
        "through one call, since totals don't add. A FILE may be a directory, or - for standard\n"
        "input. Lines that can't be read are skipped, and give exit code 3.\n\n"
        "  --grain UNIT          minute (default), or hour or day for a run of that grain\n" CLICK_JOB_FLAGS_HELP
        "\nExamples:\n"
        "  clickroll rollup clicks.csv.gz | clickroll load -\n"
        "  clickroll rollup --config clickroll.json archive/2026-10-27 >totals.jsonl\n",
    .run = rollup};
