#include "ingest/read/input.h"
#include "storage/base/checksum.h"
#include "storage/base/time/clock.h"
#include "tools/clickroll/client/recount/hidden_figures.h"
#include "tools/clickroll/client/recount/replica_set.h"
#include "tools/clickroll/print/progress_bar.h"

#include <inttypes.h>
#include <stdio.h>

struct import {
    struct click_job job;
    struct report_options reports;
    const char *servers[MOST_NODES], *tz;
    size_t server_count;
    bool force, only_checks, skips_subtotals;
    bool is_rejected; /* the failure lies in the files */
    struct run_plan plan;
    struct replica_set set;
};

static bool take_flags(struct import *import, char **args, struct error *err) {
    const struct flag flags[] = {{"--tz", &import->tz, NULL},
                                 {"--rules", &import->plan.rules, NULL},
                                 {"--skip-subtotals", NULL, &import->skips_subtotals},
                                 {"--force", NULL, &import->force},
                                 {"--check", NULL, &import->only_checks},
                                 CLICK_JOB_FLAGS(import->job),
                                 {0}};
    if (!flags_take_servers(args, import->servers, &import->server_count, err) ||
        !click_job_take_flags(&import->job, args, flags, err))
        return false;
    if (*import->job.verdict_paths)
        return error_set(err, ERR_INVALID, "--verdicts needs raw clicks, and a report has none");
    return *args || error_set(err, ERR_INVALID, "name a report, or - for standard input");
}

static bool prepare(struct import *import, char **files, struct error *err) {
    struct click_job *job = &import->job;
    struct config *config = &job->config;
    const bool assumes_utc = !import->tz && !job->input.input_tz;
    if (!import->tz) import->tz = "UTC";
    job->options.reports = &import->reports;
    if (!zone_find(text_of(import->tz), &import->reports.zone, err)) return error_wrap(err, "--tz");
    if (!click_job_prepare(job, files, err)) return false;
    config->rules.kind = READS_REPORTS;
    if (!replica_set_open(&import->set, import->servers, import->server_count, config, 0, err))
        return false;
    /* The other system has counted the clicks, under its own rules and by its own clock. */
    config->clicks.pipeline.rules = (struct rule_settings){0};
    config->clicks.events.count = 0;
    config->rules.times.zone = import->reports.zone;
    config->rules.assumes_utc = assumes_utc;
    config->rules.skips_subtotals = import->skips_subtotals;
    job->options.is_final = true;
    import->reports.now = clock_now();
    import->reports.found = allocate(job->files.paths.count, sizeof *import->reports.found, err);
    return import->reports.found != NULL;
}

/* Marks the failure as one of the files, for the exit code. Returns false. */
static bool blame_files(struct import *import) {
    import->is_rejected = true;
    return false;
}

/* Invalid clicks are left out, since most reports have none. */
static void warn_of_lacking_columns(const struct import *import) {
    const struct column_defs *measures = &import->job.config.rules.schema->measures;
    for (unsigned m = 0; m < measures->count; m++) {
        size_t count = 0, first = 0;
        for (size_t i = import->job.files.paths.count; i-- > 0;) {
            const unsigned found = import->reports.found[i];
            if (found && !(found >> (INPUT_MEASURES + m) & 1)) count++, first = i;
        }
        if (count && m != MEASURE_INVALID)
            complain(
                "warning: no column of %s%s gives %s, so it is 0 there; --field %s=COLUMN names one",
                input_name(import->job.options.files[first]),
                count > 1 ? ", nor of some other files," : "", measures->items[m].name,
                measures->items[m].name);
    }
}

