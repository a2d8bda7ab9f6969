#include "tools/clickroll/client/click_job.h"

#include "tools/clickroll/print/progress_bar.h"

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <sys/stat.h>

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

static bool apply_input_flags(const struct input_flags *flags, struct input_rules *rules,
                              struct error *err) {
    for (struct text rest = flags->ignore ? text_of(flags->ignore) : (struct text){0}; rest.data;)
        if (!list_push(&rules->ignored, text_split(&rest, ','), err)) return false;
    return (!flags->input_tz || zone_find(text_of(flags->input_tz), &rules->times.zone, err)) &&
           (!flags->date_order ||
            date_order_parse(text_of(flags->date_order), &rules->times.date_order, err));
}

static bool add_file(struct file_list *files, const char *path, struct error *err) {
    if (!list_reserve(files, 2, err)) return false;
    char **next = &files->items[files->count++];
    next[0] = strdup(path);
    next[1] = NULL;
    return next[0] || error_nomem(err);
}

static void free_files(struct file_list *files) {
    for (size_t i = 0; i < files->count; i++) free(files->items[i]);
    free(files->items);
}

static bool warn_if_seen(struct interner *identities, const FTSENT *file, struct error *err) {
    const uint64_t identity[] = {file->fts_statp->st_dev, file->fts_statp->st_ino};
    const size_t known = identities->texts.count;
    uint32_t number;
    if (!interner_add(identities, (struct text){(const char *)identity, sizeof identity}, &number,
                      err))
        return false;
    if (number < known)
        complain("warning: %s comes twice, so its clicks with no id count twice", file->fts_path);
    return true;
}

static int compare_names(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* As in Flink and Spark, a name that starts with . or _ is unfinished, or no data. `identities` is
 * NULL if a file may come twice. */
static bool add_files_under(struct file_list *files, struct interner *identities, const char *path,
                            struct error *err) {
    if (strcmp(path, "-") == 0) return add_file(files, path, err);
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
    if (!walk) return error_errno(err, errno, "%s", path);

    bool ok = true;
    for (FTSENT *entry; ok && (entry = fts_read(walk));) {
        if (entry->fts_level > 0 && (entry->fts_name[0] == '.' || entry->fts_name[0] == '_'))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
                 entry->fts_info == FTS_NS)
            ok = error_errno(err, entry->fts_errno, "%s", entry->fts_path);
        else if (entry->fts_info != FTS_D && entry->fts_info != FTS_DP && entry->fts_info != FTS_DC)
            ok = (!identities || warn_if_seen(identities, entry, err)) &&
                 add_file(files, entry->fts_path, err);
    }
    fts_close(walk);
    return ok;
}

/* A directory of verdicts is empty until the first review. */
static bool find_verdicts(struct click_job *job, struct error *err) {
    const char *always = job->config.verdict_directory;
    if (always && !add_files_under(&job->verdict_files, NULL, always, err))
        return error_wrap(err, "rules.verdicts");
    for (const char **path = job->verdict_paths; *path; path++)
        if (!add_files_under(&job->verdict_files, NULL, *path, err)) return false;
    job->options.verdicts = job->verdict_files.items;
    return true;
}

bool click_job_take_flags(struct click_job *job, char **args, const struct flag *flags,
                          struct error *err) {
    return flags_take_each(args, "--verdicts", job->verdict_paths, MOST_VERDICT_FLAGS, err) &&
           flags_take(args, flags, err);
}

bool click_job_prepare(struct click_job *job, char **paths, struct error *err) {
    if (!*paths)
        return error_set(err, ERR_INVALID, "name a file of clicks, or - for standard input");
    const char *temporary = job->temporary_directory ? job->temporary_directory : getenv("TMPDIR");
    struct input_rules *rules = &job->config.rules;
    job->options = (struct rollup_options){.rules = rules,

                                           .range = {0, INT64_MAX},
                                           .temporary_directory =
                                               temporary && *temporary ? temporary : "/tmp"};
    if (!config_load(&job->config, job->config_path, err) ||
        !read_memory(job->memory ? job->memory : "256M", &job->options.memory_bytes, err))
        return false;
    rules->schema = &job->config.schema.schema;
    rules->reads_clicks = true;
    rules->strict = false;
    for (; *paths; paths++) {
        const size_t before = job->files.count;
        if (!add_files_under(&job->files, &job->identities, *paths, err)) return false;
        if (job->files.count == before)
            return error_set(err, ERR_NOT_FOUND, "%s holds no files", *paths);
    }
    job->options.files = job->files.items;
    return true;
}

bool click_job_read(struct click_job *job, struct error *err) {
    job->options.progress = progress_bar_start();
    return find_verdicts(job, err) && apply_input_flags(&job->input, &job->config.rules, err) &&
           schema_wish_check(&job->config.schema, job->config.rules.schema, err) &&
           rollup_open(&job->options, &job->rollup, err);
}

static void report_remarks(const char *what, const struct remarks *remarks) {
    if (remarks->count) complain("%s: %" PRIu64, what, remarks->count);
    for (unsigned i = 0; i < remarks->example_count; i++)
        complain("  %s", remarks->examples[i].message);
}

static void warn_of_amounts(const struct column_defs *measures,
                            const struct rollup_summary *summary) {
    for (unsigned m = BUILT_IN_MEASURES; m < measures->count; m++) {
        const struct column_def *def = &measures->items[m];
        if (def->money == MONEY_YES &&
            (summary->given_measures & summary->lacked_measures) >> m & 1)
            complain("warning: some valid clicks have no %s, so they add nothing to it", def->name);
        if (def->money == MONEY_UNSAID && summary->from_invalid[m])
            complain(
                "warning: invalid clicks added %s to %s. If it is billed, give it \"money\":true in the "
                "config's measures; \"money\":false says that this is meant",
                amount_text(summary->from_invalid[m], def->decimals).text, def->name);
    }
}

/* These are about all accounts' clicks, so an audit of one leaves them out. */
static void report_counting(const struct click_job *job, const struct rollup_summary *summary) {
    if (summary->outside) complain("outside the range: %" PRIu64, summary->outside);
    if (job->verdict_files.count) complain("verdicts applied: %" PRIu64, summary->verdicts);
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
    if (summary->without_id)
        complain("clicks with no id, which all count: %" PRIu64, summary->without_id);
    for (unsigned i = 0; i < summary->unknown_fields.example_count; i++)
        complain("the field \"%s\" was passed over; the config's fields can map it",
                 summary->unknown_fields.examples[i].message);
    if (!job->options.is_audit) report_counting(job, summary);
    report_remarks("skipped lines", &summary->skipped);
    warn_of_amounts(&job->config.rules.schema->measures, summary);
}

void click_job_free(struct click_job *job) {
    progress_bar_stop();
    rollup_close(job->rollup);
    free_files(&job->files);
    free_files(&job->verdict_files);
    interner_free(&job->identities);
    config_free(&job->config);
}
