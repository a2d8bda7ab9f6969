#include "storage/repair/verify.h"

#include "ingest/clicks/log/log_files.h"
#include "ingest/clicks/verify.h"
#include "storage/base/text/escape.h"
#include "storage/kernels/kernels.h"
#include "tools/clickroll/cli/command.h"
#include "tools/clickroll/node/node.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print_finding(void *context, const char *label, const char *message) {
    (void)context;
    struct buffer line = {0};
    escape_for_terminal(&line, text_of(message));
    printf("%s: %s\n", label, buffer_string(&line));
    buffer_free(&line);
}

/* The directory of `clickroll collect` has a spool and nothing else. */
static bool is_collectors(const char *directory) {
    struct names names = {0};
    bool has_spool = false,
         has_more = !fs_names(fs_system(), directory, &names, &(struct error){0});
    for (size_t i = 0; i < names.list.count; i++) {
        const struct text name = names.list.items[i];
        has_spool |= text_is(name, SPOOL_DIRECTORY);
        has_more |= !text_is(name, SPOOL_DIRECTORY) && !text_is(name, DAMAGED_DIRECTORY) &&
                    !text_is(name, "lost+found");
    }
    names_free(&names);
    return has_spool && !has_more;
}

static bool verify_clicks(const struct verify_options *options, struct click_check *check,
                          struct error *err) {
    *check = (struct click_check){.fs = options->fs,
                                  .directory = options->directory,
                                  .report = print_finding,
                                  .set_aside = options->repairs ? quarantine_copy : NULL};
    int lock;
    const int failure = options->fs->lock(options->fs, options->directory, &lock);
    if (failure)
        return error_errno(err, failure, "lock %s, which no clickroll may be using",
                           options->directory);
    const bool ok = clicks_verify(check, err);
    options->fs->close(options->fs, lock);
    return ok;
}

static enum exit_code verify(char **args) {
    struct verify_options options = {.fs = fs_system(), .report = print_finding};
    const struct flag flags[] = {
        {"--data", &options.directory, NULL}, {"--repair", NULL, &options.repairs}, {0}};
    struct verdict verdict = {.is_complete = true};
    struct click_check clicks;
    struct error err;
    if (!flags_take(args, flags, &err)) return fail(&err);
    if (!options.directory) options.directory = *args ? *args++ : DEFAULT_DIRECTORY;
    if (!flags_check_no_words(args, &err) || !kernels_choose(getenv("CLICKROLL_ISA"), &err) ||
        !(is_collectors(options.directory) || verify_directory(&options, &verdict, &err)) ||
        !verify_clicks(&options, &clicks, &err))
        return fail(&err);
    verdict.faults += clicks.faults;
    if (verdict.is_complete)
        printf("checked %" PRIu64 " segments, %" PRIu64 " bytes: ", verdict.segments,
               verdict.bytes);
    else
        printf("the segments can be checked only once the log is repaired: ");
    if (!verdict.faults)
        puts(clicks.in_archive ? "the store is sound" : "all is sound");
    else if (options.repairs)
        printf("%u repaired; the damaged files and these findings are kept in %s/" DAMAGED_DIRECTORY
               "\n",
               verdict.faults, options.directory);
    else if (verdict.faults == verdict.faulty_copies)
        printf("%u damaged, but no row is lost; run this again with --repair\n", verdict.faults);
    else
        printf("%u damaged; restore a backup, or run this again with --repair\n", verdict.faults);
    if (clicks.in_archive)
        puts(
            "the archive is damaged, which no repair can mend; put those files back from a backup or another node");
    return (verdict.faults && !options.repairs) || clicks.in_archive ? EXIT_DAMAGED : EXIT_DONE;
}

const struct command verify_command = {
    .name = "verify",
    .summary = "check a data directory or a backup, and repair it",
    .help =
        "Usage: clickroll verify [--data DIR] [--repair]\n\n"
        "Checks every checksum, and that minutes, hours and days agree. No server may have the\n"
        "directory open. Damage gives exit code 6.\n\n"
        "  --data DIR  the directory (default " DEFAULT_DIRECTORY ")\n"
        "  --repair    set damaged files aside, say which ranges are lost, and rebuild their\n"
        "              hours and days, so that sending those rows again counts each click once\n\n"
        "Example:\n"
        "  clickroll verify --data backups/nightly\n",
    .run = verify};