/* A report by ad and a report by ad and country share no key, yet count the same clicks. */
static void warn_of_other_dimensions(const struct import *import) {
    const atomic_uint *found = import->reports.found;
    for (size_t first = 0, i = 1; i < import->job.files.paths.count; i++) {
        if (!found[first]) first = i;
        const unsigned differing = (found[first] ^ found[i]) >> INPUT_DIMENSIONS;
        if (!found[i] || !(differing & ((1U << MOST_DIMENSIONS) - 1))) continue;
        complain("warning: %s and %s have columns for different dimensions; if they cover the "
                 "same ads and days, those clicks count twice",
                 input_name(import->job.options.files[first]),
                 input_name(import->job.options.files[i]));
        return;
    }
}

static bool check_columns(struct import *import, struct error *err) {
    const atomic_uint *found = import->reports.found;
    for (size_t i = 0; i < import->job.files.paths.count; i++)
        if (found[i] && !(found[i] >> INPUT_MEASURES & ((1U << MOST_MEASURES) - 1)))
            return error_set(err, ERR_BAD_BODY,
                             "%s has no column of clicks, or of any other measure; name it with "
                             "--field valid=COLUMN",
                             input_name(import->job.options.files[i]));
    warn_of_lacking_columns(import);
    warn_of_other_dimensions(import);
    return true;
}

static bool check_rows(struct import *import, struct error *err) {
    const struct rollup_summary *summary = rollup_summary(import->job.rollup);
    progress_bar_stop();
    complain("read %" PRIu64 " rows", summary->read);
    if (summary->subtotals)
        complain("rows with no ad, %s: %" PRIu64,
                 import->skips_subtotals ? "passed over" : "which --skip-subtotals would pass over",
                 summary->subtotals);
    report_remarks("rejected rows", &summary->skipped);
    if (!check_columns(import, err)) return false;
    if (summary->skipped.count)
        return error_set(err, ERR_BAD_BODY, "rows were rejected, so nothing was stored");
    return summary->read || error_set(err, ERR_BAD_BODY, "there is no row to import");
}

static bool drop_lines(void *context, struct text lines, struct error *err) {
    (void)context, (void)lines, (void)err;
    return true;
}

/* A trial of the adding up, which finds overlapping files before any node gets a row. */
static bool check_keys(struct import *import, struct error *err) {
    if (click_job_write(&import->job, drop_lines, NULL, err)) return true;
    if (err->code != ERR_CONFLICT) return false;
    complain("%s", err->message);
    error_format(err, ERR_BAD_BODY,
                 "the reports overlap, so nothing was stored; export them for ranges that don't, "
                 "or leave one out");
    return blame_files(import);
}

static void warn_of_rows(const struct rollup_summary *summary) {
    report_remarks("rows that name another owner", &summary->other_owners);
    if (summary->other_owners.count)
        complain("warning: an ad has one owner in a run, so those rows count for its first; if "
                 "different ads share a name, join two columns, as in --field ad=Campaign+Ad");
    if (summary->without_account)
        complain("warning: %" PRIu64 " rows name no account; unless the server knows their ads, "
                 "give --set account=ID or --field account=COLUMN",
                 summary->without_account);
    if (summary->likely_subtotals)
        complain("warning: %" PRIu64
                 " rows name an ad, but have a mark such as Total, All or -- in "
                 "another column; if they are subtotals, their clicks count twice",
                 summary->likely_subtotals);
    if (summary->has_repeated_header)
        complain(
            "warning: a file has its header twice; if it was joined from exports that "
            "overlap, those clicks count twice. Name the exports one by one to have that checked");
}

/* Whether the time comes from a column such as Week, whose rows give only their first day. */
static bool has_long_periods(const struct input_rules *rules) {
    static const char *const periods[] = {"week", "month", "quarter", "year"};
    for (size_t i = 0; i < rules->renaming_count; i++) {
        const struct renaming *renaming = &rules->renamings[i];
        if (renaming->part_count || input_field_named(rules, renaming->field) != INPUT_START)
            continue;
        for (size_t p = 0; p < COUNT_OF(periods); p++)
            if (text_has_any_case(renaming->name, periods[p])) return true;
    }
    return false;
}

