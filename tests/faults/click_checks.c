/* Holds a node against its model. The archive says which of the savings in doubt were kept, and
 * everything else must agree with that. */
#include "ingest/clicks/archive/upkeep.h"
#include "query/engine.h"
#include "storage/base/time/clock.h"
#include "tests/faults/click_node.h"

#include <inttypes.h>

#define mismatch(err, ...) error_set(err, ERR_MISMATCH, __VA_ARGS__)

static bool is_erased(const struct click_model *model, unsigned ad) {
    for (enum erasure erasure = 0; erasure < ERASURES; erasure++)
        if (model->erasures[erasure] == DONE && erasure_takes(erasure, ad)) return true;
    return false;
}

static bool settle_erasures(struct click_node *node, struct click_model *model, struct error *err) {
    for (enum erasure erasure = 0; erasure < ERASURES; erasure++) {
        const unsigned ad = erasure == OF_FIRST_ACCOUNT ? 0 : 2;
        const enum outcome found =
            click_is_erased(store_catalog(node->store), text_of(click_account_name(ad)),
                            text_of(click_ad_name(ad)), false)
                ? DONE
                : NOT_DONE;
        if (model->erasures[erasure] != IN_DOUBT && model->erasures[erasure] != found)
            return mismatch(err, "erasure %d is %s", erasure, found ? "made up" : "undone");
        model->erasures[erasure] = found;
    }
    return true;
}

struct census {
    const struct click_model *model;
    struct fs *fs;
    unsigned copies[MOST_CLICKS];
};

/* What follows `name` in the start of a line, before its padding; "" if it isn't there. */
static const char *after_name(struct text line, const char *name) {
    const char *found = memmem(line.data, line.size < 300 ? line.size : 300, name, strlen(name));
    return found ? found + strlen(name) : "";
}

static bool note_line(struct census *census, const struct archived_file *file, struct text line,
                      struct error *err) {
    const char *digits = after_name(line, "\"n\":");
    const unsigned long n = strtoul(digits, NULL, 10);
    if (!*digits || n >= census->model->click_count || line.data[line.size - 1] != '}')
        return mismatch(err, "%s has the line %.*s", file->path, TEXT_SHOWN(line));
    census->copies[n]++;

    const struct sent_click click = census->model->clicks[n];
    const struct instant_text start = instant_utc(click_minute_start(click.minute));
    if (!strstr(file->path, path_format("/%.10s/%.2s/", start.text, start.text + 11).text))
        return mismatch(err, "%s has a click of %s", file->path, start.text);

    /* Shortening goes by a file's first arrival. */
    const char *host = after_name(line, "\"ip\":\"198.51.100.");
    const bool is_due = file->arrival <= clock_now() - SHORTEN_SECONDS;
    if (file->arrival > census->model->savings[click.saving].arrival ||
        *host != (is_due ? '0' : '1' + click.viewer) || !*after_name(line, "\"viewer\":"))
        return mismatch(err, "%s, which is %s to be shortened, has %.*s", file->path,
                        is_due ? "due" : "not due", TEXT_SHOWN(line));
    return true;
}

static bool note_file(void *context, const struct archived_file *file, struct error *err) {
    struct census *census = context;
    if (!file->is_data) return mismatch(err, "the draft %s is left", file->path);
    struct buffer lines = {0};
    bool ok = archive_file_read(census->fs, file->path, &lines, err);
    for (struct text rest = buffer_text(&lines); ok && rest.size;)
        ok = note_line(census, file, text_split(&rest, '\n'), err);
    buffer_free(&lines);
    return ok;
}

static bool check_archive(struct click_node *node, struct click_model *model, struct error *err) {
    const struct archive_root *root = &pipeline_archive(node->pipeline)->root;
    struct census census = {.model = model, .fs = root->fs};
    for (int64_t day = 0; day < CLICK_DAYS; day++)
        if (!archive_visit_day(root, FIRST_CLICK_DAY / DAY_SECONDS + day, note_file, &census, err))
            return false;
    for (unsigned n = 0; n < model->click_count; n++) {
        const struct sent_click click = model->clicks[n];
        struct sent_saving *saving = &model->savings[click.saving];
        if (saving->outcome == IN_DOUBT) saving->outcome = census.copies[n] ? DONE : NOT_DONE;
        const unsigned wanted = saving->outcome == DONE && !is_erased(model, click.ad);
        if (census.copies[n] != wanted)
            return mismatch(err, "click %u, of saving %u, is in the archive %u times and not %u", n,
                            click.saving, census.copies[n], wanted);
    }
    return true;
}

static bool is_ad(struct id id, unsigned ad) {
    _Alignas(2) uint8_t room[2 + LONGEST_VALUE];
    return id_compare(id, id_in_room(text_of(click_ad_name(ad)), room)) == 0;
}

static bool tabulate(const struct sums *sums, click_counts_table counts, struct error *err) {
    for (size_t row = 0; row < sums->rows.count; row++) {
        const int64_t start = sums->buckets.edges[sums->rows.key[0][row]];
        unsigned ad = 0, minute = 0;
        while (ad < CLICK_ADS && !is_ad(sums_label(sums, 0, row).id, ad)) ad++;
        while (minute < CLICK_MINUTES && click_minute_start(minute) != start) minute++;
        if (ad == CLICK_ADS || minute == CLICK_MINUTES)
            return mismatch(err, "the store has a stray row at %" PRId64, start);
        for (unsigned m = 0; m < BUILT_IN_MEASURES; m++)
            counts[ad][minute][m] += sums->rows.measure[m][row];
    }
    return true;
}

