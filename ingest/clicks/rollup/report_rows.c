#include "ingest/clicks/rollup/report_rows.h"

#include "ingest/clicks/rollup/packed.h"
#include "ingest/clicks/rollup/survivor.h"

void report_times_add(struct report_times *all, const struct report_times *some) {
    if (!some->first) return;
    all->first = all->first ? min_i64(all->first, some->first) : some->first;
    all->last = max_i64(all->last, some->last);
    all->has_dates |= some->has_dates;
    all->has_times_of_day |= some->has_times_of_day;
    all->has_parts_of_hours |= some->has_parts_of_hours;
    all->longest = max_i64(all->longest, some->longest);
    all->has_long_rows |= some->has_long_rows;
}

/* The start of the row's window, so that two spellings of one time give the same bytes. */
static int64_t start_of(struct instant time, const struct zone *zone) {
    return time.is_date ? zone_midnight(zone, time.day) : round_down(time.seconds, MINUTE_SECONDS);
}

/* A row with no end that can be read ends where it starts. */
static int64_t end_of(const struct rollup_options *options, const struct click *row,
                      int64_t start) {
    const struct cell *cell = record_cell(row->record, INPUT_END);
    struct time_style style = options->format->rules.times;
    style.is_in_row = true;
    struct instant end;
    struct error ignored;
    return cell && instant_parse(text_trim(cell->text), style, &end, &ignored)
               ? start_of(end, options->reports->zone)
               : start;
}

/* A date for an end may be the row's last day, or the first day that it leaves out. */
static void note_time(struct worker *worker, const struct click *row, int64_t start) {
    const struct rollup_options *options = &worker->rollup->options;
    const struct zone *zone = options->reports->zone;
    const bool is_date = row->time.is_date;
    const int64_t end = end_of(options, row, start);
    const struct report_times times = {
        .first = start,
        .last = start,
        .has_dates = is_date,
        .has_times_of_day = !is_date && zone_day_start(zone, start, 0) != start,
        .has_parts_of_hours = start % HOUR_SECONDS != 0,
        .longest = is_date ? 0 : end - start,
        .has_long_rows = end > start && end > zone_day_start(zone, start, 1)};
    report_times_add(&worker->summary.times, &times);
}

/* An empty cell shows that the file has the column, just as a full one does. */
static void note_columns(atomic_uint *found, const struct record *record) {
    const unsigned bits = record->present | record->nulls;
    if (bits & ~*found) *found |= bits;
}

static bool check_start(const struct report_options *options, const struct click *row,
                        int64_t start, struct batch *rejects) {
    const char *fault = start < EARLIEST_START                        ? "before 2000-01-01"
                        : start > options->now + LONGEST_LEAD_SECONDS ? "in the future"
                                                                      : NULL;
    if (fault)
        batch_reject(rejects, row->source, REJECT_BAD_VALUE, "time %s is %s",
                     instant_in(options->zone, start).text, fault);
    return !fault;
}

bool report_row_add(struct worker *worker, struct click *row, unsigned file, struct batch *rejects,
                    struct error *err) {
    const struct rollup_options *options = &worker->rollup->options;
    struct rollup_summary *summary = &worker->summary;
    const int64_t start = start_of(row->time, options->reports->zone);
    if (!check_start(options->reports, row, start, rejects)) return true;
    note_time(worker, row, start);
    note_columns(&options->reports->found[file], row->record);
    summary->read++;
    summary->without_account += !row->ids[ID_ACCOUNT].size;
    for (unsigned m = 0; m < worker->rollup->schema->measures.count; m++)
        summary->totals[m] = sum_add(summary->totals[m], row->measures[m]);

    char packed[LONGEST_SPILLED];
    row->time = (struct instant){.seconds = start};
    char *end = pack_click(packed, row, TEXT(""), options->format);
    struct text body = text_between(packed, end);
    unpack_text(&body); /* the id, which is empty */
    summary->digest += checksum(body, 0);
    end = mempcpy(end, &(uint64_t){file}, sizeof(uint64_t));
    return spill_by_ad(worker, text_between(body.data, end), err);
}
