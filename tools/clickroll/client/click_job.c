#include "tools/clickroll/client/click_job.h"

#include "tools/clickroll/cli/folder_warnings.h"
#include "tools/clickroll/print/progress_bar.h"

#include <inttypes.h>

static bool read_memory(const char *flag, size_t *bytes, struct error *err) {
    struct text digits = text_of(flag), unit = digits;
    while (unit.size && is_digit(unit.data[0])) unit = text_after(unit, 1);
    digits.size -= unit.size;
    const unsigned shift = text_skip(&unit, "G") || text_skip(&unit, "g")   ? 30
                           : text_skip(&unit, "M") || text_skip(&unit, "m") ? 20
                                                                            : 0;
    uint64_t count = 0;
    const bool ok = shift && text_to_u64(digits, &count) && count && count < 1 << 20 &&
                    (!unit.size || text_is(unit, "B") || text_is(unit, "iB"));
    *bytes = count << shift;
    return ok ||
           error_set(err, ERR_INVALID, "--memory \"%s\" is not a size such as 512M or 4G", flag);
}

static bool apply_setting(void *settings, struct text name, struct text value, struct error *err) {
    return input_settings_apply(settings, name, value, err);
}

static bool judge_field(void *rules, struct text name, bool *is_field, struct error *err) {
    (void)err;
    *is_field = input_setting_field(rules, name) != INPUT_UNKNOWN;
    return true;
}

/* Here --ignore adds to the config's list. */
static bool apply_input_flags(struct click_job *job, struct error *err) {
    struct input_rules *rules = job->settings.rules = &job->format.rules;
    for (size_t i = 0; i < rules->ignored.count; i++)
        if (!list_push(&job->settings.ignored, rules->ignored.items[i], err)) return false;
    job->options.reads_partitions = job->input.partitions;
    return input_flags_each(&job->input, apply_setting, &job->settings, err) &&
           warn_of_folders(&job->input, job->options.files, judge_field, rules, err);
}

/* A directory of verdicts is empty until the first review. */
static bool find_verdicts(struct click_job *job, struct error *err) {
    const char *always = job->config.clicks.pipeline.rules.verdicts;
    if (always && !file_list_add(&job->verdict_files, always, err))
        return error_wrap(err, "rules.verdicts");
    for (const char **path = job->verdict_paths; *path; path++)
        if (!file_list_add(&job->verdict_files, *path, err)) return false;
    job->options.verdicts = job->verdict_files.paths.items;
    return true;
}

bool click_job_take_flags(struct click_job *job, char **args, const struct flag *flags,
                          struct error *err) {
    return flags_take_each(args, "--verdicts", job->verdict_paths, MOST_VERDICT_FLAGS, err) &&
           input_flags_take(&job->input, args, flags, err);
}

bool click_job_prepare(struct click_job *job, char **paths, struct error *err) {
    if (!*paths)
        return error_set(err, ERR_INVALID, "name a file of clicks, or - for standard input");
    const char *temporary = job->temporary_directory ? job->temporary_directory : getenv("TMPDIR");
    job->options = (struct rollup_options){.format = &job->format,
                                           .reports = job->options.reports,
                                           .range = {0, INT64_MAX},
                                           .temporary_directory =
                                               temporary && *temporary ? temporary : "/tmp"};
    if (!config_load(&job->config, job->config_path, err) ||
        !read_memory(job->memory ? job->memory : "256M", &job->options.memory_bytes, err))
        return false;
    job->config.rules.schema = &job->config.schema.schema;
    if (!file_list_add_all(&job->files, paths, err)) return false;
    if (job->files.repeated && !job->options.reports)
        complain("warning: %s comes twice, so its clicks with no id count twice",
                 job->files.repeated);
    job->options.files = job->files.paths.items;
    return true;
}

/* A rollup keeps within --memory, so if an allocation fails, that flag promised more than the
 * system gives. The file or the step in hand is not to blame. Returns false. */
static bool explain_memory(const struct click_job *job, struct error *err) {
    return err->code == ERR_NOMEM &&
           error_set(
               err, ERR_NOMEM,
               "out of memory: the system gives less than --memory %zuM needs; give a smaller "
               "--memory, so that more is spilled to disk, or raise the system's limit",
               job->options.memory_bytes >> 20);
}

bool click_job_write(struct click_job *job, rollup_sink *sink, void *context, struct error *err) {
    return rollup_write(job->rollup, sink, context, err) || explain_memory(job, err);
}