static bool read_counts(struct store *store, click_counts_table counts, struct error *err) {
    struct engine engine;
    engine_init(&engine, store, NULL, (struct query_limits){50000, 50000, 600000});
    struct snapshot *snapshot = store_snapshot(store);
    const struct session session = {
        .engine = &engine, .snapshot = snapshot, .began_ms = clock_steady_ms()};
    const struct query_spec spec = {
        .time = {.range = {click_minute_start(0),
                           click_minute_start(CLICK_MINUTES - 1) + MINUTE_SECONDS},
                 .zone = zone_utc(),
                 .granularity = BY_MINUTE},
        .group_count = 1,
        .groups = {ID_AD},
        .source.kind = SOURCE_STREAM};
    struct sums sums = {0};
    const bool ok = session_answer(&session, &spec, &sums, err) && tabulate(&sums, counts, err);
    sums_free(&sums);
    snapshot_release(snapshot);
    return ok;
}

static bool check_counts(struct click_node *node, const struct click_model *model,
                         struct error *err) {
    click_counts_table wanted, found = {0};
    click_model_count(model, wanted);
    if (!read_counts(node->store, found, err)) return false;
    for (unsigned ad = 0; ad < CLICK_ADS; ad++) {
        if (is_erased(model, ad)) memset(wanted[ad], 0, sizeof *wanted);
        for (unsigned minute = 0; minute < CLICK_MINUTES; minute++) {
            const uint64_t *has = found[ad][minute], *wants = wanted[ad][minute];
            if (has[0] != wants[0] || has[1] != wants[1])
                return mismatch(err,
                                "ad %u has %" PRIu64 " valid and %" PRIu64
                                " invalid in minute %u, and not %" PRIu64 " and %" PRIu64,
                                ad, has[0], has[1], minute, wants[0], wants[1]);
        }
    }
    return true;
}

static bool check_checkpoints(struct click_node *node, const struct click_model *model,
                              struct error *err) {
    int wanted = -1;
    for (unsigned i = 0; i < model->saving_count; i++)
        if (model->savings[i].outcome == DONE && model->savings[i].has_trailer) wanted = (int)i;
    struct buffer checkpoints = {0};
    const bool ok = click_log_checkpoints(pipeline_log(node->pipeline), &checkpoints, err);
    const int found = checkpoints.size ? (uint8_t)checkpoints.data[0] : -1;
    buffer_free(&checkpoints);
    return ok && (found == wanted ||
                  mismatch(err, "the checkpoints are of saving %d, and not %d", found, wanted));
}

static bool check_log_is_empty(struct click_node *node, struct error *err) {
    struct click_log *log = pipeline_log(node->pipeline);
    const struct log_extent extent = click_log_extent(log, (struct log_place){0});
    if (extent.first_file != extent.open_file) return mismatch(err, "the log has closed files");
    struct log_reader reader;
    struct buffer record = {0};
    bool ok = log_reader_open(&reader, log, (struct log_place){.file = extent.first_file}, err);
    while (ok && log_reader_has_more(&reader))
        ok = log_reader_next(&reader, &record, err) &&
             (!entry_next(&(struct text){record.data, record.size}, &(struct click_entry){0}) ||
              mismatch(err, "the log still has a click"));
    log_reader_close(&reader);
    buffer_free(&record);
    return ok;
}

struct search {
    const struct click_model *model;
    unsigned log_files;
    struct error fault;
};

static void search_file(void *context, const char *path, struct text bytes) {
    struct search *search = context;
    const char *const erased[ERASURES] = {click_account_name(0), click_ad_name(2)};
    if (strstr(path, "/clicks/log-") && !strstr(path, ".new") && search->log_files++)
        error_format(&search->fault, ERR_MISMATCH, "%s is a second file of the log", path);
    for (enum erasure erasure = 0; erasure < ERASURES; erasure++)
        if (search->model->erasures[erasure] == DONE &&
            memmem(bytes.data, bytes.size, erased[erasure], strlen(erased[erasure])))
            error_format(&search->fault, ERR_MISMATCH, "%s has an erased id", path);
}

static bool check_files(struct click_node *node, const struct click_model *model,
                        struct error *err) {
    struct search search = {.model = model};
    disk_each_file(node->disk, node->directory, search_file, &search);
    *err = search.fault;
    return search.fault.code == ERR_NONE;
}

static bool check_once(struct click_node *node, struct click_model *model, struct error *err) {
    return pipeline_flush(node->pipeline, err) && pipeline_keep_up(node->pipeline, err) &&
           settle_erasures(node, model, err) && check_archive(node, model, err) &&
           check_counts(node, model, err) && check_checkpoints(node, model, err) &&
           check_log_is_empty(node, err) && check_files(node, model, err);
}

bool click_node_check(struct click_node *node, struct click_model *model, struct error *err) {
    click_world_set_clock(model);
    if (!check_once(node, model, err)) return false;
    return (click_node_take(node, SAVE_EVERY_ID, model, model->click_count, err) &&
            check_once(node, model, err)) ||
           error_wrap(err, "after every id was sent again");
}
