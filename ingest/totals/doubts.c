#include "ingest/totals/doubts.h"

#include "ingest/totals/collision.h"
#include "storage/base/log.h"
#include "storage/snapshot/run_spec.h"

#include <inttypes.h>
#include <stdatomic.h>

/* An end that can't be read says nothing. */
static bool is_long_window(const struct recorder *recorder, int64_t start, const struct cell *end) {
    struct instant instant;
    struct error ignored;
    const int64_t window_end =
        recorder->run ? run_window_at(recorder->run, start).to : start + MINUTE_SECONDS;
    return instant_parse(text_trim(end->text), recorder->times, &instant, &ignored) &&
           instant.seconds > window_end;
}

bool doubts_note(struct recorder *recorder, const struct record *record, const struct total *total,
                 bool has_mark, struct error *err) {
    struct batch *batch = recorder->batch;
    const struct cell *end = record_cell(record, INPUT_END);
    if (has_mark && !batch->placeholder.text) batch->placeholder = total->source;
    if (end && !batch->long_window.text && is_long_window(recorder, total->start, end))
        batch->long_window = total->source;
    const uint64_t fingerprint = ignored_fingerprint(recorder);
    return !fingerprint ||
           batch_set_ignored_fingerprints(batch, batch->rows.count - 1, fingerprint, err);
}

/* `other` is 0 for just one line. */
static const char *name_lines(const struct batch *batch, uint32_t line, uint32_t other,
                              struct buffer *out) {
    out->size = 0;
    buffer_add_string(out, batch->source ? "" : other ? "lines " : "line ");
    for (int i = 0; i < 1 + (other != 0); i++) {
        buffer_add_string(out, i ? " and " : "");
        if (batch->source)
            batch->source->describe(batch->source, i ? other : line, out);
        else
            buffer_add_decimal(out, i ? other : line);
    }
    return buffer_string(out);
}

static bool warn_of_collision(const struct recorder *recorder, struct buffer *lines,
                              struct warnings *warnings, struct error *err) {
    struct batch *batch = recorder->batch;
    struct collision collision;
    if (!collision_find(recorder, &collision, err)) return false;
    batch->has_collision = collision.is_found;
    const struct column_def *measure = &batch->schema->measures.items[collision.measure];
    return !collision.is_found ||
           warnings_add(
               warnings, WARN_COLLISION, err,
               "%s share a key, and differ in \"%s\", which isn't kept. Of such rows only "
               "the largest counts, so the total is %s %s too low if that field tells them "
               "apart. Make it a dimension, or load a report with clickroll import, which "
               "adds them up",
               name_lines(batch, collision.lines[0], collision.lines[1], lines), collision.field,
               amount_text(collision.at_stake, measure->decimals).text,
               collision.measure != MEASURE_VALID ? measure->name
               : collision.at_stake == 1          ? "click"
                                                  : "clicks");
}

bool doubts_warn(const struct recorder *recorder, struct warnings *warnings, struct error *err) {
    const struct batch *batch = recorder->batch;
    struct buffer lines = {0};
    const bool ok =
        warn_of_collision(recorder, &lines, warnings, err) &&
        (!batch->long_window.text ||
         warnings_add(warnings, WARN_LONG_WINDOW, err,
                      "%s ends more than one window after its start, and is stored as that window "
                      "alone. Sliding windows count a click several times, so the figures may be "
                      "too high; send windows that don't overlap",
                      name_lines(batch, batch->long_window.line, 0, &lines))) &&
        (!batch->placeholder.text ||
         warnings_add(
             warnings, WARN_PLACEHOLDER, err,
             "%s has a mark such as --, n/a or Total for an id. If it is a subtotal, its clicks "
             "count twice; take such rows out, or use clickroll import --skip-subtotals",
             name_lines(batch, batch->placeholder.line, 0, &lines)));
    buffer_free(&lines);
    return ok;
}

static _Atomic uint64_t counts[WARNING_CODES];

void doubts_report(const struct warnings *warnings) {
    for (enum warning_code code = 0; code < WARNING_CODES; code++)
        if (warnings->messages[code] && !counts[code]++)
            log_event(LOG_WARNING, "rows: %s (%s)", warnings->messages[code],
                      warning_code_name(code));
}

uint64_t doubts_count(enum warning_code code) { return counts[code]; }