bool click_job_read(struct click_job *job, struct error *err) {
    struct config *config = &job->config;
    job->options.progress = progress_bar_start();
    if (!find_verdicts(job, err) ||
        !schema_wish_check(&config->schema, config->rules.schema, err) ||
        !config_click_format(config, &job->format, err) || !apply_input_flags(job, err) ||
        !rules_load(&config->clicks.pipeline.rules, config->rules.schema, &job->options.rules, err))
        return false;
    if (!rollup_open(&job->options, &job->rollup, err)) return explain_memory(job, err);
    job->label = rules_label(job->options.rules, rollup_summary(job->rollup)->verdict_hash);
    return true;
}

const char *click_job_rules(const struct click_job *job, const char *given) {
    return given ? given : *job->label.text ? job->label.text : NULL;
}

void report_remarks(const char *what, const struct remarks *remarks) {
    if (remarks->count) complain("%s: %" PRIu64, what, remarks->count);
    for (unsigned i = 0; i < remarks->example_count; i++)
        complain("  %s", remarks->examples[i].message);
}

static void print_warnings(const struct click_job *job, const struct rollup_summary *summary) {
    const struct column_defs *measures = &job->config.rules.schema->measures;
    for (unsigned m = BUILT_IN_MEASURES; m < measures->count; m++)
        if (measures->items[m].money == MONEY_YES &&
            (summary->given_measures & summary->lacked_measures) >> m & 1)
            complain("warning: some valid clicks have no %s, so they add nothing to it",
                     measures->items[m].name);
    if (summary->marked_ads)
        complain("warning: %" PRIu64 " clicks have a mark such as -- or n/a for their ad, and are "
                 "counted under that name",
                 summary->marked_ads);
    struct warnings warnings = {0};
    struct error failure;
    if (!rollup_warn(job->rollup, &warnings, &failure))
        complain("warning: some warnings are missing: %s", failure.message);
    for (enum warning_code code = 0; code < WARNING_CODES; code++)
        if (warnings.messages[code]) complain("warning: %s", warnings.messages[code]);
    warnings_free(&warnings);
}

static void report_reasons(const struct reason_counts *reasons) {
    struct reason_count *sorted = reason_counts_sort(reasons, &(struct error){0});
    for (size_t i = 0; sorted && i < reasons->counts.count; i++)
        complain("  %.*s: %" PRIu64, TEXT_SHOWN(sorted[i].name), sorted[i].clicks);
    free(sorted);
}

/* These are about all accounts' clicks, so an audit of one leaves them out. */
static void report_counting(const struct click_job *job, const struct rollup_summary *summary) {
    if (summary->outside) complain("outside the range: %" PRIu64, summary->outside);
    if (job->verdict_files.paths.count) complain("verdicts applied: %" PRIu64, summary->verdicts);
    report_remarks("verdicts on no click", &summary->idle_verdicts);
    report_remarks("duplicates", &summary->duplicates);
    report_remarks("clicks that name another owner", &summary->other_owners);
    if (job->options.is_final && summary->other_owners.count)
        complain(
            "warning: an ad has one owner in a run, so those clicks are billed to its first; if it "
            "was moved, recount the ranges before and after the move separately");
}

void click_job_report(const struct click_job *job) {
    const struct rollup_summary *summary = rollup_summary(job->rollup);
    progress_bar_stop();
    if (job->options.is_audit)
        complain("read %" PRIu64 " clicks", summary->read);
    else
        complain("read %" PRIu64 " clicks, and counted %" PRIu64 " valid and %" PRIu64 " invalid",
                 summary->read, summary->totals[MEASURE_VALID], summary->totals[MEASURE_INVALID]);
    if (!job->options.is_audit) report_reasons(&summary->reasons);
    if (summary->without_id)
        complain("clicks with no id, which all count: %" PRIu64, summary->without_id);
    for (unsigned i = 0; i < summary->unknown_fields.example_count; i++)
        complain("the field \"%s\" was passed over; --field can map it, and --config can declare "
                 "it as a measure or a dimension",
                 summary->unknown_fields.examples[i].message);
    if (!job->options.is_audit) report_counting(job, summary);
    report_remarks("skipped lines", &summary->skipped);
    print_warnings(job, summary);
}

void click_job_free(struct click_job *job) {
    progress_bar_stop();
    rollup_close(job->rollup);
    rules_release(job->options.rules);
    input_settings_free(&job->settings);
    file_list_free(&job->files);
    file_list_free(&job->verdict_files);
    config_free(&job->config);
}