static void warn_of_times(const struct import *import, const struct rollup_summary *summary) {
    const struct report_times *times = &summary->times;
    const enum tier grain = import->plan.grain;
    if (times->has_long_rows || has_long_periods(&import->job.format.rules))
        complain("warning: some rows cover several days, and all of their clicks count on the "
                 "first; export the report by day");
    if (times->has_dates && times->has_times_of_day)
        complain("warning: some rows have a time of day and some only a date; those count at the "
                 "start of their day, on top of any other rows of that day");
    if (grain != TIER_DAY && times->longest > window_seconds(grain))
        complain("warning: some rows end more than one %s after their start; if their windows "
                 "overlap, a click counts several times",
                 tier_name(grain));
}

/* A run's hours are those of UTC, so a zone such as India's needs minutes. */
static enum tier grain_of(const struct report_times *times, struct span range) {
    if (!times->has_times_of_day) return TIER_DAY;
    return times->has_parts_of_hours || range.from % HOUR_SECONDS || range.to % HOUR_SECONDS
               ? TIER_MINUTE
               : TIER_HOUR;
}

static struct instant_text date_in(const struct zone *zone, int64_t instant) {
    struct instant_text date = {0};
    date_format(date.text, zone_day_at(zone, instant));
    return date;
}

/* The same rows always make the same id, so that importing them again changes nothing. */
static void name_run(struct import *import, const struct rollup_summary *summary) {
    const struct run_plan *plan = &import->plan;
    uint64_t digest = summary->digest + plan->grain;
    digest = checksum((struct text){(const char *)&plan->range, sizeof plan->range}, digest);
    digest = checksum(text_of(plan->tz ? plan->tz : ""), digest);
    digest = checksum(text_of(plan->rules ? plan->rules : ""), digest);
    snprintf(import->set.run, sizeof import->set.run, "import-%s.%012" PRIx64,
             date_in(import->reports.zone, plan->range.from).text, digest >> 16);
}

static void plan_run(struct import *import, const struct rollup_summary *summary) {
    const struct zone *zone = import->reports.zone;
    struct run_plan *plan = &import->plan;
    plan->range = (struct span){zone_day_start(zone, summary->times.first, 0),
                                zone_day_start(zone, summary->times.last, 1)};
    plan->grain = grain_of(&summary->times, plan->range);
    if (plan->grain == TIER_DAY && strcmp(import->tz, "UTC") != 0) plan->tz = import->tz;
    name_run(import, summary);
}

static void print_plan(const struct import *import, const struct rollup_summary *summary) {
    const struct column_defs *measures = &import->job.config.rules.schema->measures;
    printf("%s to %s in %s, by %s:", date_in(import->reports.zone, summary->times.first).text,
           date_in(import->reports.zone, summary->times.last).text, import->tz,
           tier_name(import->plan.grain));
    for (unsigned m = 0; m < measures->count; m++)
        printf("%s %s %s", m ? "," : "", measures->items[m].name,
               amount_text(summary->totals[m], measures->items[m].decimals).text);
    putchar('\n');
    fflush(stdout);
}

static bool read_reports(struct import *import, struct error *err) {
    if (!click_job_read(&import->job, err)) return false;
    if (!check_rows(import, err)) return blame_files(import);
    if (!check_keys(import, err)) return false;
    const struct rollup_summary *summary = rollup_summary(import->job.rollup);
    warn_of_rows(summary);
    plan_run(import, summary);
    warn_of_times(import, summary);
    print_plan(import, summary);
    return true;
}

static bool check_node(const struct import *import, struct replica *node, struct error *err) {
    const struct span range = import->plan.range;
    if (import->force || node->is_committed) return true;
    if (range.to > import->reports.now)
        return error_set(err, ERR_DRIFT,
                         "the last day doesn't end until %s, and the run would hide the rest of "
                         "its clicks; leave that day out, or give --force",
                         instant_in(import->reports.zone, range.to).text);
    if (check_hides_nothing(node, range, err)) return true;
    if (err->code != ERR_DRIFT) return false;
    const struct error found = *err;
    return error_set(err, ERR_DRIFT,
                     "%s. This run would hide those figures, for every account, so nothing was "
                     "stored. Import all the reports for a range in one call, or give --force",
                     found.message);
}

