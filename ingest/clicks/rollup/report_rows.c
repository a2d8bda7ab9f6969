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
}

/* The start of the row's window, so that two spellings of one time give the same bytes. */
static int64_t start_of(struct instant time, const struct zone *zone) {
    return time.is_date ? zone_first_instant(zone, time.day * DAY_SECONDS)
                        : round_down(time.seconds, MINUTE_SECONDS);
}

static void note_time(struct worker *worker, int64_t start, bool is_date) {
    const struct zone *zone = worker->rollup->options.reports->zone;
    const struct report_times times = {.first = start,
                                       .last = start,
                                       .has_dates = is_date,
                                       .has_times_of_day =
                                           !is_date && zone_day_start(zone, start, 0) != start,
                                       .has_parts_of_hours = start % HOUR_SECONDS != 0};
    report_times_add(&worker->summary.times, &times);
}

/* An empty cell shows that the file has the column, just as a full one does. */
static void note_columns(atomic_uint *found, const struct record *record) {
    const unsigned measures = (record->present | record->nulls) >> INPUT_MEASURES;
    const unsigned bits = (measures & (FILE_HAS_ROWS - 1)) | FILE_HAS_ROWS;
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
    note_time(worker, start, row->time.is_date);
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
