#include "ingest/clicks/rollup/reading.h"

#include "ingest/clicks/archive/archive_files.h"
#include "ingest/clicks/rollup/packed.h"
#include "ingest/clicks/rollup/report_rows.h"
#include "ingest/parse/settings.h"
#include "ingest/parse/splitter.h"
#include "ingest/read/input.h"
#include "ingest/read/partitions.h"
#include "storage/base/checksum.h"
#include "storage/base/fs/fs.h"

#include <inttypes.h>
#include <pthread.h>

enum { PART_BYTES = 1 << 20, LONGEST_LINE_BYTES = 16 << 20 };

struct source {
    const char *path;
    const struct click_format *format;
    struct input_rules rules; /* the format's, with what its folders set */
    struct input_settings settings;
    pthread_mutex_t lock;
    enum { UNOPENED, OPEN, CLOSED } state;
    struct input input;
    struct splitter splitter;
};

struct sources {
    struct source *items;
    unsigned count;
};

struct parser {
    struct worker *worker;
    struct part part;
    struct buffer body;
    struct judge judge;
    unsigned file; /* the number of the one that `body` is from */
    struct batch *rejects;
};

static void note_measures(struct worker *worker, const struct click *click, unsigned adds,
                          bool is_valid) {
    const struct span range = worker->rollup->options.range;
    if (click->time.seconds < range.from || click->time.seconds >= range.to) return;
    worker->summary.given_measures |= click->given_measures | adds;
    if (is_valid && adds & ADDS_CLICK)
        worker->summary.lacked_measures |= ~(click->given_measures | adds);
}

static bool spill_click(void *context, struct click *click, struct error *err) {
    struct parser *parser = context;
    struct worker *worker = parser->worker;
    if (worker->rollup->options.reports)
        return report_row_add(worker, click, parser->file, parser->rejects, err);
    const unsigned adds = worker->rollup->options.format->events.kinds[click->kind].adds;
    const struct text reason = judge_click(&parser->judge, click, &worker->summary.doubts);
    char packed[LONGEST_SPILLED],
        *end = pack_click(packed, click, reason, worker->rollup->options.format);
    if (rollup_limits_rate(worker->rollup)) {
        const uint64_t viewer = adds & ADDS_CLICK ? click_viewer(click) : 0;
        end = mempcpy(end, &viewer, sizeof viewer);
    }
    const unsigned partition =
        click->id.size ? partition_of_id(click->id) : worker->summary.read % MOST_PARTITIONS;
    worker->summary.read++;
    worker->summary.without_id += !click->id.size;
    worker->summary.without_account += !click->ids[ID_ACCOUNT].size;
    worker->summary.marked_ads += id_is_mark(click->ids[ID_AD]);
    note_measures(worker, click, adds, !reason.size);
    return spill_add(&worker->spills[BY_ID], partition, text_between(packed, end), err);
}

static bool drop_click(void *context, struct click *click, struct error *err) {
    (void)context, (void)click, (void)err;
    return true;
}

/* The caller frees `rejects`. Without a parser, the clicks go nowhere. */
static bool parse(const struct source *source, struct text body, struct parser *parser,
                  struct batch *rejects, struct error *err) {
    const struct click_format *format = source->format;
    const struct input_rules rules = source->rules;
    struct worker *worker = parser ? parser->worker : NULL;
    struct click_reader reader = {.format = format,
                                  .take = parser ? spill_click : drop_click,
                                  .context = parser,
                                  .signs = worker ? &worker->rollup->signs : NULL};
    struct recorder recorder;
    batch_init(rejects, format->rules.schema, TIER_MINUTE);
    click_recorder_init(&recorder, &reader, &rules, rejects);
    const bool ok = body_read(&recorder, body, NULL, err);
    if (worker) {
        worker->summary.varying_signs |= reader.varying_signs;
        worker->summary.subtotals += reader.subtotals;
        worker->summary.likely_subtotals += reader.likely_subtotals;
        worker->summary.has_repeated_header |= recorder.has_repeated_header;
    }
    for (size_t i = 0; worker && !rules.is_standard_form && i < recorder.ignored.texts.count; i++) {
        const struct text name = recorder.ignored.texts.items[i];
        remarks_add(&worker->summary.unknown_fields, 0, checksum(name, 0), "%.*s",
                    TEXT_SHOWN(name));
    }
    recorder_free(&recorder);
    return ok;
}

static bool judge_header(void *source, struct text lines, struct error *err) {
    struct batch rejects;
    const bool ok = parse(source, lines, NULL, &rejects, err);
    batch_free(&rejects);
    return ok;
}

static void close_source(struct source *source) {
    if (source->state == OPEN) input_close(&source->input);
    if (source->state == OPEN) splitter_free(&source->splitter);
    source->state = CLOSED;
}

static void note_skipped(struct worker *worker, const struct source *source, unsigned number,
                         uint64_t line, const char *code, const char *message) {
    remarks_add(&worker->summary.skipped, 1, (uint64_t)number << 40 | line,
                "%s:%" PRIu64 ": %s: %s", input_name(source->path), line, code,
                message ? message : "");
}

static bool skip_long_line(struct worker *worker, struct source *source, unsigned number,
                           struct error *err) {
    const uint64_t line = source->splitter.place.lines_before + 1;
    if (!splitter_skip_line(&source->splitter))
        return error_set(err, ERR_BAD_BODY,
                         "the element after line %" PRIu64 " is longer than 16 MiB", line);
    note_skipped(worker, source, number, line, "malformed", "the line is longer than 16 MiB");
    return true;
}

