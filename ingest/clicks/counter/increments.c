#include "ingest/clicks/counter/increments.h"

#include "ingest/clicks/counter/history.h"
#include "storage/base/log.h"

/* The stream takes no value from before its dimension's `since`. */
static bool add_row(struct batch *batch, const struct click *click, struct total *total,
                    struct error *err) {
    for (enum id_kind kind = 0; kind < ID_KINDS; kind++)
        if (click->ids[kind].size &&
            !id_from_text(click->ids[kind], &batch->texts, &total->ids.ids[kind], err))
            return false;
    for (unsigned d = 0; d < batch->schema->dimensions.count; d++) {
        const bool is_early = total->start < batch->schema->dimensions.items[d].since;
        if (!interner_add(&batch->values[d], is_early ? TEXT("") : click->values[d],
                          &total->codes[d], err))
            return false;
    }
    return batch_add(batch, total, err);
}

static void note_click(struct increments *increments, struct text reason, const uint64_t *amounts) {
    increments->valid += amounts[MEASURE_VALID];
    if (!reason.size) return;
    increments->invalid[reason_named(reason)]++;
    for (unsigned m = BUILT_IN_MEASURES; m < increments->batch.schema->measures.count; m++)
        increments->from_invalid[m] = sum_add(increments->from_invalid[m], amounts[m]);
}

static bool count_click(void *context, struct click *click, struct error *err) {
    struct increments *increments = context;
    struct total total = {.source = click->source,
                          .start = round_down(click->time.seconds, MINUTE_SECONDS)};
    if (total.start < increments->floor) {
        increments->below_floor++;
        return true;
    }
    struct text reason = judge_click(increments->judge, click, &increments->doubts);
    if (!reason.size && increments->is_over_rate) reason = reason_name(REASON_RATE);
    if (increments->judge->rules->dimension >= 0)
        click->values[increments->judge->rules->dimension] = reason;

    const struct schema *schema = increments->batch.schema;
    for (unsigned m = BUILT_IN_MEASURES; m < schema->measures.count; m++)
        total.measures[m] = click->measures[m];
    if (!event_amounts(&increments->clicks.format->events.kinds[click->kind], !reason.size, schema,
                       total.measures))
        return true;
    note_click(increments, reason, total.measures);
    return add_row(&increments->batch, click, &total, err);
}

void increments_init(struct increments *increments, const struct click_format *format,
                     struct judge *judge, int64_t floor) {
    *increments = (struct increments){
        .judge = judge,
        .floor = floor,
        .clicks = {.format = format, .take = count_click, .context = increments}};
    batch_init(&increments->batch, format->rules.schema, TIER_MINUTE);
    increments->batch.kind = BATCH_INCREMENTS;
    increments->batch.origin = "the counter";
    click_recorder_init(&increments->recorder, &increments->clicks, &format->rules,
                        &increments->batch);
    increments->objects.recorder = &increments->recorder;
}

void increments_free(struct increments *increments) {
    object_reader_finish(&increments->objects, &(struct error){0});
    recorder_free(&increments->recorder);
    batch_free(&increments->batch);
}

/* The collector wrote the line, so it is rejected only if the config has changed since. */
static bool add_line(struct increments *increments, struct text line, struct error *err) {
    struct object_reader *objects = &increments->objects;
    const struct row_source source = row_source(line, 1);
    object_reader_start(objects, line);
    const bool is_whole = json_take(&objects->json, '{') && object_read(objects);
    if (objects->json.out_of_memory) return error_nomem(err);
    if (is_whole) return recorder_add(&increments->recorder, &objects->record, source, err);
    batch_reject(&increments->batch, source, REJECT_MALFORMED,
                 "the click log has a line that is not a JSON object");
    return true;
}

bool increments_add(struct increments *increments, struct text record, struct text *decisions,
                    struct error *err) {
    for (struct click_entry entry; entry_next(&record, &entry);
         *decisions = text_after(*decisions, 1)) {
        increments->last_arrival = max_i64(increments->last_arrival, entry.arrival);
        increments->is_over_rate = decisions->data[0] == DECIDED_OVER_RATE;
        if (decisions->data[0] == DECIDED_REPEAT)
            increments->repeats++;
        else if (!add_line(increments, entry.line, err))
            return false;
    }
    return true;
}

bool increments_append(struct increments *increments, struct increments *more, struct error *err) {
    increments->last_arrival = max_i64(increments->last_arrival, more->last_arrival);
    increments->valid += more->valid;
    increments->repeats += more->repeats;
    increments->below_floor += more->below_floor;
    for (enum reason reason = 0; reason < REASONS; reason++)
        increments->invalid[reason] += more->invalid[reason];
    for (unsigned m = 0; m < MOST_MEASURES; m++)
        increments->from_invalid[m] = sum_add(increments->from_invalid[m], more->from_invalid[m]);
    rule_doubts_add(&increments->doubts, &more->doubts);
    return batch_append(&increments->batch, &more->batch, 0, err);
}

void increments_report(const struct increments *increments, struct click_counts *counts) {
    counts->valid += increments->valid;
    for (enum reason reason = 0; reason < REASONS; reason++)
        counts->invalid[reason] += increments->invalid[reason];
    counts->repeats += increments->repeats;
    const uint64_t other_owners = increments->batch.other_owners;
    if (other_owners && !atomic_fetch_add(&counts->other_owners, other_owners))
        log_event(
            LOG_WARNING,
            "some clicks name another owner than their ad has, and count under the ad's. That is none, if its first click named none. To change it, use PUT /v1/ads/{ad}/owner");
    counts->below_floor += increments->below_floor;

    struct warnings warnings = {0};
    struct error ignored;
    warn_of_rule_doubts(&increments->doubts, &warnings, &ignored);
    warn_of_invalid_amounts(increments->batch.schema, increments->from_invalid, &warnings,
                            &ignored);
    if (increments->below_floor) warn_of_floor(increments->floor, &warnings, &ignored);
    click_counts_note_warnings(counts, &warnings);
    warnings_free(&warnings);
}
