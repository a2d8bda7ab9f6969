#include "http/clicks/recount.h"

#include "storage/base/time/clock.h"
#include "tools/clickroll/cli/period.h"
#include "tools/clickroll/client/click_job.h"
#include "tools/clickroll/client/recount/archive_recount.h"
#include "tools/clickroll/client/recount/carry.h"
#include "tools/clickroll/client/recount/replica_set.h"
#include "tools/clickroll/print/progress_bar.h"
#include "tools/clickroll/reports/drift_report.h"

#include <stdio.h>

struct recount {
    struct click_job job;
    struct period_flags period;
    const char *servers[MOST_NODES], *rules, *skips, *tz;
    size_t server_count;
    double tolerance;
    uint64_t allowed_skips;
    bool force, lists_all_accounts, carries_nothing, carries_stream;
    uint64_t totals[MOST_MEASURES]; /* of the clicks, and of what is carried */
    struct replica_set set;
};

static bool take_flags(struct recount *recount, char **args, struct error *err) {
    const char *tolerance = NULL;
    const struct flag flags[] = {{"--rules", &recount->rules, NULL},
                                 {"--tolerance", &tolerance, NULL},
                                 {"--allow-skipped", &recount->skips, NULL},
                                 {"--tz", &recount->tz, NULL},
                                 {"--force", NULL, &recount->force},
                                 {"--no-carry", NULL, &recount->carries_nothing},
                                 {"--carry-stream", NULL, &recount->carries_stream},
                                 {"--all-accounts", NULL, &recount->lists_all_accounts},
                                 PERIOD_FLAGS(recount->period),
                                 CLICK_JOB_FLAGS(recount->job),
                                 {0}};
    return flags_take_servers(args, recount->servers, &recount->server_count, err) &&
           click_job_take_flags(&recount->job, args, flags, err) &&
           flag_fraction("--tolerance", tolerance, &recount->tolerance, err);
}

/* A flag that the nodes would pass over must not seem to have had effect. */
static bool recount_on_nodes(const struct recount *recount, struct error *err) {
    const struct click_job *job = &recount->job;
    if (*job->verdict_paths)
        return error_set(
            err, ERR_INVALID,
            "--verdicts needs files of clicks; with no file, put the verdicts in the server's rules.verdicts");
    if (job->config_path || job->memory || job->temporary_directory ||
        input_flags_any(&job->input) || recount->skips || recount->carries_nothing ||
        recount->carries_stream || recount->lists_all_accounts)
        return error_set(
            err, ERR_INVALID,
            "name a file of clicks; with none, each node recounts its own archive under its own config, and only the range, --server, --tolerance, --rules and --force apply");
    struct archive_recount order = {
        .tolerance = recount->tolerance, .force = recount->force, .rules = recount->rules};
    return period_read(&recount->period, recount->tz, &order.range, err) &&
           recount_archives(&order, recount->servers, recount->server_count, err);
}

static bool prepare(struct recount *recount, char **files, struct error *err) {
    const char *skips = recount->skips;
    struct span *range = &recount->job.options.range;
    if (!click_job_prepare(&recount->job, files, err) ||
        !period_read(&recount->period, recount->tz, range, err))
        return false;
    if (skips && !text_to_u64(text_of(skips), &recount->allowed_skips))
        return error_set(err, ERR_INVALID, "--allow-skipped \"%s\" is not a number of lines",
                         skips);
    if (recount->carries_nothing && recount->carries_stream)
        return error_set(err, ERR_INVALID, "give either --no-carry or --carry-stream, not both");
    if (range->to > clock_now() && !recount->force)
        return error_set(err, ERR_SUSPECT,
                         "the range doesn't end until %s; give --force if that is meant",
                         instant_utc(range->to).text);
    recount->job.options.is_final = true;
    return replica_set_open(&recount->set, recount->servers, recount->server_count,
                            &recount->job.config, range->to, err);
}

/* A bit for each. */
static unsigned measures_to_carry(const struct recount *recount) {
    return recount->carries_nothing ? 0 : rollup_lacking_measures(recount->job.rollup);
}

/* The same clicks always make the same run, so a second try takes up where the first left off. */
static void name_run(struct recount *recount) {
    const uint64_t carrying = measures_to_carry(recount) | (uint64_t)recount->carries_stream
                                                               << MOST_MEASURES;
    recount->rules = click_job_rules(&recount->job, recount->rules);
    snprintf(recount->set.run, sizeof recount->set.run, "%s",
             rollup_name_run(recount->job.rollup, recount->rules, carrying).text);
}

static bool carry(struct recount *recount, struct error *err) {
    const unsigned measures = measures_to_carry(recount);
    memcpy(recount->totals, rollup_summary(recount->job.rollup)->totals, sizeof recount->totals);
    const bool ok = !measures || carry_to_nodes(recount->set.nodes, recount->set.count, measures,
                                                recount->carries_stream ? "stream" : "best",
                                                recount->totals, progress_bar_start(), err);
    progress_bar_stop();
    return ok;
}