/* Leaves the body empty once the source has no more. The caller holds its lock. */
static bool take_body(struct parser *parser, struct source *source, unsigned number,
                      struct error *err) {
    struct splitter *splitter = &source->splitter;
    struct part *part = &parser->part;
    if (source->state == UNOPENED) {
        source->state = OPEN;
        *splitter = (struct splitter){
            .judge = judge_header, .context = source, .has_no_header = source->rules.columns.data};
        if (!input_open(&source->input, source->path, parser->worker->rollup->options.progress,
                        err))
            return false;
        source->input.decoder.encoding = source->rules.encoding;
    }
    parser->body.size = 0;
    for (size_t most = PART_BYTES; source->state == OPEN && !parser->body.size;) {
        enum cut cut;
        if (!input_read(&source->input, &splitter->pending, most, &cut, err) ||
            !splitter_take(splitter, most, cut, part, err))
            return false;
        if (part->bytes.size) {
            buffer_add_text(&parser->body, part->opening);
            buffer_add_text(&parser->body, part->rows);
            buffer_add_text(&parser->body, part->closing);
            if (!buffer_check(&parser->body, err)) return false;
        } else if (splitter->pending.size >= most) {
            if (most < LONGEST_LINE_BYTES)
                most *= 2;
            else if (!skip_long_line(parser->worker, source, number, err))
                return false;
        } else if (cut == CUT_AT_END) {
            if (!splitter_check_end(splitter, err)) return false;
            close_source(source);
        }
    }
    return true;
}

static bool parse_body(struct parser *parser, const struct source *source, unsigned number,
                       struct error *err) {
    struct batch batch;
    parser->file = number;
    parser->rejects = &batch;
    const bool ok = parse(source, buffer_text(&parser->body), parser, &batch, err);
    /* The splitter may have let go of the header that `opening` lay in. */
    parser->part.opening.data = buffer_text(&parser->body).data;
    batch_sort_rejects(&batch);
    const size_t shown = min_u64(batch.rejects.count, MOST_EXAMPLES);
    for (const struct reject *reject = batch.rejects.items;
         shown && reject < batch.rejects.items + shown; reject++)
        note_skipped(parser->worker, source, number,
                     part_file_line(&parser->part, reject->source.line),
                     reject_code_name(reject->code), reject->message);
    parser->worker->summary.skipped.count += batch.rejected - shown;
    batch_free(&batch);
    return ok;
}

static bool drain(struct parser *parser, const struct sources *sources, unsigned number,
                  struct error *err) {
    struct source *source = &sources->items[number];
    bool ok = true;
    while (ok && !workers_must_stop(parser->worker->rollup)) {
        pthread_mutex_lock(&source->lock);
        ok = take_body(parser, source, number, err);
        if (!ok) close_source(source);
        pthread_mutex_unlock(&source->lock);
        if (ok && !parser->body.size) break;
        ok = ok && parse_body(parser, source, number, err);
    }
    return ok || error_wrap(err, "%s", input_name(source->path));
}

static bool read_sources(struct worker *worker, void *context, struct error *err) {
    const struct sources *sources = context;
    struct parser parser = {.worker = worker};
    bool ok = judge_use(&parser.judge, worker->rollup->options.rules, err);
    for (unsigned number; ok && workers_take_task(worker->rollup, sources->count, &number);)
        ok = drain(&parser, sources, number, err);
    for (unsigned number = 0; ok && number < sources->count; number++)
        ok = drain(&parser, sources, number, err);
    part_free(&parser.part);
    buffer_free(&parser.body);
    judge_free(&parser.judge);
    return ok && spill_finish(&worker->spills[BY_ID], err);
}

static bool set_from_folders(struct source *source, struct error *err) {
    struct partition_walk walk = {.rest = text_of(source->path)};
    bool ok = true;
    while (ok && partition_next(&walk))
        if (input_setting_field(&source->rules, walk.name) != INPUT_UNKNOWN)
            ok = input_settings_apply(&source->settings,
                                      text_of(path_format("set.%.*s", TEXT_SHOWN(walk.name)).text),
                                      walk.value, err);
    buffer_free(&walk.room);
    return ok;
}

/* A file of a server's archive is in the standard form, whatever the flags say of the others. */
static bool init_source(struct source *source, const char *path,
                        const struct rollup_options *options, struct error *err) {
    *source = (struct source){.path = path,
                              .format = options->format,
                              .rules = options->format->rules,
                              .settings.rules = &source->rules,
                              .lock = PTHREAD_MUTEX_INITIALIZER};
    source->rules.is_standard_form = archive_file_arrival(text_of(basename(path))) != 0;
    if (source->rules.is_standard_form) {
        source->rules.encoding = NULL;
        source->rules.decimal_mark = 0;
    }
    return !options->reads_partitions || set_from_folders(source, err);
}

bool read_clicks(struct rollup *rollup, struct error *err) {
    struct sources sources = {0};
    while (rollup->options.files[sources.count]) sources.count++;
    sources.items = allocate(sources.count, sizeof *sources.items, err);
    if (!sources.items) return false;
    bool ok = true;
    for (unsigned i = 0; ok && i < sources.count; i++)
        ok = init_source(&sources.items[i], rollup->options.files[i], &rollup->options, err);
    progress_begin(rollup->options.progress, "reading", input_total_bytes(rollup->options.files),
                   true);
    ok = ok && workers_run(rollup, read_sources, &sources, err);
    for (unsigned i = 0; i < sources.count; i++) {
        close_source(&sources.items[i]);
        input_settings_free(&sources.items[i].settings);
    }
    free(sources.items);
    return ok;
}