static void print_query(const struct import *import, const struct rollup_summary *summary) {
    printf("To see it: clickroll query clicks --from %s --to %s --tz %s --source final",
           date_in(import->reports.zone, summary->times.first).text,
           date_in(import->reports.zone, summary->times.last).text, import->tz);
    if (import->servers[0]) printf(" --server %s", import->servers[0]);
    putchar('\n');
}

static bool store(struct import *import, struct error *err) {
    const struct rollup_summary *summary = rollup_summary(import->job.rollup);
    struct replica_set *set = &import->set;
    /* Staged but still empty, the run can be compared with the stream on every node. */
    if (!replica_set_stage(set, &import->plan, err)) return false;
    for (size_t i = 0; i < set->count; i++)
        if (!check_node(import, &set->nodes[i], err)) return false;
    if (import->only_checks) {
        puts("The reports can be imported; --check has stored nothing.");
        return true;
    }
    if (!replica_set_fill(set, &import->job, err)) return false;
    replica_set_report_erased(set);
    /* Forced, since check_node has stood in for the node's own guards. */
    if (!replica_set_commit(set, summary->totals, true, err)) return false;
    print_query(import, summary);
    return true;
}

static enum exit_code import(char **args) {
    struct import import = {0};
    struct error err;
    const bool ok = take_flags(&import, args, &err) && prepare(&import, args, &err) &&
                    read_reports(&import, &err) && store(&import, &err);
    fflush(stdout);
    replica_set_drop(&import.set);
    replica_set_close(&import.set);
    click_job_free(&import.job);
    free(import.reports.found);
    if (ok) return EXIT_DONE;
    const enum exit_code code = fail(&err);
    return import.is_rejected ? EXIT_REJECTED : code;
}

const struct command import_command = {
    .name = "import",
    .summary = "load history from another system's reports",
    .help =
        "Usage: clickroll import [--tz ZONE] [--server URL]... [FLAGS] FILE...\n\n"
        "Loads reports with a row for an ad and a day or an hour, as ad platforms export them. The\n"
        "time may be called time, start, day or date. Rows that share a key are added up, other\n"
        "columns are passed over, and an empty count is 0. A FILE may be a directory, or - for\n"
        "standard input.\n\n"
        "It makes one final run, from the first day to the last, so all the reports for a range\n"
        "must go through one call. The same input again changes nothing. It stores nothing if a\n"
        "row is rejected or two files have one key (exit code 3), or if the run would hide other\n"
        "figures in its range (exit code 5).\n\n"
        "  --tz ZONE             the zone of the reports' days and hours (default UTC)\n"
        "  --skip-subtotals      pass over rows whose ad is empty, or a mark such as -- or n/a\n"
        "  --check               only report what would be imported\n"
        "  --force               commit even if that hides other figures, or the last day isn't over\n"
        "  --server URL          a node; repeat it for each (default $CLICKROLL_SERVER, or\n"
        "                        " DEFAULT_SERVER ")\n"
        "  --rules TEXT          recorded on the run; other text makes another run\n"
        "  --config FILE         for its columns and fields (default: those of the server)\n"
        "  --memory SIZE         spill to disk past this (default 256M)\n"
        "  --temp-dir DIR        where to (default $TMPDIR, or /tmp)\n" INPUT_FLAGS_HELP
        "\nExamples:\n"
        "  clickroll import --tz America/Los_Angeles --field ad='Ad name' --set account=42 report.csv\n"
        "  clickroll import --check --skip-subtotals --field time=Day+Hour --field cost=Spend reports/\n",
    .run = import,
    .calls_server = true};