static bool stage(struct recount *recount, struct error *err) {
    const struct rollup_summary *summary = rollup_summary(recount->job.rollup);
    if (!summary->inside && !recount->force) {
        click_job_report(&recount->job);
        return error_set(err, ERR_SUSPECT,
                         "no click lies in the range; give --force if that is meant");
    }
    name_run(recount);
    const struct run_plan plan = {.range = recount->job.options.range, .rules = recount->rules};
    if (!replica_set_stage(&recount->set, &plan, err) ||
        !replica_set_fill(&recount->set, &recount->job, err))
        return false;
    click_job_report(&recount->job);
    if (!carry(recount, err)) return false;
    replica_set_report_erased(&recount->set);
    return true;
}

static bool print_drift(const struct recount *recount, struct replica *node, double *drift,
                        struct error *err) {
    struct drift_report report = {.measures = &node->schema->measures,
                                  .carried = measures_to_carry(recount),
                                  .tolerance = recount->tolerance,
                                  .lists_all = recount->lists_all_accounts};
    printf("%s: run %s against the stream\n", node->client.server, recount->set.run);
    const bool ok = replica_diff(node, drift_report_add, &report, err);
    putchar('\n');
    *drift = report.drift;
    drift_report_free(&report);
    return ok;
}

/* Prints every node's drift, and then fails if any is too large. */
static bool check_drifts(struct recount *recount, struct error *err) {
    const struct replica *worst = NULL;
    double worst_drift = recount->tolerance;
    for (struct replica *node = recount->set.nodes; node < recount->set.nodes + recount->set.count;
         node++) {
        if (node->is_committed) continue;
        double drift;
        if (!print_drift(recount, node, &drift, err)) return false;
        if (drift > worst_drift) worst = node, worst_drift = drift;
    }
    return !worst ||
           error_set(
               err, ERR_DRIFT,
               "on %s the drift of %g is above the tolerance of %g, so run %s stays staged%s",
               worst->client.server, worst_drift, recount->tolerance, recount->set.run,
               worst_drift < 1 ? "" : "; if the stream never had these clicks, give --tolerance 1");
}

static enum exit_code recount(char **args) {
    struct recount recount = {.tolerance = DEFAULT_RECOUNT_TOLERANCE};
    struct error err;
    if (!take_flags(&recount, args, &err)) return fail(&err);
    if (!*args) return recount_on_nodes(&recount, &err) ? EXIT_DONE : fail(&err);
    bool ok = prepare(&recount, args, &err) && click_job_read(&recount.job, &err) &&
              stage(&recount, &err);
    ok = ok && check_drifts(&recount, &err);
    const bool lacks_lines =
        ok && rollup_summary(recount.job.rollup)->skipped.count > recount.allowed_skips;
    ok = ok &&
         (lacks_lines || replica_set_commit(&recount.set, recount.totals, recount.force, &err));
    fflush(stdout);
    if (lacks_lines)
        complain("clickroll: lines were skipped, so nothing was committed; mend them, or give "
                 "--allow-skipped");
    replica_set_close(&recount.set);
    click_job_free(&recount.job);
    return !ok ? fail(&err) : lacks_lines ? EXIT_REJECTED : EXIT_DONE;
}

const struct command recount_command = {
    .name = "recount",
    .summary = "make a day final, from its raw clicks, on every node",
    .help =
        "Usage: clickroll recount --day DATE [--server URL]... [FLAGS] [FILE]...\n\n"
        "Rolls up raw clicks, stages them as a final run on every node, and prints the drift from\n"
        "the stream, with the worst accounts. It commits only if the drift is within the tolerance\n"
        "on all nodes; if not, the exit code is 5. Clicks outside the range serve de-duplication,\n"
        "and are then passed over. After any failure, just run it again.\n\n"
        "With no FILE, each node does that from its own archive, under its own config.\n\n" PERIOD_FLAGS_HELP
        "  --tz ZONE             where the month or day begins (default UTC)\n"
        "  --server URL          a node; repeat it for each (default $CLICKROLL_SERVER, or\n"
        "                        " DEFAULT_SERVER ")\n"
        "  --tolerance X         for the overall drift in valid plus invalid (default 0.005)\n"
        "  --all-accounts        list every account that differs, not just the worst 20\n"
        "  --rules TEXT          recorded on the run (default: rules.version, and a hash of the rules)\n"
        "  --allow-skipped N     commit even if so many lines can't be read (default 0)\n"
        "  --no-carry            leave at 0 the measures that no click has, such as impressions;\n"
        "                        they are otherwise carried over from the first node\n"
        "  --carry-stream        carry them from its stream, even where a final run covers that\n"
        "  --force               commit even if the range hasn't ended, or has a day with no clicks\n" CLICK_JOB_FLAGS_HELP
        "\nExamples:\n"
        "  clickroll recount --day 2026-10-27\n"
        "  clickroll recount --day 2026-10-27 --server http://a:8080 --server http://b:8080 \\\n"
        "      --verdicts reviews --rules v12 archive/2026-10-2[678]\n",
    .run = recount,
    .calls_server = true};
